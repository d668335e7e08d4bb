import json
import os
from pathlib import Path

import pytest

from hrpose_core import PosePipeline
from hrpose_core.labels import read_labels
from hrpose_core.sources.videos import Video

from support import CLIP


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache and model folder."""
    with pytest.MonkeyPatch.context() as patch:
        base = tmp_path_factory.getbasetemp()
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base  # each network is converted once a run
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("logs")))
        patch.delenv("HRPOSE_MODELS", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("HRPOSE_TEST_DATA")
    if not folder:
        pytest.skip("HRPOSE_TEST_DATA names no folder of labelled photos and third-party models (docs/tests.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def intel_weights(data):
    return data / "models/openpose/human-pose-estimation-0001.xml"


@pytest.fixture(scope="session")
def tinypose(data):
    return data / "models/peers/tinypose.onnx"


@pytest.fixture(scope="session")
def portraits_file(data, tmp_path_factory):
    """Labels of the photos that show one whole, upright person: any working pipeline must read these."""
    document = json.loads((data / "data/coco/person_keypoints.json").read_text())
    by_image = {}
    for person in document["annotations"]:
        by_image.setdefault(person["image_id"], []).append(person)
    people = [p for p, *others in by_image.values() if not others and p["num_keypoints"] >= 15]
    people = [p for p in people if p["bbox"][3] > max(200, 1.2 * p["bbox"][2])][:12]
    images = [
        image | {"file_name": str(data / f"data/coco/images/{image['id']:012}.jpg")}
        for image in document["images"]
        if image["id"] in {p["image_id"] for p in people}
    ]
    path = tmp_path_factory.mktemp("portraits") / "labels.json"
    path.write_text(json.dumps(document | {"images": images, "annotations": people}))
    return path


@pytest.fixture(scope="session")
def portraits(portraits_file):
    return read_labels(portraits_file)


@pytest.fixture(scope="session")
def park():
    """A frame of the demo clip: one person on a roof, and one walking past."""
    frame = next(shot for shot in Video(CLIP) if shot.id == 45).load()
    return frame.shrink(frame.size)


@pytest.fixture
def person(park):
    """The walker alone."""
    return park[480:960, 980:1460].copy()


@pytest.fixture(scope="session")
def mppose():
    return PosePipeline()


@pytest.fixture(scope="session")
def openpose(intel_weights):
    return PosePipeline(weights=str(intel_weights))
