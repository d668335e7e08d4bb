import gc
import json
import logging
import os
import platform
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from hrpose_core import HrposeError, PosePipeline, SettingsError, WeightsError
from hrpose_core.engines import open_engine, openvino_models
from hrpose_core.engines.protocols import TorchGraph
from hrpose_core.engines.tensorrt_engine import TensorRtEngine
from hrpose_core.estimators.mppose import MPPoseReader
from hrpose_core.estimators.own_graphs import own_graph
from hrpose_core.networks.architectures import ARCHITECTURES
from hrpose_core.networks.export import check_agreement, to_onnx
from hrpose_core.settings import Settings
from hrpose_core.weights.header import read_architecture
from hrpose_core.weights.locations import BUNDLED, cache_folder, own_weights
from hrpose_ros.cli import main

# Looked up in docs/operators.md of onnx-tensorrt; look up any that is to be added.
TENSORRT_OPERATORS = """Abs Add ArgMax AveragePool Cast Clip Concat Constant Conv DepthToSpace Div Exp Gather Gemm
Identity LessOrEqual Log LogSoftmax MatMul Mul ReduceMax ReduceMean ReduceSum Relu Reshape Resize Shape Sigmoid Slice
Softmax Sub Transpose Unsqueeze"""
TORCH = Settings(estimator="mppose", engine="torch")


@pytest.fixture(params=[(name, weights) for name in BUNDLED for weights in BUNDLED[name]], ids="-".join)
def network(request, person):
    """Its name, graph, fixed size if it has one, and different images for it."""
    name, path = request.param[0], own_weights(*request.param)
    architecture = read_architecture(path, ARCHITECTURES[name])
    size = (architecture.width, architecture.height) if name == "mppose" else None
    images = [cv2.resize(person[shift:, 80 + shift : 400], size or (224, 192)) for shift in (0, 3, 6)]
    return name, own_graph(path, ARCHITECTURES[name]), size, images


def assert_same(answers, expected):
    for answer, reference in zip(answers, expected, strict=True):
        for output, wanted in zip(answer, reference, strict=True):
            np.testing.assert_allclose(output, wanted, rtol=2e-3, atol=2e-3)


def test_an_export_gives_torchs_answers_in_onnx_runtime(network, tmp_path):
    name, graph, size, images = network
    assert main(["export", name, "--weights", str(graph.weights), "--out", str(tmp_path / "out.onnx")]) == 0
    outputs = onnxruntime.InferenceSession(str(tmp_path / "out.onnx")).run(None, {"bgr": np.array(images, np.float32)})
    assert_same(list(zip(*outputs, strict=True)), open_engine(graph, TORCH, size)(images))


def test_torch_answers_each_image_alike_however_it_is_batched(network):
    _, graph, size, images = network
    engine = open_engine(graph, TORCH, size)
    assert_same(engine(images * 7), [engine([image])[0] for image in images] * 7)


def test_openvino_answers_in_order_for_any_number_and_size_of_images(network):
    _, graph, size, images = network
    engine = open_engine(graph, replace(TORCH, engine="openvino", precision="float32"), size, glances=not size)
    reference = open_engine(graph, TORCH, size)
    if size:
        calls = [(images * 5)[1 : 1 + count] for count in (1, 2, 3, 5, 7, 13)]
    else:
        calls = [[images[0], images[1][:64]], [images[2][:, :96], images[0][:32]], [images[1], images[2][:64]]]
    for call in calls:
        assert_same(engine(call), reference(call))


def test_an_export_has_only_operators_that_tensorrt_takes(network):
    """With one that it lacks the graph is split, and the provider refuses the parts for want of their shapes."""
    _, graph, size, _ = network
    used = {node.op_type for node in onnx.load_from_string(to_onnx(graph.build(False), size)).graph.node}
    assert used <= set(TENSORRT_OPERATORS.split())


def test_all_of_the_tensorrt_engine_but_tensorrt_runs_on_a_cpu(network):
    _, graph, size, images = network
    assert_same(
        TensorRtEngine(graph, TORCH, size, "CPUExecutionProvider")(images), open_engine(graph, TORCH, size)(images)
    )
    if "TensorrtExecutionProvider" not in onnxruntime.get_available_providers():
        with pytest.raises(SettingsError, match="onnxruntime-gpu"):
            TensorRtEngine(graph, TORCH, size)


def test_an_engine_that_disagrees_with_torch_is_refused(network):
    _, graph, size, _ = network
    engine = open_engine(graph, TORCH, size)
    for wrong in (
        lambda image: engine([image[..., ::-1].copy()])[0],
        lambda image: [np.nan * o for o in engine([image])[0]],
    ):
        with pytest.raises(WeightsError, match="does not agree"):
            check_agreement("it", wrong, graph.build(False), size)


