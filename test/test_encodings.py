from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hrpose_core import FrameError
from hrpose_core.wire.encodings import ENCODINGS, frame_from_message

WIDTH, HEIGHT = 16, 8
NOISE = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
B, G, R = 30, 90, 200
Y, U, V = 116, 85, 181  # the same colour in BT.601


def flat(*values):
    return np.tile(np.array(values, np.uint8), (HEIGHT, WIDTH, 1)).reshape(HEIGHT, -1)


def mosaic(pattern):
    cell = np.array([{"b": B, "g": G, "r": R}[letter] for letter in pattern], np.uint8).reshape(2, 2)
    return np.tile(cell, (HEIGHT // 2, WIDTH // 2))


def planes(*chroma):
    return np.vstack((flat(Y), flat(*chroma)[: HEIGHT // 2, :WIDTH]))


EIGHT_BITS = {
    "bgr": flat(B, G, R),
    "rgb": flat(R, G, B),
    "bgra": flat(B, G, R, 255),
    "rgba": flat(R, G, B, 255),
    "mono": flat(R),
    **{f"bayer_{pattern}": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
}
ROWS = {
    **{f"{name}8": rows for name, rows in EIGHT_BITS.items()},
    **{f"{name}16": rows.astype("<u2") * 256 for name, rows in EIGHT_BITS.items()},
    **{f"8UC{channels}": EIGHT_BITS[name] for channels, name in ((1, "mono"), (3, "bgr"), (4, "bgra"))},
    **dict.fromkeys(("uyvy", "yuv422"), flat(U, Y, V, Y)[:, : 2 * WIDTH]),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), flat(Y, U, Y, V)[:, : 2 * WIDTH]),
    "nv12": planes(U, V),
    "nv21": planes(V, U),
    "nv24": np.vstack((flat(Y), flat(U, V).reshape(2 * HEIGHT, WIDTH))),
}


def message(name, rows, padding=0, **changes):
    padding *= name != "nv24"  # its rows are of two lengths
    padded = np.pad(np.ascontiguousarray(rows).view(np.uint8), ((0, 0), (0, padding)), constant_values=7)
    fields = {"width": WIDTH, "height": HEIGHT, "step": padded.shape[1], "is_bigendian": 0, "data": padded.tobytes()}
    return SimpleNamespace(**fields | {"encoding": name} | changes)


def decoded(image):
    frame = frame_from_message(image)
    return frame.shrink(frame.size).astype(int)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_colour_that_the_camera_saw(encoding, padding):
    pixels = decoded(message(encoding, ROWS[encoding], padding))
    assert pixels.shape == (HEIGHT, WIDTH, 3)
    assert np.abs(pixels - (R if encoding.startswith(("mono", "8UC1")) else (B, G, R))).max() <= 2


def test_big_endian_and_twelve_bit_images_keep_their_brightness():
    assert (decoded(message("mono16", (flat(R).astype("<u2") * 256).byteswap(), is_bigendian=1)) == R).all()
    assert (decoded(message("mono16", flat(R).astype("<u2") * 16)) == R).all()


@pytest.mark.parametrize(
    ("description", "stored"),
    [
        ("", flat(B, G, R).reshape(HEIGHT, WIDTH, 3)),
        ("rgb8; png compressed bgr8", flat(B, G, R).reshape(HEIGHT, WIDTH, 3)),
        ("rgb8; png compressed rgb8", flat(R, G, B).reshape(HEIGHT, WIDTH, 3)),
        ("bayer_rggb8; png compressed ", mosaic("rggb")),
        ("bayer_grbg16; tiff compressed ", mosaic("grbg").astype("u2") * 256),
        ("rgb8; tiff compressed ", flat(R, G, B).reshape(HEIGHT, WIDTH, 3)),
        ("rgba8; tiff compressed ", flat(R, G, B, 255).reshape(HEIGHT, WIDTH, 4)),
        ("rgb16; tiff compressed ", flat(R, G, B).reshape(HEIGHT, WIDTH, 3).astype("u2") * 256),
        ("bgr8; tiff compressed ", flat(B, G, R).reshape(HEIGHT, WIDTH, 3)),
        ("rgb16; png compressed bgr16", flat(B, G, R).reshape(HEIGHT, WIDTH, 3).astype("u2") * 256),
        ("yuv422; png compressed bgr8", flat(B, G, R).reshape(HEIGHT, WIDTH, 3)),
    ],
)
def test_the_last_word_of_a_compressed_format_tells_the_colours(description, stored):
    data = cv2.imencode(".tiff" if "tiff" in description else ".png", stored)[1].tobytes()
    assert (decoded(SimpleNamespace(format=description, data=data)) == (B, G, R)).all()


def test_a_mosaic_that_was_made_grey_for_jpeg_is_not_demosaiced_again():
    stripes = np.tile(np.uint8((60, 180)), (HEIGHT, WIDTH // 2))
    image = SimpleNamespace(format="bayer_rggb8; jpeg compressed mono8", data=cv2.imencode(".jpg", stripes)[1])
    assert np.abs(decoded(image) - stripes[..., None]).max() < 8


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (message("32FC1", flat(1, 2, 3, 4)), "'32FC1' is not supported"),
        (message("bgr8", flat(1, 2, 3), data=b"short"), "5 bytes"),
        (message("bgr8", flat(1, 2, 3), step=3), "step 3"),
        (message("bgr8", flat(1, 2, 3), width=0), "0 x 8"),
        (message("mono8", np.zeros((HEIGHT, 900), np.uint8), width=300), "the encoding is wrong"),
        (SimpleNamespace(format="jpeg", data=cv2.imencode(".jpg", NOISE)[1][:3000]), "damaged"),
        (message("nv12", ROWS["nv12"], width=15), "even"),
        (SimpleNamespace(format="jpeg", data=b""), "not a JPEG"),
        (SimpleNamespace(format="16UC1; compressedDepth png", data=b""), "depth"),
        (SimpleNamespace(format="png", data=cv2.imencode(".png", np.zeros((1, 9000), np.uint8))[1]), "8192"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(image, cause):
    with pytest.raises(FrameError, match=cause):
        frame_from_message(image)
