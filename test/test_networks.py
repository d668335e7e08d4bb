import copy
import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from hrpose_core import PosePipeline, WeightsError
from hrpose_core.configuration.files import RECIPES, names_in, read_configuration
from hrpose_core.estimators import build_reader
from hrpose_core.estimators.top_down import read_boxes
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.networks import decoding
from hrpose_core.networks.architectures import MPPoseArchitecture, ScoutArchitecture
from hrpose_core.networks.cost import count_multiply_adds, count_parameters
from hrpose_core.networks.graphs import inference_graph
from hrpose_core.networks.layers import normalise
from hrpose_core.networks.mppose import CEAM, MPPose, centres
from hrpose_core.networks.quantisation import measure_ranges, quantise, round_keeping_sums
from hrpose_core.networks.scout import edge_distances
from hrpose_core.settings import Settings
from hrpose_core.training.recipe import Recipe
from hrpose_core.weights.header import FORMAT_VERSION
from hrpose_core.weights.locations import own_weights
from hrpose_core.weights.storage import build_network, load_weights, save_weights

from support import ROOT

TINY = {"channels": 16, "height": 64, "width": 64}


def test_three_ceam_blocks_equal_three_blocks_with_real_channel_shuffles():
    torch.manual_seed(0)
    blocks = [CEAM(8, turn, expansion=5, attention=True).eval() for turn in range(3)]
    x = shuffled = torch.randn(2, 8, 5, 4)
    channels = torch.arange(8)
    for block in blocks:
        x = block(x)
        (kept, worked), order = shuffled.chunk(2, 1), channels[4:].argsort()
        worked = worked + block.update(worked[:, order])[:, order.argsort()]
        shuffled = torch.stack((kept, worked), 2).flatten(1, 2)
        channels = torch.stack(channels.chunk(2), 1).flatten()
    torch.testing.assert_close(x, shuffled)


@torch.no_grad()
def test_folding_for_inference_changes_no_answer(park):
    bgr = torch.from_numpy(park[520:904:3, 1070:1358:3].copy())[None]
    scout, _ = load_weights(own_weights("scout", ""), ScoutArchitecture)
    answer = scout(normalise(bgr))
    torch.testing.assert_close(
        inference_graph(scout)(bgr), (answer[:, 0].sigmoid(), edge_distances(answer)), atol=1e-3, rtol=1e-3
    )

    torch.manual_seed(0)
    network = MPPose(MPPoseArchitecture(channels=16, height=128, width=96, worked_branches=2))
    for _ in range(20):  # gives batch norm something to fold
        network(normalise(bgr))
    logits = inference_graph(network).run(bgr)
    torch.testing.assert_close(tuple(logits), tuple(network.eval()(normalise(bgr))), atol=1e-4, rtol=1e-3)


def test_joints_are_placed_between_cells_and_between_bins():
    def bell(length, pitch, at):
        return -((centres(length, pitch) - 0.5 - at) ** 2) / 18

    maps = bell(64, 4, 20.3) + bell(96, 4, 70.9)[:, None]
    decoy = bell(64, 4, 50) + bell(96, 4, 10)[:, None] - 1
    for xy, mass in (
        decoding.read_peaks(torch.logaddexp(maps, decoy)[None, None]),
        decoding.read_bins(bell(64, 0.5, 20.3)[None, None], bell(96, 0.5, 70.9)[None, None]),
    ):
        assert xy[0, 0].tolist() == pytest.approx((20.3, 70.9), abs=0.1)
        assert 0.6 < mass.item() <= 1


