name: html/sanitize
version: 1.0.0
description: Remove scripts, event handlers and other dangerous markup from untrusted HTML.
tags: [xss, clean, safe, purify, bleach, allowlist, injection, user content]
inputs:
  - name: text
    type: string
    required: true
    description: An HTML page or fragment.
  - name: tags
    type: array
    description: The only tags to keep. By default, all that are safe.
    schema: {items: {type: string}}
outputs:
  - name: text
    type: string
    required: true
    description: HTML that is safe to show.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<p onclick=\"x()\">Hi<script>x()</script></p>"}
    output: {text: "<p>Hi</p>"}
run: {module: html_cleaning, function: sanitize, requires: ["nh3==0.3.8"]}
