name: image/resize
version: 1.0.0
description: Resize an image to a width, a height or both, keeping its proportions by default.
tags: [picture, photo, scale, thumbnail, shrink, enlarge, smaller, downscale, png, jpeg]
inputs:
  - name: file
    type: string
    required: true
    description: "A PNG, JPEG, WebP, GIF, BMP, TIFF, ICO or AVIF image: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: width
    type: integer
    description: In pixels. Give this, height or both.
    schema: {minimum: 1}
  - name: height
    type: integer
    description: In pixels.
    schema: {minimum: 1}
  - name: fit
    type: string
    description: "With both: fit inside them, cover them and crop the rest, or stretch."
    default: contain
    schema: {enum: [contain, cover, stretch]}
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
  - input: {file: "data:image/bmp;base64,Qk1OAAAAAAAAADYAAAAoAAAABAAAAAIAAAABABgAAAAAABgAAADEDgAAxA4AAAAAAAAAAAAAAAD/AAD/AAD/AAD/AAD/AAD/AAD/AAD/", width: 2}
    output: {file: "data:image/bmp;base64,Qk0+AAAAAAAAADYAAAAoAAAAAgAAAAEAAAABABgAAAAAAAgAAADEDgAAxA4AAAAAAAAAAAAAAAD/AAD/AAA=", size: [2, 1]}
run: {module: pictures, function: resize, requires: ["pillow==12.3.0"]}
