import hashlib
import http.server
import os
import threading
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hrpose_core import PosePipeline, WeightsError
from hrpose_core.engines import open_engine
from hrpose_core.engines.protocols import GraphFile, TorchGraph
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.networks.openpose_weights import load_openpose
from hrpose_core.settings import Settings
from hrpose_core.weights.download import download
from hrpose_core.weights.locations import INTEL_OPENPOSE, UPSTREAM_OPENPOSE, openpose_weights
from hrpose_core.weights.torch_files import read_plain_tensors
from hrpose_ros.cli import main


class Upstream:
    """Upstream's network as plain functions. It invents a state dict with upstream's keys as it runs."""

    def __init__(self):
        self.state = {}
        torch.manual_seed(0)

    def layer(self, x, name, outputs, kernel=1, *, bias=True, norm=False, act=F.relu, groups=1, stride=1, dilation=1):
        inputs = x.shape[1] // groups
        weight = self.state[f"{name}.weight"] = torch.randn(outputs, inputs, kernel, kernel) / (kernel * inputs**0.5)
        x = F.conv2d(x, weight, None, stride, dilation * (kernel // 2), dilation, groups)
        if bias:
            x = x + self.state.setdefault(f"{name}.bias", 0.1 * torch.randn(outputs))[:, None, None]
        if norm:
            prefix = f"{name[:-1]}{int(name[-1]) + 1}"
            parts = (
                0.1 * torch.randn(outputs),
                0.3 + torch.rand(outputs),
                0.6 + torch.rand(outputs),
                torch.rand(outputs),
            )
            names = ("running_mean", "running_var", "weight", "bias")
            self.state |= {f"{prefix}.{key}": part for key, part in zip(names, parts, strict=True)}
            self.state[f"{prefix}.num_batches_tracked"] = torch.tensor(370000)
            x = F.batch_norm(x, *parts)
        return act(x) if act else x

    def heads(self, x, stage, hidden):
        return [
            self.layer(self.layer(x, f"{stage}.{head}.0.0", hidden), f"{stage}.{head}.1.0", maps, act=None)
            for head, maps in (("heatmaps", 19), ("pafs", 38))
        ]

    def __call__(self, bgr):
        x = self.layer((bgr.permute(0, 3, 1, 2) - 128.0) / 256, "model.0.0", 32, 3, bias=False, norm=True, stride=2)
        for block, width in enumerate((64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512), 1):
            shape = {"groups": x.shape[1], "stride": 1 + (block in (2, 4)), "dilation": 1 + (block == 7)}
            x = self.layer(x, f"model.{block}.0", x.shape[1], 3, bias=False, norm=True, **shape)
            x = self.layer(x, f"model.{block}.3", width, bias=False, norm=True)
        x = aligned = self.layer(x, "cpm.align.0", 128)
        for block in range(3):
            x = self.layer(x, f"cpm.trunk.{block}.0", 128, 3, bias=False, act=F.elu, groups=128)
            x = self.layer(x, f"cpm.trunk.{block}.2", 128, bias=False, act=F.elu)
        x = features = self.layer(aligned + x, "cpm.conv.0", 128, 3)
        for block in range(3):
            x = self.layer(x, f"initial_stage.trunk.{block}.0", 128, 3)
        x = torch.cat((features, *self.heads(x, "initial_stage", 512)), 1)
        for name in (f"refinement_stages.0.trunk.{block}" for block in range(5)):
            x = self.layer(x, f"{name}.initial.0", 128)
            y = self.layer(x, f"{name}.trunk.0.0", 128, 3, norm=True)
            x = x + self.layer(y, f"{name}.trunk.1.0", 128, 3, norm=True, dilation=2)
        return self.heads(x, "refinement_stages.0", 128)


def test_upstreams_checkpoint_gives_upstreams_maps_on_both_engines(tmp_path):
    upstream, bgr = Upstream(), torch.randint(0, 256, (1, 64, 96, 3), dtype=torch.uint8)
    expected_heatmaps, expected_fields = upstream(bgr)
    path = tmp_path / UPSTREAM_OPENPOSE
    torch.save({"state_dict": upstream.state, "iter": 370000}, path, _use_new_zipfile_serialization=False)

    for name in ("torch", "openvino"):
        engine = open_engine(
            TorchGraph(path, lambda _: load_openpose(path)), Settings(engine=name, precision="float32")
        )
        ((fields, heatmaps),) = engine(list(bgr.numpy()))
        assert np.allclose(heatmaps, expected_heatmaps[0], atol=1e-4)
        assert np.allclose(fields, expected_fields[0], atol=1e-4)
    assert expected_heatmaps.std((2, 3)).min() > 1e-3
    assert PosePipeline(weights=str(path), engine="torch", regions="none")(bgr[0].numpy()).heatmap.shape == (46, 69)


class Payload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_checkpoint_from_before_zip_opens_whole_unless_it_is_cut(tmp_path):
    layer, path = torch.nn.BatchNorm1d(3), tmp_path / "old.pth"
    optimiser, shared = torch.optim.Adam(layer.parameters()), torch.arange(12.0).reshape(3, 4)
    layer(shared.T).square().sum().backward()
    optimiser.step()
    saved = {"net": layer.state_dict(), "adam": optimiser.state_dict()["state"], "views": [shared.T, shared[1:, ::2]]}
    saved["milestones"] = torch.optim.lr_scheduler.MultiStepLR(optimiser, [100]).milestones
    saved |= {"random": torch.get_rng_state(), "mask": shared > 5}
    torch.save(saved, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_plain_tensors(path), saved, atol=0, rtol=0)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(WeightsError, match="cut short"):
        load_openpose(path)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_cannot_run_code(tmp_path, zipped):
    torch.save({"state_dict": Payload(tmp_path / "ran")}, tmp_path / "bad.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(WeightsError, match="plain tensors"):
        load_openpose(tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("engine", ["torch", "openvino"])
@pytest.mark.parametrize("name", ["empty.pth", "empty.xml"])
def test_a_damaged_file_is_named(tmp_path, name, engine):
    (tmp_path / name).touch()
    with pytest.raises(WeightsError, match=name):
        PosePipeline(weights=str(tmp_path / name), engine=engine)


def test_intels_weights_give_intels_maps_in_torch(intel_weights, park):
    image = HostFrame(park).shrink((456, 256))
    (theirs,) = open_engine(GraphFile(intel_weights), Settings())([image])
    with torch.no_grad():
        ours = load_openpose(intel_weights)(torch.from_numpy(image)[None])
    for their_maps, our_maps in zip(sorted(theirs, key=len)[::-1], ours, strict=True):
        assert np.corrcoef(their_maps[:18].ravel(), our_maps[0, :18].ravel())[0, 1] > 0.95


def test_missing_weights_name_the_command_and_the_models_folder_comes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HRPOSE_MODELS", str(tmp_path / "mine"))
    with pytest.raises(WeightsError, match="hrpose download openpose"):
        PosePipeline(estimator="openpose")
    for path in (tmp_path / "hrpose/openpose" / INTEL_OPENPOSE, tmp_path / "mine" / UPSTREAM_OPENPOSE):
        path.parent.mkdir(parents=True)
        path.touch()
        assert openpose_weights("") == path


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()


def test_a_download_is_checked_kept_and_not_repeated(tmp_path, serve):
    url, cache, source = serve(tmp_path), tmp_path / "cache", tmp_path / "model.bin"
    digests = {source.name: hashlib.sha256(b"right").hexdigest()}
    with pytest.raises(WeightsError, match="404"):
        download(url, digests, cache)
    source.write_bytes(b"wrong")
    with pytest.raises(WeightsError, match="SHA-256"):
        download(url, digests, cache)
    assert not list(cache.glob("*"))

    source.write_bytes(b"right")
    download(url, digests, cache)
    source.unlink()
    download(url, digests, cache)
    assert (cache / source.name).read_bytes() == b"right"


def test_the_download_command_makes_openpose_work(intel_weights, park, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert main(["download", "openpose", "--url", serve(intel_weights.parent)]) == 0
    assert len(PosePipeline(estimator="openpose")(park).poses) >= 1
