"""The models that `hrpose download` knows by name, with the SHA-256 of each file."""

from __future__ import annotations

from typing import NamedTuple


class Published(NamedTuple):
    url: str
    """The address of the folder that holds the files."""
    digests: dict[str, str]


_MMPOSE = "https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/onnx_sdk/"
_RTMPOSE = "rtmpose-{}_simcc-body7_pt-body7_420e-256x192-{}_20230504.zip"

OPENPOSE = Published(
    "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.2/models_bin/3/"
    "human-pose-estimation-0001/FP16-INT8/",
    {  # the .xml comes last, because its presence is taken to mean that the pair is there
        "human-pose-estimation-0001.bin": "fc7e9dde0f4a34876cfbbd266388a59526a8c8c1bc9394ce4827b7a007d20f82",
        "human-pose-estimation-0001.xml": "c3a47de94906e6b3256eb16af7274141b2fc9f6c7889a02d96ef430b9bc321d3",
    },
)
# OpenMMLab publishes no checksums. These are the ones that several unrelated public projects have pinned.
ARCHIVES = {
    "rtmpose-t": Published(
        _MMPOSE, {_RTMPOSE.format("t", "026a1439"): "937003a70832d9cc34ea16927f504792f3133e92dda1b9c626236bbbe9e805cb"}
    ),
    "rtmpose-s": Published(
        _MMPOSE, {_RTMPOSE.format("s", "acd4a1ef"): "7673922e531014906ca4f0f239b7e233b740146a10b632deaa2a28d45470d802"}
    ),
    "rtmpose-m": Published(
        _MMPOSE, {_RTMPOSE.format("m", "e48f03d0"): "f7fbb6c5c11a1bb70f3d445e4ddec5d144ea89ad5649c081ef976f9b24a0b741"}
    ),
    "yolox-tiny": Published(
        _MMPOSE,
        {
            "yolox_tiny_8xb8-300e_humanart-6f3252f9.zip": (
                "36e09ca555916253fa1b5d51bec01e48e98e1f0af966c51ce3e844d8c8fc4cfc"
            )
        },
    ),
}
PUBLISHED = {"openpose": OPENPOSE, **ARCHIVES}
