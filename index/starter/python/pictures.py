"""Inspects and edits raster images."""

import io
import warnings
from typing import Any

import attachments
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

# Some of Pillow's other readers start programs.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "ICO", "AVIF")


def load(file: str) -> Any:
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    try:
        return Image.open(attachments.load(file), formats=FORMATS)
    except UnidentifiedImageError:
        raise ValueError(f"the file is not an image in one of {', '.join(FORMATS)}") from None


def format_of(image: Any) -> str:
    # Many cameras save a JPEG with a preview, which Pillow calls MPO.
    return "jpeg" if image.format == "MPO" else str(image.format).lower()


def upright(file: str) -> tuple[Any, str]:
    original = load(file)
    image = ImageOps.exif_transpose(original)
    if image.mode in ("1", "P", "PA") or "transparency" in image.info:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return image, format_of(original)


def deliver(image: Any, format: str, save_as: str, quality: int = 90) -> dict[str, Any]:
    profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
    if image.mode.startswith("I;16") and format not in ("png", "tiff"):
        image = image.point(lambda level: level / 257).convert("L")
    if image.has_transparency_data and format in ("jpeg", "bmp"):
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    elif image.mode == "CMYK":
        image = image.convert("RGB")
    image.info = {}
    options = {"quality": quality} if format in ("jpeg", "webp", "avif") else {}
    content = io.BytesIO()
    image.save(content, format, icc_profile=profile, **options)
    return {**attachments.deliver(content, f"image/{format}", save_as), "size": list(image.size)}


def info(file: str) -> dict[str, Any]:
    image = load(file)
    exif = image.getexif()
    width, height = image.size
    if exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and image.format != "TIFF":
        width, height = height, width
    groups = (
        ({**exif, **exif.get_ifd(ExifTags.IFD.Exif)}, ExifTags.TAGS),
        (exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPSTAGS),
    )
    return {
        "format": format_of(image),
        "width": width,
        "height": height,
        "mode": image.mode,
        "frames": getattr(image, "n_frames", 1),
        "exif": {
            names[tag]: str(value)
            for tags, names in groups
            for tag, value in tags.items()
            if tag in names and not isinstance(value, bytes)
        },
    }


def resize(
    file: str, width: int = 0, height: int = 0, fit: str = "contain", save_as: str = ""
) -> dict[str, Any]:
    if not (width or height):
        raise ValueError("give width, height or both")
    image, format = upright(file)
    if fit == "contain" or not (width and height):
        scale = min(wanted / actual for wanted, actual in zip((width, height), image.size) if wanted)
        width, height = (max(1, round(side * scale)) for side in image.size)
    if width * height > Image.MAX_IMAGE_PIXELS:
        raise ValueError(f"{width}x{height} is more than {Image.MAX_IMAGE_PIXELS} pixels")
    scaled = ImageOps.fit if fit == "cover" else Image.Image.resize
    return deliver(scaled(image, (width, height), Image.Resampling.LANCZOS), format, save_as)


def convert(file: str, format: str, quality: int = 90, save_as: str = "") -> dict[str, Any]:
    return deliver(upright(file)[0], format, save_as, quality)


def crop(
    file: str, width: int, height: int, left: int = 0, top: int = 0, save_as: str = ""
) -> dict[str, Any]:
    image, format = upright(file)
    if left + width > image.width or top + height > image.height:
        raise ValueError(f"the rectangle reaches outside the image, which is {image.width}x{image.height}")
    return deliver(image.crop((left, top, left + width, top + height)), format, save_as)


def rotate(file: str, degrees: float, save_as: str = "") -> dict[str, Any]:
    image, format = upright(file)
    if degrees % 90:
        image = image.convert("RGBA")
    return deliver(image.rotate(-degrees, Image.Resampling.BICUBIC, expand=True), format, save_as)
