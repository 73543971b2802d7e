name: template/render
version: 1.0.0
description: Render a Jinja template with data. An undefined variable is an error.
tags: [jinja2, fill in, placeholders, variables, substitute, interpolate, mail merge]
inputs:
  - name: template
    type: string
    required: true
    description: A Jinja template.
  - name: data
    type: any
    required: true
    description: The variables. The whole value is also there as data.
  - name: escape_html
    type: boolean
    description: Escape the values for HTML.
    default: false
outputs:
  - name: text
    type: string
    required: true
    description: The rendered text.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {template: "Hi {{ name }}: {{ items | join(\", \") }}", data: {name: Ada, items: [tea, jam]}}
    output: {text: "Hi Ada: tea, jam"}
run: {module: templates, function: render, requires: ["jinja2==3.1.6"]}
