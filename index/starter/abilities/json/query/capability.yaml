name: json/query
version: 1.0.0
description: Filter and reshape JSON data with a JMESPath expression.
tags: [jq, jsonpath, select, search, project, pick, extract, transform]
inputs:
  - name: data
    type: any
    required: true
    description: The value to query.
  - name: query
    type: string
    required: true
    description: A JMESPath expression, as people[?age > `30`].name.
    schema: {minLength: 1}
outputs:
  - name: data
    type: any
    required: true
    description: The result, or null if nothing matches.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: [{name: Ada, age: 36}, {name: Bo, age: 9}], query: "[?age > `30`].name"}
    output: {data: [Ada]}
run: {module: json_data, function: query, requires: ["jmespath==1.1.0", "jsonpatch==1.46", "json-repair==0.64.11"]}