@pytest.mark.parametrize("x", np.arange(60, 64, 0.5))
def test_the_soft_argmax_finds_a_peak_of_the_trained_width_and_ignores_a_far_rival(x):
    def bell(x, y):
        return -((centres(128, 4) - 0.5 - x) ** 2 + (centres(192, 4)[:, None] - 0.5 - y) ** 2) / (2 * 3.5**2)

    xy, mass = decoding.soft_argmax(torch.logaddexp(bell(x, 70.9), bell(100, 150) - 0.5)[None, None])
    assert xy[0, 0].tolist() == pytest.approx((x, 70.9), abs=0.1)
    assert mass.item() == pytest.approx(1 / (1 + np.exp(-0.5)), abs=0.02)


def test_a_joint_glides_between_two_near_peaks_that_trade_places():
    def bell(x):
        return -((centres(192, 4) - 0.5 - x) ** 2 + (centres(256, 4)[:, None] - 100) ** 2) / 40

    maps = torch.stack([torch.logaddexp(bell(80), bell(104) + lead) for lead in np.linspace(-2, 2, 81)])
    x = decoding.soft_argmax(maps[None])[0][0, :, 0]
    assert (x[0].item(), x[-1].item()) == pytest.approx((80, 104), abs=0.2)
    assert x.diff().abs().max() < 1.5


@pytest.mark.parametrize("name", sorted(set(names_in(RECIPES)) - {"paper-recipe"}))
def test_the_documented_cost_of_each_architecture_is_its_real_one(name):
    architecture = MPPoseArchitecture.create(read_configuration(name, RECIPES))
    network = MPPose(architecture)
    work = count_multiply_adds(network, (architecture.width, architecture.height))
    row = next(line for line in (ROOT / "docs/papers.md").read_text().splitlines() if line.startswith(f"| `{name}`"))
    assert f"| {count_parameters(network) / 1e6:.2f} |" in row
    assert f"| {work / 1e9:.3f} |" in row


def test_the_papers_recipe_is_the_papers():
    recipe = Recipe.create(read_configuration("paper-recipe", RECIPES))
    assert (recipe.optimiser, recipe.rate, recipe.batch, recipe.epochs, recipe.drops) == (
        "adam",
        1e-3,
        128,
        210,
        (170, 200),
    )


def test_weights_carry_their_architecture(tmp_path):
    network = MPPose(MPPoseArchitecture(**TINY, expansion=2, attention=False))
    save_weights(tmp_path / "w.safetensors", network)
    loaded, _ = load_weights(tmp_path / "w.safetensors", MPPoseArchitecture)
    assert loaded.architecture == network.architecture
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=1e-3, rtol=1e-3)


def test_the_bundled_weights_stay_under_15_megabytes():
    assert sum(path.stat().st_size for path in own_weights("mppose", "").parent.glob("*.safetensors")) < 15e6


def test_weights_that_the_pipeline_cannot_use_are_refused_by_name(tmp_path):
    mpii, newer, foreign = (tmp_path / f"{name}.safetensors" for name in ("other", "newer", "foreign"))
    save_weights(mpii, MPPose(MPPoseArchitecture(**TINY, skeleton="mpii")))
    save_file(load_file(mpii), newer, {"hrpose": json.dumps({"format": FORMAT_VERSION + 1})})
    save_file({"weight": torch.zeros(1)}, foreign)
    truncated = tmp_path / "truncated.safetensors"
    truncated.write_bytes(own_weights("mppose", "").read_bytes()[:200_000])
    for path, cause in (
        (truncated, "not a weights file of hrpose"),
        (mpii, "the mpii skeleton"),
        (newer, "needs a newer hrpose"),
        (foreign, "not a weights file of hrpose"),
        (own_weights("scout", ""), "for scout, not for mppose"),
        (tmp_path / "absent.safetensors", "no weights file"),
    ):
        with pytest.raises(WeightsError, match=cause):
            PosePipeline(weights=str(path), engine="torch")


@pytest.mark.parametrize("side", [1, 3, 5])
def test_rounded_kernels_keep_their_sums(side):
    kernels = 20 * torch.randn(16, 8, side, side, generator=torch.Generator().manual_seed(0))
    rounded = round_keeping_sums(kernels)
    assert torch.equal(rounded, rounded.round())
    assert (rounded - kernels).abs().max() < 1
    assert (rounded - kernels).sum((2, 3)).abs().max() <= 0.5001


