name: xml/to-json
version: 1.0.0
description: Parse XML into JSON data.
tags: [load, read, convert, deserialize, dictionary, rss, soap, feed]
inputs:
  - name: text
    type: string
    required: true
    description: An XML document. One that declares entities is refused.
  - name: arrays
    type: array
    description: Elements that are always arrays, even when there is only one.
    schema: {items: {type: string}}
outputs:
  - name: data
    type: object
    required: true
    description: The root element. Attributes start with @, text beside them is "#text", and every value is text.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<shop id=\"07\"><item>Tea</item></shop>", arrays: [item]}
    output: {data: {shop: {"@id": "07", item: [Tea]}}}
run: {module: xml_data, function: to_json, requires: ["xmltodict==1.0.6", "elementpath==5.1.4", "defusedxml==0.7.1"]}
