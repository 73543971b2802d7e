name: image/crop
version: 1.0.0
description: Crop an image to a rectangle.
tags: [picture, photo, cut out, trim, region, area, box, png, jpeg]
inputs:
  - name: file
    type: string
    required: true
    description: "A PNG, JPEG, WebP, GIF, BMP, TIFF, ICO or AVIF image: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: width
    type: integer
    required: true
    description: Of the rectangle, in pixels.
    schema: {minimum: 1}
  - name: height
    type: integer
    required: true
    description: Of the rectangle, in pixels.
    schema: {minimum: 1}
  - name: left
    type: integer
    description: Pixels to leave out on the left.
    schema: {minimum: 0}
  - name: top
    type: integer
    description: Pixels to leave out at the top.
    schema: {minimum: 0}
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
  - input: {file: "data:image/bmp;base64,Qk1GAAAAAAAAADYAAAAoAAAAAgAAAAIAAAABABgAAAAAABAAAADEDgAAxA4AAAAAAAAAAAAA/wAA////AAAAAP8A/wAAAA==", left: 1, width: 1, height: 2}
    output: {file: "data:image/bmp;base64,Qk0+AAAAAAAAADYAAAAoAAAAAQAAAAIAAAABABgAAAAAAAgAAADEDgAAxA4AAAAAAAAAAAAA////AAD/AAA=", size: [1, 2]}
run: {module: pictures, function: crop, requires: ["pillow==12.3.0"]}
