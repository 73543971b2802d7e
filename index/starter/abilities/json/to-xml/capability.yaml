name: json/to-xml
version: 1.0.0
description: Write JSON data as XML.
tags: [dump, serialize, convert, elements, emit]
inputs:
  - name: data
    type: any
    required: true
    description: The value to write. Keys that start with @ are attributes, and arrays repeat their element.
  - name: root
    type: string
    description: The name of the root element, unless data has exactly one key.
outputs:
  - name: text
    type: string
    required: true
    description: An XML document.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: {"@id": 7, item: ["Tea & milk"]}, root: shop}
    output: {text: "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<shop id=\"7\">\n  <item>Tea &amp; milk</item>\n</shop>\n"}
run: {module: xml_data, function: from_json, requires: ["xmltodict==1.0.6", "elementpath==5.1.4", "defusedxml==0.7.1"]}
