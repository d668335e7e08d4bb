import cv2
import numpy as np
import pytest

from hrpose_core import FrameError
from hrpose_core.arrays import GREY
from hrpose_core.imaging.device_frame import DeviceFrame
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.imaging.geometry import Crop, box_at

KINDS = {"host": HostFrame, "device": lambda pixels: DeviceFrame(HostFrame(pixels), "cpu")}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_a_spot_in_a_crop_maps_back_to_where_it_is_in_the_frame(kind, seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(500, 700, 2)
    spot = rng.uniform(200, 300, 2)
    y, x = np.mgrid[:height, :width]
    blob = 255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (2 * 9**2))
    step = rng.choice([0.7, 1.0, 1.9, 2.6, 4.2])
    crop = Crop(
        box_at(spot + rng.uniform(-8, 8, 2), step * np.array((88, 80))), (88, 80), seed % 2 == 1, angle=seed // 4 * 1.1
    )

    (image,) = KINDS[kind](blob.round().astype(np.uint8)).crop([crop])

    moments = cv2.moments(np.asarray(image)[..., 0].astype(np.float32) ** 2)
    found = np.array((moments["m10"], moments["m01"])) / moments["m00"]
    assert crop.to_frame(found) == pytest.approx(spot, abs=0.15)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("factor", [1, 2, 3, 4, 6])
def test_shrinking_by_a_whole_factor_is_average_pooling(kind, factor):
    pixels = np.random.default_rng(0).integers(0, 256, (48, 72, 3), np.uint8)
    pooled = pixels.reshape(48 // factor, factor, 72 // factor, factor, 3).mean((1, 3))
    assert np.abs(np.asarray(KINDS[kind](pixels).shrink((72 // factor, 48 // factor))) - pooled).max() <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_crop_is_grey_outside_the_frame(kind):
    (image,) = KINDS[kind](np.zeros((20, 20, 3), np.uint8)).crop([Crop(np.array((-10, 0, 10, 20.0)), (20, 20))])
    assert (np.asarray(image)[:, :10] == GREY).all()
    assert (np.asarray(image)[:, 10:] == 0).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_crop_is_the_same_whether_or_not_a_glance_has_halved_the_frame(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (640, 800, 3), np.uint8)
    crop = Crop(box_at(rng.uniform(-40, (840, 680)), rng.uniform(2, 7) * np.array((32, 48))), (32, 48))
    glanced = HostFrame(pixels)
    glanced.shrink((400, 320))
    assert np.abs(HostFrame(pixels).crop([crop])[0].astype(int) - glanced.crop([crop])[0]).mean() < 0.2


def test_a_view_with_reversed_channels_is_read_as_it_looks():
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)[::-1, :, ::-1]
    assert (HostFrame(pixels).shrink((8, 8)) == pixels).all()


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (None, "numpy array"),
        (np.zeros((8, 8, 3), np.float32), "float32"),
        (np.zeros((3, 8, 8), np.uint8), "channels last"),
        (np.zeros((0, 8, 3), np.uint8), "from 1 to 8192"),
        (np.zeros((1, 8193, 3), np.uint8), "from 1 to 8192"),
    ],
)
def test_what_is_not_an_image_is_refused(pixels, cause):
    with pytest.raises(FrameError, match=cause):
        HostFrame(pixels)
