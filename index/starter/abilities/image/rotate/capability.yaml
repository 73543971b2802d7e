name: image/rotate
version: 1.0.0
description: Rotate an image clockwise by an angle.
tags: [picture, photo, turn, degrees, sideways, upside down, orientation, png, jpeg]
inputs:
  - name: file
    type: string
    required: true
    description: "A PNG, JPEG, WebP, GIF, BMP, TIFF, ICO or AVIF image: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: degrees
    type: number
    required: true
    description: Clockwise; negative for anticlockwise. The canvas grows to fit.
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
  - input: {file: "data:image/bmp;base64,Qk0+AAAAAAAAADYAAAAoAAAAAgAAAAEAAAABABgAAAAAAAgAAADEDgAAxA4AAAAAAAAAAAAAAAD//wAAAAA=", degrees: 90}
    output: {file: "data:image/bmp;base64,Qk0+AAAAAAAAADYAAAAoAAAAAQAAAAIAAAABABgAAAAAAAgAAADEDgAAxA4AAAAAAAAAAAAA/wAAAAAA/wA=", size: [1, 2]}
run: {module: pictures, function: rotate, requires: ["pillow==12.3.0"]}
