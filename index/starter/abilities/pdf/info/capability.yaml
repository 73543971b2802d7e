name: pdf/info
version: 1.0.0
description: Get the page count and metadata of a PDF, such as its title and author.
tags: [document, properties, number of pages, details, inspect]
inputs:
  - name: file
    type: string
    required: true
    description: "A PDF: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: password
    type: string
    description: The password, if it is encrypted.
outputs:
  - name: page_count
    type: integer
    required: true
    description: How many pages it has.
  - name: encrypted
    type: boolean
    required: true
    description: Whether it is encrypted.
  - name: metadata
    type: object
    required: true
    description: Its properties, such as Title, Author and CreationDate.
    schema: {additionalProperties: {type: string}}
effects: [filesystem.read]
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {file: "data:application/pdf;base64,JVBERi0xLjQKMSAwIG9iago8PC9UeXBlL0NhdGFsb2cvUGFnZXMgMiAwIFI+PgplbmRvYmoKMiAwIG9iago8PC9UeXBlL1BhZ2VzL0NvdW50IDEvS2lkc1s0IDAgUl0+PgplbmRvYmoKMyAwIG9iago8PC9UaXRsZShOb3Rlcyk+PgplbmRvYmoKNCAwIG9iago8PC9UeXBlL1BhZ2UvUGFyZW50IDIgMCBSL01lZGlhQm94WzAgMCA5OSAzMF0vQ29udGVudHMgNSAwIFIvUmVzb3VyY2VzPDwvRm9udDw8L0Y8PC9UeXBlL0ZvbnQvU3VidHlwZS9UeXBlMS9CYXNlRm9udC9Db3VyaWVyPj4+Pj4+Pj4KZW5kb2JqCjUgMCBvYmoKPDwvTGVuZ3RoIDI4Pj5zdHJlYW0KQlQvRiA5IFRmIDkgOSBUZChIZWxsbylUaiBFVAplbmRzdHJlYW0KZW5kb2JqCnhyZWYKMCA2CjAwMDAwMDAwMDAgNjU1MzUgZiAKMDAwMDAwMDAwOSAwMDAwMCBuIAowMDAwMDAwMDU0IDAwMDAwIG4gCjAwMDAwMDAxMDUgMDAwMDAgbiAKMDAwMDAwMDEzOCAwMDAwMCBuIAowMDAwMDAwMjg2IDAwMDAwIG4gCnRyYWlsZXIKPDwvU2l6ZSA2L1Jvb3QgMSAwIFIvSW5mbyAzIDAgUj4+CnN0YXJ0eHJlZgozNjEKJSVFT0YK"}
    output: {page_count: 1, encrypted: false, metadata: {Title: Notes}}
run: {module: pdf_files, function: info, requires: ["pypdf==7.4.2"]}
