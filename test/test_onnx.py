import numpy as np
import pytest
import torch
from torch import nn

from hrpose_core import PosePipeline, SettingsError, WeightsError
from hrpose_core.estimators import build_reader
from hrpose_core.estimators.top_down import read_boxes
from hrpose_core.evaluation.runs import score_reader
from hrpose_core.frame import HostFrame
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.settings import Settings
from hrpose_core.weights.locations import own_weights
from hrpose_core.weights.storage import load_weights

from support import WALKER

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")


def export(path, forward, size, names, parts=None, free_axes=(0,)):
    model = nn.Module()
    model.parts, model.forward = parts, forward
    axes = {"input": {axis: f"free{axis}" for axis in free_axes}}
    example = (torch.zeros(1, 3, size[1], size[0]),)
    torch.onnx.export(
        model.eval(), example, path, input_names=["input"], output_names=names, dynamic_axes=axes, dynamo=False
    )
    return str(path)


def reader(weights, **settings):
    return build_reader(Settings.create({"weights": weights, "precision": "float32", **settings}))


def test_our_network_in_mmposes_simcc_layout_reads_as_it_does_natively(tmp_path, park):
    network, _ = load_weights(own_weights("mppose", ""), MPPoseArchitecture)
    size = (network.architecture.width, network.architecture.height)
    path = export(tmp_path / "simcc.onnx", lambda image: network(image)[:2], size, ["simcc_x", "simcc_y"], network)
    exported, native = reader(path), reader("", estimator="mppose", engine="torch")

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
    assert "heatmaps, normalisation none" in pipeline.estimator.description
    assert score_reader("", reader(str(tinypose)), portraits, flip_test=True).figures["AP"] > 0.75


def test_a_model_of_another_kind_is_refused_with_its_shapes(tmp_path):
    with pytest.raises(WeightsError, match=r"gives \[16, 64, 48\]"):
        reader(export(tmp_path / "mpii.onnx", lambda image: red(image, 16), (48, 64), ["maps"]))
    with pytest.raises(WeightsError, match="of a fixed size"):
        reader(export(tmp_path / "free.onnx", red, (48, 64), ["maps"], free_axes=(0, 2, 3)))
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(WeightsError, match="damaged"):
        reader(str(tmp_path / "page.onnx"))
    with pytest.raises(SettingsError, match="needs weights"):
        PosePipeline("onnx")
