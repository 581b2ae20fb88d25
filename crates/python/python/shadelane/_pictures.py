"""Pictures as arrays of rows, columns and channels."""

import os
import re
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native import Footage, is_borrowable, read_picture, write_picture
from .errors import InputError

if TYPE_CHECKING:
    from PIL import Image

DEFAULT_SIZE = (1280, 720)
MAX_BYTES = 8 << 30

# The value of a full channel, for each type that a shader reads as floats.
FULL: dict[np.dtype[Any], float] = {
    np.dtype(np.uint8): 255,
    np.dtype(np.uint16): 65535,
    np.dtype(np.float16): 1,
    np.dtype(np.float32): 1,
}


class Picture(np.ndarray[Any, np.dtype[Any]]):
    """An array of shape (height, width, 4), top row first, that a notebook shows."""

    # The ICC profile of its file, or of the first picture that it was drawn from.
    profile: bytes | None = None
    # Whether it is from a file whose colours are premultiplied, as an EXR's are.
    _is_premultiplied = False

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Picture":
        """Reads a picture file, upright, with four channels of the file's own depth."""
        raw, (layers, *sides), dtype, profile, is_premultiplied = read_picture(path)
        shape = (*sides, 4) if layers == 1 else (layers, *sides, 4)
        picture = np.frombuffer(raw, dtype).reshape(shape).view(Picture)
        picture.profile, picture._is_premultiplied = profile, is_premultiplied
        return picture

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the kind of file that the extension names, at the most depth that it holds."""
        write_picture(packed(self), self.profile, path)

    def _repr_png_(self) -> bytes | None:
        is_picture = self.ndim == 3 and self.shape[2] in (3, 4) and self.size > 0
        return (
            write_picture(packed(self), self.profile, None)
            if is_picture and self.dtype in FULL
            else None
        )

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What is computed from a picture is one only if it has its shape.
        if array.shape == self.shape and array.dtype in FULL:
            return array.view(Picture)
        return np.asarray(array)[()]


@dataclass(frozen=True, eq=False)
class Texture:
    """A picture, with how a shader reads it.

    By default it is filtered linearly and clamped, or in a Shadertoy mipmapped and repeated. The
    first row of an `upright` array is the top, which in GLSL is the largest y. Otherwise
    `array[y, x]` is the texel at (x, y). With `fit`, it is first scaled to the size of the frame.

    `pixels` may also be the path of a video, a sound, a folder or numbered pictures.
    """

    pixels: Any
    filter: Literal["nearest", "linear", "mipmap"] | None = None
    wrap: Literal["clamp", "repeat", "mirror", "decal"] | None = None
    _: KW_ONLY
    premultiplied: bool = False
    upright: bool = True
    fit: Literal["fit", "contain", "cover", "stretch"] | None = None

    def reading(self) -> tuple[list[str], str | None]:
        return [word for word in (self.filter, self.wrap) if word is not None], self.fit


def opened(value: Any) -> Any:
    """Reads a picture file, or opens footage, once for all the frames."""
    if isinstance(value, Texture):
        return replace(value, pixels=opened(value.pixels))
    if isinstance(value, os.PathLike) or (isinstance(value, str) and not is_hex(value)):
        return Footage.open(value) or Picture.read(value)
    return value


def is_hex(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]+", value) is not None


def footage_in(value: Any) -> Footage | None:
    pixels = value.pixels if isinstance(value, Texture) else value
    return pixels if isinstance(pixels, Footage) else None


def from_pillow(image: "Image.Image") -> NDArray[Any]:
    # Before 10.3, Pillow opens a 16-bit grey PNG as 32-bit integers.
    if image.mode == "I":
        return with_four_channels(np.array(image).clip(0, 65535).astype(np.uint16))
    is_deep_grey = image.mode.startswith("I;16") or image.mode == "F"
    return with_four_channels(np.array(image if is_deep_grey else image.convert("RGBA")))


def with_four_channels(array: NDArray[Any]) -> NDArray[Any]:
    """Spreads grey over red, green and blue, and adds a full alpha where there is none."""
    array = array[..., np.newaxis] if array.ndim == 2 else array
    channels = array.shape[-1]
    if channels == 4:
        return array
    wide = np.empty((*array.shape[:-1], 4), array.dtype)
    if channels == 3 and array.dtype == np.uint8 and array.flags.c_contiguous and array.size:
        # Each pixel but the last is read as one word, whose fourth byte is then replaced.
        words = wide.reshape(-1).view("<u4")
        overlapping = np.ndarray(words.size - 1, "<u4", array, strides=(3,))
        np.bitwise_or(overlapping, np.uint32(0xFF000000), out=words[:-1])
        wide.reshape(-1, 4)[-1] = (*array.reshape(-1, 3)[-1], 255)
        return wide
    # A channel at a time is several times faster than NumPy's loop over three.
    for channel in range(4):
        if channel < channels or (channels == 1 and channel < 3):
            wide[..., channel] = array[..., min(channel, channels - 1)]
        else:
            wide[..., channel] = FULL.get(array.dtype, 1) if channel == 3 else 0
    return wide


def as_array(pixels: Any) -> NDArray[Any]:
    """An array, a Pillow image or a file, as an array with an axis of channels."""
    if not isinstance(pixels, np.ndarray):
        if isinstance(pixels, str | os.PathLike):
            return Picture.read(pixels)
        if hasattr(pixels, "getbands"):
            picture = from_pillow(pixels).view(Picture)
            picture.profile = pixels.info.get("icc_profile") if "RGB" in pixels.mode else None
            return picture
        pixels = np.asarray(pixels)
    array: NDArray[Any] = pixels[..., np.newaxis] if pixels.ndim == 2 else pixels
    if array.ndim not in (3, 4) or not 1 <= array.shape[-1] <= 4:
        raise InputError(
            "a picture's shape is (height, width), (height, width, channels) or "
            f"(layers, height, width, channels), with up to 4 channels, not {pixels.shape}"
        )
    return array


def as_texels(array: NDArray[Any], scalar: str = "float32", is_image: bool = False) -> NDArray[Any]:
    """The array as a shader can read it: itself if its type and layout allow, else a copy."""
    dtype = array.dtype
    if scalar != "float32":
        if dtype.kind not in "iub":
            raise InputError(f"the shader reads integers, but the picture holds {dtype}")
        is_narrow = dtype.isnative and dtype.itemsize < 4 and dtype.kind == scalar[0]
        if not (is_narrow and array.shape[-1] == 4):
            array = array.astype(scalar, copy=False)
    elif dtype not in FULL:
        if dtype.kind not in "fb" and dtype.newbyteorder("=") not in FULL:
            raise InputError(f"a picture holds uint8, uint16 or floats, not {dtype}")
        array = array.astype(dtype.newbyteorder("=") if dtype.kind == "u" else np.float32)
    is_red = array.shape[-1] == 1 and array.itemsize == 4 and (is_image or scalar != "float32")
    if not is_red and array.shape[-1] != 4:
        array = with_four_channels(array)
    return array if is_borrowable(array) else array.copy(order="C")


def packed(pixels: Any) -> NDArray[Any]:
    """Texels of four channels, with no gaps."""
    return np.ascontiguousarray(as_texels(as_array(pixels)))


def blank(width: int, height: int, dtype: DTypeLike) -> Picture:
    dtype = np.dtype(dtype)
    if dtype not in FULL:
        raise InputError(f"dtype is uint8, uint16, float16 or float32, not {dtype}")
    if width < 1 or height < 1:
        raise InputError(f"a picture cannot be {width}x{height}")
    if int(width) * int(height) * 4 * dtype.itemsize >= MAX_BYTES:
        raise InputError(f"a picture of {width}x{height} is past the limit of 8 GiB")
    return np.zeros((height, width, 4), dtype).view(Picture)
