name: pdf/select-pages
version: 1.0.0
description: Make a PDF of chosen pages of another, in any order.
tags: [split, extract, range, keep, remove, reorder, subset, document]
inputs:
  - name: file
    type: string
    required: true
    description: "A PDF: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: pages
    type: string
    required: true
    description: The pages to keep, counted from 1, as 1-3,7,10-.
    schema: {pattern: "^[0-9]+(-[0-9]*)?(, *[0-9]+(-[0-9]*)?)*$"}
  - name: password
    type: string
    description: The password, if it is encrypted.
  - name: save_as
    type: string
    description: The path of a new file in a writable mount. Without it, the result is a data URI.
outputs:
  - name: file
    type: string
    required: true
    description: "The PDF, not encrypted: a base64 data URI, or the path that save_as gave."
  - name: page_count
    type: integer
    required: true
    description: How many pages it has.
effects: [filesystem.read, filesystem.write]
behavior: {deterministic: true}
examples:
  - input: {file: "data:application/pdf;base64,JVBERi0xLjQKMSAwIG9iago8PC9UeXBlL0NhdGFsb2cvUGFnZXMgMiAwIFI+PgplbmRvYmoKMiAwIG9iago8PC9UeXBlL1BhZ2VzL0NvdW50IDIvS2lkc1s0IDAgUiA2IDAgUl0+PgplbmRvYmoKMyAwIG9iago8PC9UaXRsZShOb3Rlcyk+PgplbmRvYmoKNCAwIG9iago8PC9UeXBlL1BhZ2UvUGFyZW50IDIgMCBSL01lZGlhQm94WzAgMCA5OSAzMF0vQ29udGVudHMgNSAwIFIvUmVzb3VyY2VzPDwvRm9udDw8L0Y8PC9UeXBlL0ZvbnQvU3VidHlwZS9UeXBlMS9CYXNlRm9udC9Db3VyaWVyPj4+Pj4+Pj4KZW5kb2JqCjUgMCBvYmoKPDwvTGVuZ3RoIDI2Pj5zdHJlYW0KQlQvRiA5IFRmIDkgOSBUZChPbmUpVGogRVQKZW5kc3RyZWFtCmVuZG9iago2IDAgb2JqCjw8L1R5cGUvUGFnZS9QYXJlbnQgMiAwIFIvTWVkaWFCb3hbMCAwIDk5IDMwXS9Db250ZW50cyA3IDAgUi9SZXNvdXJjZXM8PC9Gb250PDwvRjw8L1R5cGUvRm9udC9TdWJ0eXBlL1R5cGUxL0Jhc2VGb250L0NvdXJpZXI+Pj4+Pj4+PgplbmRvYmoKNyAwIG9iago8PC9MZW5ndGggMjY+PnN0cmVhbQpCVC9GIDkgVGYgOSA5IFRkKFR3bylUaiBFVAplbmRzdHJlYW0KZW5kb2JqCnhyZWYKMCA4CjAwMDAwMDAwMDAgNjU1MzUgZiAKMDAwMDAwMDAwOSAwMDAwMCBuIAowMDAwMDAwMDU0IDAwMDAwIG4gCjAwMDAwMDAxMTEgMDAwMDAgbiAKMDAwMDAwMDE0NCAwMDAwMCBuIAowMDAwMDAwMjkyIDAwMDAwIG4gCjAwMDAwMDAzNjUgMDAwMDAgbiAKMDAwMDAwMDUxMyAwMDAwMCBuIAp0cmFpbGVyCjw8L1NpemUgOC9Sb290IDEgMCBSL0luZm8gMyAwIFI+PgpzdGFydHhyZWYKNTg2CiUlRU9GCg==", pages: "2"}
    output: {file: "data:application/pdf;base64,JVBERi0xLjQKJeLjz9MKMSAwIG9iago8PAovUHJvZHVjZXIgKHB5cGRmKQo+PgplbmRvYmoKMiAwIG9iago8PAovVHlwZSAvUGFnZXMKL0NvdW50IDEKL0tpZHMgWyA0IDAgUiBdCj4+CmVuZG9iagozIDAgb2JqCjw8Ci9UeXBlIC9DYXRhbG9nCi9QYWdlcyAyIDAgUgovT3V0bGluZXMgNiAwIFIKPj4KZW5kb2JqCjQgMCBvYmoKPDwKL1R5cGUgL1BhZ2UKL01lZGlhQm94IFsgMCAwIDk5IDMwIF0KL0NvbnRlbnRzIDUgMCBSCi9SZXNvdXJjZXMgPDwKL0ZvbnQgPDwKL0YgPDwKL1R5cGUgL0ZvbnQKL1N1YnR5cGUgL1R5cGUxCi9CYXNlRm9udCAvQ291cmllcgo+Pgo+Pgo+PgovUGFyZW50IDIgMCBSCj4+CmVuZG9iago1IDAgb2JqCjw8Ci9MZW5ndGggMjYKPj4Kc3RyZWFtCkJUL0YgOSBUZiA5IDkgVGQoVHdvKVRqIEVUCmVuZHN0cmVhbQplbmRvYmoKNiAwIG9iago8PAo+PgplbmRvYmoKeHJlZgowIDcKMDAwMDAwMDAwMCA2NTUzNSBmIAowMDAwMDAwMDE1IDAwMDAwIG4gCjAwMDAwMDAwNTQgMDAwMDAgbiAKMDAwMDAwMDExMyAwMDAwMCBuIAowMDAwMDAwMTc4IDAwMDAwIG4gCjAwMDAwMDAzNTAgMDAwMDAgbiAKMDAwMDAwMDQyNiAwMDAwMCBuIAp0cmFpbGVyCjw8Ci9TaXplIDcKL1Jvb3QgMyAwIFIKL0luZm8gMSAwIFIKPj4Kc3RhcnR4cmVmCjQ0NwolJUVPRgo=", page_count: 1}
run: {module: pdf_files, function: select_pages, requires: ["pypdf==7.4.2"]}