def int8_error(layers, ranges, inputs):
    return quantise(copy.deepcopy(layers), ranges)(inputs) - layers(inputs)


@torch.no_grad()
@pytest.mark.parametrize("groups", [1, 4, 16])
def test_a_loud_channel_does_not_drown_the_others_in_int8(groups):
    torch.manual_seed(0)
    layers, inputs = torch.nn.Sequential(torch.nn.Conv2d(16, 16, 3, groups=groups)), torch.randn(8, 16, 12, 12)
    inputs[:, 0] *= 40
    layers[0].weight[: 16 // groups, 0] /= 40
    by_channel = int8_error(layers, measure_ranges(layers, inputs.split(4)), inputs)
    as_one = int8_error(layers, {"0": torch.stack(inputs.aminmax())}, inputs)
    assert by_channel.std() < as_one.std() / 4


@torch.no_grad()
def test_rounded_kernels_do_not_shift_the_mean_output():
    torch.manual_seed(0)
    layers, inputs = torch.nn.Sequential(torch.nn.Conv2d(64, 16, 1)), 10 + torch.randn(8, 64, 32, 32)
    error = int8_error(layers, measure_ranges(layers, inputs.split(4)), inputs)
    assert error.mean((0, 2, 3)).abs().max() < 0.002


@torch.no_grad()
def test_channels_that_were_silent_in_calibration_still_pass_in_int8():
    torch.manual_seed(0)
    layers, inputs = torch.nn.Sequential(torch.nn.Conv2d(4, 4, 1)), torch.rand(4, 4, 8, 8)
    layers[0].weight[:, 1] = 0
    ranges = measure_ranges(layers, [inputs * torch.tensor((0, 1, 1, 1))[:, None, None]])
    inputs[:, 0] *= 0.05
    assert int8_error(layers, ranges, inputs).abs().max() < 0.02


@torch.no_grad()
def test_batch_norm_is_folded_after_training_on_several_gpus_too():
    network, bgr = build_network(ScoutArchitecture()), torch.randint(256, (1, 64, 64, 3), dtype=torch.uint8)
    expected = inference_graph(network)(bgr)
    graph = inference_graph(torch.nn.SyncBatchNorm.convert_sync_batchnorm(network))
    assert not any(isinstance(module, torch.nn.SyncBatchNorm) for module in graph.modules())
    torch.testing.assert_close(graph(bgr), expected)


def test_the_multipath_weights_go_by_their_name_and_read_the_walker(person):
    (joints,) = PosePipeline(weights="multipath")(person).poses.xy
    nose, hips, ankles = joints[0, 1], joints[11:13, 1], joints[15:, 1]
    assert nose + 100 < hips.min() <= hips.max() < ankles.min() - 100


def test_one_set_of_weights_reads_small_people_from_small_crops(tmp_path, park):
    def reader(**sizes):
        torch.manual_seed(0)
        save_weights(tmp_path / "w.safetensors", build_network(MPPoseArchitecture(backbone="mobilenet", **sizes)))
        return build_reader(Settings(weights=str(tmp_path / "w.safetensors"), engine="torch"))

    boxes, frame = np.array([(1100, 510, 1330, 935), (100, 100, 130, 190), (300, 100, 350, 240.0)]), HostFrame(park)
    several = reader(least_height=128)
    assert list(map(several.size_for, boxes)) == [(192, 256), (96, 128), (128, 192)]
    together = read_boxes(several, frame, boxes, False)
    for index, box in enumerate(boxes):
        width, height = several.size_for(box)
        alone = read_boxes(reader(width=width, height=height), frame, box[None], False)
        np.testing.assert_allclose(together.joints[index], alone.joints[0], atol=1e-3)
