name: docx/to-html
version: 1.0.0
description: Convert a Word document to HTML, keeping headings, lists and tables.
tags: [microsoft, office, read, extract, content]
inputs:
  - name: file
    type: string
    required: true
    description: "A .docx document: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: images
    type: boolean
    description: Include its pictures, as data URIs.
    default: false
outputs:
  - name: text
    type: string
    required: true
    description: An HTML fragment.
  - name: warnings
    type: array
    required: true
    description: What could not be carried over.
    schema: {items: {type: string}}
effects: [filesystem.read]
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {file: "data:;base64,UEsDBBQAAAAIAAAAIQCnGs5rewAAAKwAAAARAAAAd29yZC9kb2N1bWVudC54bWxFjsEKwyAQRH+l5AO6oYcexHrusb9g1CYB15V1i+3fNxpILm+YGRhGV+XJfTAkuXwxpqLqY1hEsgIobgloy5VySFv3JkYrm+UZKrHPTC6UsqYZI9zG8Q5o1zQYXdVE/tc0N3DHq8sERsPhxDxDjNQS2fPO3LlvwPnP/AFQSwECFAMUAAAACAAAACEApxrOa3sAAACsAAAAEQAAAAAAAAAAAAAAgAEAAAAAd29yZC9kb2N1bWVudC54bWxQSwUGAAAAAAEAAQA/AAAAqgAAAAAA"}
    output: {text: "<p><strong>Hello</strong></p>", warnings: []}
run: {module: word_files, function: to_html, requires: ["mammoth==1.13.1", "nh3==0.3.8"]}
