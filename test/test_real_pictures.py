"""One real picture in every encoding: against cv_bridge, and through the pipeline."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from hrpose_core.wire.encodings import ENCODINGS, frame_from_message

from support import bag_image

SYSTEM_PYTHON = "/usr/bin/python3"


def encoded(bgr, encoding):
    if encoding.endswith("16"):
        return encoded(bgr, encoding[:-2] + "8").astype(np.uint16) * 257
    if encoding.startswith("bayer"):
        channel = np.reshape(["bgr".index(letter) for letter in encoding[6:10]], (2, 2))
        return np.take_along_axis(bgr, np.tile(channel, (len(bgr) // 2, bgr.shape[1] // 2))[..., None], 2)[..., 0]
    name = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8"}.get(encoding, encoding)
    if name.endswith("8"):
        return (
            bgr
            if name == "bgr8"
            else cv2.cvtColor(bgr, getattr(cv2, f"COLOR_BGR2{name[:-1].upper()}".replace("MONO", "GRAY")))
        )
    bt601 = np.array(
        [(24.97, 128.55, 65.48, 16 * 255), (112, -74.2, -37.8, 128 * 255), (-18.21, -93.79, 112, 128 * 255)]
    )
    y, u, v = cv2.split(cv2.transform(bgr, bt601 / 255))
    if name == "nv24":
        return np.vstack((y, np.dstack((u, v)).reshape(2 * len(y), -1)))
    if name.startswith("nv"):
        return np.vstack((y, np.dstack((u, v) if name == "nv12" else (v, u))[::2, ::2].reshape(len(y) // 2, -1)))
    chroma = np.dstack((u[:, ::2], v[:, ::2])).reshape(y.shape)
    return np.dstack((y, chroma) if name in ("yuyv", "yuv422_yuy2") else (chroma, y))


def frame_of(bgr, encoding):
    message = bag_image(encoded(bgr, encoding), 0, encoding)
    message.height = len(bgr)
    return frame_from_message(message)


def test_every_encoding_that_cv_bridge_converts_gives_its_pixels(person, tmp_path):
    if subprocess.run([SYSTEM_PYTHON, "-I", "-c", "import cv_bridge, sensor_msgs"], capture_output=True).returncode:
        pytest.skip("the system's Python has no cv_bridge: apt install python3-cv-bridge python3-sensor-msgs")
    np.savez(tmp_path / "in.npz", **{name: encoded(person, name) for name in ENCODINGS})
    script = Path(__file__).with_name("cv_bridge_reference.py")
    subprocess.run([SYSTEM_PYTHON, "-I", script, tmp_path / "in.npz", tmp_path / "out.npz"], check=True)
    references = np.load(tmp_path / "out.npz")
    assert {"rgb8", "bgra16", "mono16", "bayer_grbg8", "bayer_rggb16", "yuv422"} <= set(references)
    for name, reference in references.items():
        assert np.abs(frame_of(person, name).shrink(person.shape[1::-1]).astype(int) - reference).max() <= 2, name


@pytest.mark.parametrize("encoding", [name for name in ENCODINGS if not name.startswith(("mono", "8UC1"))])
def test_the_same_picture_gives_the_same_pose(mppose, person, encoding):
    (expected,), (found,) = mppose(person).poses.xy, mppose(frame_of(person, encoding)).poses.xy
    lossless = encoding.startswith(("rgb", "bgr", "8UC")) and not encoding.endswith("16")
    assert np.median(np.linalg.norm(found - expected, axis=1)) <= (0 if lossless else 0.02 * len(person))
