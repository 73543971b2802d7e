name: image/info
version: 1.0.0
description: Get the dimensions, format and EXIF metadata of an image.
tags: [picture, photo, width, height, size, resolution, camera, gps, inspect, png, jpeg]
inputs:
  - name: file
    type: string
    required: true
    description: "A PNG, JPEG, WebP, GIF, BMP, TIFF, ICO or AVIF image: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
outputs:
  - name: format
    type: string
    required: true
    description: Such as png or jpeg.
  - name: width
    type: integer
    required: true
    description: In pixels, as displayed.
  - name: height
    type: integer
    required: true
    description: In pixels, as displayed.
  - name: mode
    type: string
    required: true
    description: Its channels, such as RGB, RGBA or L.
  - name: frames
    type: integer
    required: true
    description: More than 1 for an animation.
  - name: exif
    type: object
    required: true
    description: EXIF tags, by name.
    schema: {additionalProperties: {type: string}}
effects: [filesystem.read]
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {file: "data:image/bmp;base64,Qk0+AAAAAAAAADYAAAAoAAAAAgAAAAEAAAABABgAAAAAAAgAAADEDgAAxA4AAAAAAAAAAAAAAAD//wAAAAA="}
    output: {format: bmp, width: 2, height: 1, mode: RGB, frames: 1, exif: {}}
run: {module: pictures, function: info, requires: ["pillow==12.3.0"]}
