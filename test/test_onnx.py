import zipfile

import numpy as np
import pytest
from torch import nn

from hrpose_core import PosePipeline, SettingsError, WeightsError
from hrpose_core.estimators import build_reader
from hrpose_core.estimators.top_down import read_boxes
from hrpose_core.evaluation.runs import score_reader
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.settings import Settings
from hrpose_core.weights.locations import own_weights
from hrpose_core.weights.published import ARCHIVES
from hrpose_core.weights.storage import load_weights
from hrpose_ros.cli import main

from onnx_support import export, sdk_archive
from support import WALKER


def reader(weights, **settings):
    return build_reader(Settings.create({"weights": weights, "precision": "float32", **settings}))


def test_our_network_in_mmposes_simcc_layout_reads_as_it_does_natively(tmp_path, park):
    network, _ = load_weights(own_weights("mppose", "multipath"), MPPoseArchitecture)
    size = (network.architecture.width, network.architecture.height)
    path = export(tmp_path / "simcc.onnx", lambda image: network(image).bins, size, ["simcc_x", "simcc_y"], network)
    exported, native = reader(path), reader("multipath", estimator="mppose", engine="torch")

    theirs, ours = (read_boxes(each, HostFrame(park), WALKER[None], False) for each in (exported, native))

    assert exported.size == size
    assert "SimCC, normalisation imagenet" in exported.description
    assert np.median(np.abs(theirs.xy - ours.xy)) < 3
    assert 0 < theirs.joints[..., 2].min() <= theirs.joints[..., 2].max() <= 1


def red(image, joints=17):
    return image[:, :1].repeat(1, joints, 1, 1)


def spot(size, x, y):
    rows, columns = np.mgrid[: size[1], : size[0]]
    crop = np.zeros((size[1], size[0], 3), np.uint8)
    crop[..., 2] = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 50)
    return crop


@pytest.mark.parametrize(("size", "joints"), [((48, 64), 17), ((64, 64), 133)])
def test_simcc_bins_are_told_apart_in_either_order(tmp_path, size, joints):
    def bins(image):
        return red(image, joints).amax(3), red(image, joints).amax(2)

    path = export(tmp_path / "bins.onnx", bins, size, ["simcc_y", "simcc_x"])
    assert reader(path, normalisation="unit")([spot(size, 10, 40)]).joints.tolist() == [[[10, 40, 1]] * 17]


@pytest.mark.parametrize(("origin", "shift"), [("centre", 0), ("corner", -1.5)])
def test_a_heatmap_peak_is_placed_between_cells(tmp_path, origin, shift):
    path = export(tmp_path / "maps.onnx", lambda image: nn.functional.avg_pool2d(red(image), 4), (48, 64), ["maps"])
    poses = reader(path, normalisation="unit", heatmap_origin=origin)([spot((48, 64), 20.3, 39)])
    assert poses.xy[0, 0] == pytest.approx((20.3 + shift, 39 + shift), abs=0.1)
    assert reader(path, normalisation="unit", channel_order="bgr")([spot((48, 64), 20, 39)]).scores.tolist() == [0]


def test_tinypose_needs_no_setting_but_its_path(tinypose, portraits):
    pipeline = PosePipeline(weights=str(tinypose))
    assert "heatmaps, normalisation none, origin corner" in pipeline.estimator.description
    assert score_reader("", reader(str(tinypose)), portraits, flip_test=True).figures["AP"] > 0.75


def test_a_model_of_another_kind_is_refused_with_its_shapes(tmp_path):
    with pytest.raises(WeightsError, match=r"gives \[16, 64, 48\]"):
        reader(export(tmp_path / "mpii.onnx", lambda image: red(image, 16), (48, 64), ["maps"]))
    with pytest.raises(WeightsError, match="of a fixed size"):
        reader(export(tmp_path / "free.onnx", lambda image: red(image), (48, 64), ["maps"], free_axes=(0, 2, 3)))
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(WeightsError, match="damaged"):
        reader(str(tmp_path / "page.onnx"))
    with pytest.raises(SettingsError, match="needs weights"):
        PosePipeline("onnx")


def test_a_model_whose_values_lie_at_the_cells_centres_is_found_to_be_one(tmp_path):
    network, _ = load_weights(own_weights("mppose", "mobilenet"), MPPoseArchitecture)

    def heatmaps(image):
        logits = network(image).maps
        return (logits - logits.amax((2, 3), keepdim=True)).exp()

    assert "origin centre" in reader(export(tmp_path / "m.onnx", heatmaps, (128, 192), ["maps"], network)).description


def blue_heatmaps(image):
    """A peak of 1 at the brightest blue, but only if the input is (BGR - 55) / 200."""
    return nn.functional.avg_pool2d(red(image).relu(), 1, 4)


BLUE = [
    {"type": "TopDownAffine", "image_size": [48, 64]},
    {"type": "Normalize", "mean": [55, 0, 0], "std": [200, 1, 1], "to_rgb": False},
]


@pytest.fixture
def blue_zip(tmp_path):
    model = export(tmp_path / "free.onnx", blue_heatmaps, (48, 64), ["maps"], free_axes=(0, 2, 3))
    return sdk_archive(tmp_path / "model.zip", model, BLUE, "MSRAHeatmap")


@pytest.mark.parametrize("unpacked", [False, True])
def test_a_publishers_json_gives_size_normalisation_and_heatmap_origin(blue_zip, tmp_path, unpacked):
    zipfile.ZipFile(blue_zip).extractall(tmp_path)
    model = reader(str(tmp_path / "20230831/rtmpose_onnx/model/end2end.onnx") if unpacked else blue_zip)
    assert model.size == (48, 64)
    assert model([spot((48, 64), 20, 40)[..., ::-1].copy()]).joints[0, 0] == pytest.approx((20, 40, 1), abs=0.01)


def test_a_downloaded_model_goes_by_its_name(blue_zip, tmp_path, monkeypatch):
    monkeypatch.setenv("HRPOSE_MODELS", str(tmp_path))
    with pytest.raises(WeightsError, match="hrpose download rtmpose-s"):
        reader("rtmpose-s")
    (tmp_path / "model.zip").rename(tmp_path / next(iter(ARCHIVES["rtmpose-s"].digests)))
    assert reader("rtmpose-s").size == (48, 64)


def test_a_zip_that_is_cut_or_holds_something_else_is_refused_with_the_cause(blue_zip, tmp_path):
    (tmp_path / "cut.zip").write_bytes((tmp_path / "model.zip").read_bytes()[:300])
    with zipfile.ZipFile(tmp_path / "engine.zip", "w") as archive:
        archive.writestr("end2end.engine", "")
    sdk_archive(tmp_path / "odd.zip", tmp_path / "free.onnx", [{"type": "Normalize", "mean": [0], "std": [1]}])
    for name, cause in (("cut", "damaged"), ("engine", "holds 0 ONNX files"), ("odd", "three means")):
        with pytest.raises(WeightsError, match=cause):
            reader(str(tmp_path / f"{name}.zip"))


def test_our_own_exports_load_back(tmp_path, park):
    for network in ("mppose", "scout"):
        assert main(["export", network, "--out", str(tmp_path / f"{network}.onnx")]) == 0
    same = {"precision": "float32", "second_look": True, "box_threshold": 0.25}
    exported = PosePipeline(weights=tmp_path / "mppose.onnx", detector=tmp_path / "scout.onnx", **same)(park).poses
    native = PosePipeline(engine="torch", **same)(park).poses
    assert len(native) >= 1
    np.testing.assert_allclose(exported.joints, native.joints, atol=0.1)
