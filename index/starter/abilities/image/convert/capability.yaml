name: image/convert
version: 1.0.0
description: Convert an image to another file format, such as PNG, JPEG or WebP.
tags: [picture, photo, jpg, gif, bmp, tiff, avif, encode, compress, quality]
inputs:
  - name: file
    type: string
    required: true
    description: "A PNG, JPEG, WebP, GIF, BMP, TIFF, ICO or AVIF image: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: format
    type: string
    required: true
    description: The new format. In jpeg and bmp, transparency becomes white.
    schema: {enum: [png, jpeg, webp, gif, bmp, tiff, avif]}
  - name: quality
    type: integer
    description: For jpeg, webp and avif.
    default: 90
    schema: {minimum: 1, maximum: 100}
  - name: save_as
    type: string
    description: The path of a new file in a writable mount. Without it, the result is a data URI.
outputs:
  - name: file
    type: string
    required: true
    description: "The image, without EXIF data: a base64 data URI, or the path that save_as gave."
  - name: size
    type: array
    required: true
    description: Its width and height in pixels.
    schema: {items: {type: integer}, minItems: 2, maxItems: 2}
effects: [filesystem.read, filesystem.write]
behavior: {deterministic: true}
examples:
  - input: {file: "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==", format: bmp}
    output: {file: "data:image/bmp;base64,Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAADEDgAAxA4AAAAAAAAAAAAA////AA==", size: [1, 1]}
run: {module: pictures, function: convert, requires: ["pillow==12.3.0"]}