def test_a_processor_with_only_avx2_gives_the_same_poses(mppose, park, tmp_path):
    np.save(tmp_path / "park.npy", park)
    program = (
        "import sys, numpy, hrpose_core; result = hrpose_core.PosePipeline('mppose')(numpy.load(sys.argv[1]))\n"
        "print(result.poses.xy.tolist())"
    )
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"}
    xy = json.loads(subprocess.check_output([sys.executable, "-c", program, tmp_path / "park.npy"], env=capped))
    assert np.median(np.abs(xy - mppose(park).poses.xy)) < 1


class Brightness(torch.nn.Module):
    def forward(self, bgr):
        return (bgr.float().mean((1, 2)),)


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Opens an engine on a small graph, and tells whether the graph had to be built for it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "weights").touch()

    def opened(meanwhile=bool):
        built = []
        graph = TorchGraph(tmp_path / "weights", lambda _: built.append(meanwhile()) or Brightness())
        ((answer,),) = open_engine(graph, replace(TORCH, engine="openvino"), (8, 8))([np.full((8, 8, 3), 7, np.uint8)])
        assert answer.tolist() == [7, 7, 7]
        return bool(built)

    return opened


def test_a_damaged_cache_is_built_again_and_new_weights_do_not_use_the_old(builds, tmp_path):
    assert [builds(), builds()] == [True, False]
    for name in ("model.xml", "model.bin"):
        next(tmp_path.rglob(name)).write_bytes(b"")
        assert [builds(), builds()] == [True, False]
    (tmp_path / "weights").write_text("new")
    assert builds()


def test_two_that_fill_the_cache_at_once_both_work_and_leave_one_entry(builds, tmp_path):
    both_building = threading.Barrier(2, timeout=60)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(builds, [both_building.wait] * 2)) == [True, True]
    assert len(list((tmp_path / "cache/hrpose/graphs").iterdir())) == 1
    assert not builds()


def test_a_compiled_reader_comes_back_from_the_cache_and_a_damaged_one_is_replaced(person, monkeypatch, tmp_path):
    MPPoseReader(Settings())
    shutil.copytree(cache_folder() / "graphs", tmp_path / "hrpose/graphs")  # other tests share the usual cache
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    crops = [person[:192, 170:298].copy()] * 4
    first = MPPoseReader(Settings())(crops).joints
    blobs = list(cache_folder().glob("compiled/*/model.blob"))
    assert (MPPoseReader(Settings())(crops).joints == first).all()
    whole = blobs[-1].read_bytes()
    blobs[-1].write_bytes(whole[: len(whole) // 2])
    assert (MPPoseReader(Settings())(crops).joints == first).all()
    assert blobs[-1].stat().st_size == len(whole)


def test_a_second_start_with_the_same_camera_compiles_nothing(park, monkeypatch):
    first = PosePipeline()(park).poses
    monkeypatch.setattr(openvino_models.core, "compile_model", lambda *_: pytest.fail("compiled again"))
    assert len(first) >= 1
    assert (PosePipeline()(park).poses.joints == first.joints).all()


def test_a_cache_that_cannot_be_written_costs_only_time(builds, tmp_path):
    (tmp_path / "cache").touch()
    assert [builds(), builds()] == [True, True]


def test_doctor_names_a_problem_with_its_mend(capsys, monkeypatch):
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", "gone.xml")
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    assert main(["doctor"]) == 0
    assert sys.executable in capsys.readouterr().out
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert main(["doctor"]) == 1
    out, errors = capsys.readouterr()
    assert "mend: run `make venv`" in out
    assert "there is no such file" in out
    assert errors == "hrpose: cannot run until these are mended: safetensors\n"


def test_a_slow_first_start_says_what_it_waits_for(builds, caplog):
    caplog.set_level(logging.WARNING, "hrpose")
    assert [builds(), builds()] == [True, False]
    (note,) = caplog.messages
    assert note.startswith("converting weights for this processor")


def test_an_engine_is_freed_as_soon_as_it_is_dropped(network):
    _, graph, size, images = network
    engine = open_engine(graph, TORCH, size)
    engine(images)
    alive = weakref.ref(engine)
    gc.disable()
    try:
        del engine
        assert alive() is None
    finally:
        gc.enable()


def test_on_arm_no_int8_is_simulated_or_claimed(monkeypatch, person, intel_weights):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    for settings in ({}, {"weights": intel_weights}):
        pipeline = PosePipeline(**settings)
        assert "int8" not in pipeline.estimator.description
        assert len(pipeline(person).poses) == 1


def test_a_cuda_fault_at_start_up_is_not_blamed_on_the_weights(monkeypatch, intel_weights):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", Mock(side_effect=RuntimeError("CUDA error: out of memory")))
    with pytest.raises(HrposeError, match=r"^the GPU failed at start-up: CUDA error: out of memory$"):
        PosePipeline(weights=intel_weights, device="cuda")
