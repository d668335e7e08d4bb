import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import save_file

from hrpose_core import PosePipeline, WeightsError
from hrpose_core.anatomy.similarity import keypoint_similarity
from hrpose_core.estimators.mppose import MPPoseReader
from hrpose_core.estimators.scout import ScoutGlance
from hrpose_core.estimators.top_down import read_boxes
from hrpose_core.imaging import geometry
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.labels import read_labels
from hrpose_core.networks.architectures import MPPoseArchitecture, ScoutArchitecture
from hrpose_core.networks.layers import depthwise
from hrpose_core.networks.mobilenet import Trunk
from hrpose_core.networks.mppose import PoseLogits, centres
from hrpose_core.settings import Settings
from hrpose_core.training import ranks
from hrpose_core.training.batches import Batches
from hrpose_core.training.bfloat16 import speed_up_depthwise
from hrpose_core.training.pose_loss import pose_loss
from hrpose_core.training.pose_samples import PoseSamples
from hrpose_core.training.pretrained import load_imagenet_trunk
from hrpose_core.training.recipe import Recipe, Running
from hrpose_core.training.scout_samples import PERSON, ScoutSamples
from hrpose_core.training.trainer import Trainer
from hrpose_core.weights.locations import own_weights
from hrpose_core.weights.storage import build_network, load_weights, save_weights
from hrpose_ros.cli import main

from support import CLIP, standing, write_coco, write_video

TINY = ["--channels", "8", "--height", "64", "--width", "64", "--batch", "8", "--holdout", "0"]


@pytest.fixture(autouse=True)
def one_thread():
    """Tests run side by side, and torch's threads wait for each other by spinning."""
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    people = np.random.default_rng(0).uniform((80, 10, 150), (240, 60, 250), (16, 3))
    return write_coco(tmp_path_factory.mktemp("figures"), [standing(person) for person in people])


def test_a_crops_labels_follow_its_pixels_through_any_augmentation(figures):
    recipe = Recipe(colour=0, occlusion=0, empty=0, upside_down=0.3, cut=0, bystander=0, poor_light=0)
    samples, wrists = PoseSamples(read_labels(figures), MPPoseArchitecture(), recipe), set()
    for seed in range(30):
        sample = samples.render(seed % 16, (192, 256), np.random.default_rng(seed))
        _, _, stats, centres = cv2.connectedComponentsWithStats((sample["image"][..., 0] > 150).astype(np.uint8))
        dots = centres[1:][stats[1:, 4] < 500]  # the fill around a photo may be white too
        distances = np.linalg.norm(sample["xy"][:, None] - 0.5 - dots, axis=2).min(1, initial=np.inf)
        if distances.min() < 0.6:
            wrists.add((seed, distances.argmin()))
    assert len(wrists) >= 24
    assert {joint for _, joint in wrists} == {9, 10}


def test_an_empty_crop_shows_nobody_and_says_so(figures):
    samples = PoseSamples(read_labels(figures), MPPoseArchitecture(), Recipe(empty=0.5, half_body=0))
    rendered = [samples.render(0, (192, 256), np.random.default_rng(seed)) for seed in range(30)]
    empty = [sample for sample in rendered if not sample["seen"].any()]
    assert 5 < len(empty) < 25
    assert all(sample["known"].all() for sample in empty)


@pytest.mark.parametrize("clutter", [0, 1])
def test_a_joint_beyond_a_cut_is_neither_shown_nor_seen(figures, clutter):
    still = dict.fromkeys(("colour", "occlusion", "empty", "bystander", "poor_light", "half_body"), 0)
    samples, seen = PoseSamples(read_labels(figures), MPPoseArchitecture(), Recipe(cut=1, clutter=clutter, **still)), []
    for seed in range(30):
        sample = samples.render(seed % 16, (192, 256), np.random.default_rng(seed))
        green = cv2.dilate(cv2.subtract(sample["image"][..., 1], sample["image"][..., 0]), np.ones((5, 5)))
        x, y = sample["xy"].astype(int).T
        inside = (x >= 0) & (x < 192) & (y >= 0) & (y < 256) & (np.arange(17) > 10)  # the legs
        seen += zip(sample["seen"][inside] > 0, green[y[inside], x[inside]] > 20, strict=True)
    assert sum(not labelled for labelled, _ in seen) > 10
    assert np.mean([labelled == drawn for labelled, drawn in seen]) > 0.93


def test_clutter_puts_scenery_without_people_where_a_plain_colour_would_be(figures):
    def crops(**shares):
        recipe = Recipe(colour=0, bystander=0, poor_light=0, occlusion=1, cut=1, **shares)
        samples = PoseSamples(read_labels(figures), MPPoseArchitecture(), recipe)
        return [samples.render(seed % 16, (192, 256), np.random.default_rng(seed)) for seed in range(30)]

    def share_of_the_photos_ground(samples):
        return np.mean([(sample["image"] == 40).all(2) for sample in samples])

    assert share_of_the_photos_ground(crops(clutter=0)) < 0.7 < 0.85 < share_of_the_photos_ground(crops(clutter=1))
    empty = [sample for sample in crops(clutter=1, empty=0.5) if not sample["seen"].any()]
    assert share_of_the_photos_ground(empty) > 0.99


def test_a_mirrored_crop_has_the_dot_of_the_left_wrist_on_its_right_wrist(figures):
    still = dict.fromkeys(("colour", "occlusion", "empty", "bystander", "poor_light", "half_body", "cut"), 0)
    recipe = Recipe(batch=8, **still)
    samples = PoseSamples(read_labels(figures), MPPoseArchitecture(), recipe)

    def dotted_wrists(batch):
        x, y = batch["xy"][:, 9:11].long().unbind(2)
        return batch["image"][torch.arange(8)[:, None], y, x, 0] > 200

    plain = Batches(samples, recipe)[0]
    assert (dotted_wrists(plain).sum(1) == 1).all()
    assert torch.equal(dotted_wrists(samples.mirrored(plain)), ~dotted_wrists(plain))


def test_a_mirrored_mosaics_boxes_show_the_same_people(figures):
    recipe = Recipe(batch=2, mosaic=256)
    samples = ScoutSamples(read_labels(figures), recipe)

    def people(batch):
        boxes = batch["boxes"][0, batch["kinds"][0] == PERSON].round().long()
        return [batch["image"][0, y0:y1, x0:x1] for x0, y0, x1, y1 in boxes]

    plain = Batches(samples, recipe)[0]
    assert people(plain)
    torch.testing.assert_close(people(samples.mirrored(plain)), [person.flip(1) for person in people(plain)])


def test_echoes_use_each_batch_again_later_and_resume_at_any_step(figures):
    recipe = Recipe(batch=2, echoes=3)
    batches = Batches(PoseSamples(read_labels(figures), MPPoseArchitecture(height=64, width=64), recipe), recipe)
    whole, resumed = (list(batches.stream(range(first, 200), 0, torch.device("cpu"))) for first in (0, 125))
    torch.testing.assert_close(resumed, whole[125:])
    image = batches[33]["image"]
    uses = [[step for step in range(200) if whole[step]["image"].equal(shown)] for shown in (image, image.flip(2))]
    assert uses == [[99, 191], [145]]


@pytest.mark.parametrize(("kernel", "stride", "size"), [(3, 1, (4, 3)), (3, 2, (8, 6)), (5, 2, (7, 9)), (7, 1, (2, 2))])
def test_the_fast_depthwise_gradients_are_the_true_ones(kernel, stride, size):
    torch.manual_seed(0)
    layer, x, gradients = depthwise(8, kernel, stride)[0], torch.randn(2, 8, *size, requires_grad=True), []
    for _ in range(2):
        gradients.append(torch.autograd.grad(layer(x).sin().sum(), (x, layer.weight)))
        speed_up_depthwise(layer)
    torch.testing.assert_close(*gradients)


def test_mppose_on_the_imagenet_trunk_trains_at_several_sizes_and_keeps_its_stem_and_statistics(figures, tmp_path):
    start, out = tmp_path / "start.safetensors", tmp_path / "run"
    save_weights(start, build_network(MPPoseArchitecture(backbone="mobilenet", height=128, width=96, least_height=64)))
    flags = ["--start", str(start), "--batch", "4", "--epochs", "1", "--holdout", "0", "--validations", "1"]
    assert main(["train", "mppose", str(figures), "--out", str(out), *flags]) == 0
    (before, _), (after, ranges) = (load_weights(p, MPPoseArchitecture) for p in (start, out / "mppose.safetensors"))
    assert after.architecture.sizes == [(64, 64), (96, 128)]
    torch.testing.assert_close(after.trunk.stem.state_dict(), before.trunk.stem.state_dict(), atol=0, rtol=0)
    assert torch.equal(after.from8[1].running_mean, before.from8[1].running_mean)
    assert not torch.equal(after.out.weight, before.out.weight)
    assert ranges


def tiny_weights(path, **architecture):
    network = build_network(MPPoseArchitecture(**{"channels": 8, "height": 64, "width": 64} | architecture))
    for name, statistic in network.named_buffers():
        if name.endswith("running_mean"):
            statistic.normal_(std=0.1)
    save_weights(path, network)
    return str(path)


def test_a_run_begins_from_the_mean_of_several_weights(figures, tmp_path):
    files = [tiny_weights(tmp_path / f"{name}.safetensors") for name in "abc"]
    barely = [*TINY, "--epochs", "0.01", "--rate", "1e-7", "--frozen-norm", "--out", str(tmp_path / "run")]
    assert main(["train", "mppose", str(figures), *barely, "--start", files[0], "--mean-with", *files[1:]]) == 0
    a, b, c = (load_weights(Path(file), MPPoseArchitecture)[0].state_dict() for file in files)
    for name, value in torch.load(tmp_path / "run/checkpoint.pt")["network"].items():
        torch.testing.assert_close(value.float(), (a[name] + b[name] + c[name]) / 3, atol=1e-5, rtol=0)


def test_a_mean_with_another_architecture_or_without_a_start_is_refused(figures, tmp_path, capsys):
    wider = tiny_weights(tmp_path / "wider.safetensors", channels=16)
    command = ["train", "mppose", str(figures), *TINY, "--out", str(tmp_path / "run"), "--mean-with", wider, "--start"]
    assert main([*command, tiny_weights(tmp_path / "start.safetensors")]) != 0
    assert f"{wider} has another architecture" in capsys.readouterr().err
    assert main([*command, "scratch"]) != 0
    assert "--mean-with needs weights to start from" in capsys.readouterr().err
    assert not (tmp_path / "run/checkpoint.pt").exists()


def test_a_checkpoint_of_format_1_resumes_as_it_began(figures, tmp_path):
    then = ["--precision", "float32", "--no-frozen-stem"]
    then += [word for name in ("poor-light", "cut", "bystander", "clutter", "lying") for word in (f"--{name}", "0")]
    command = ["train", "mppose", str(figures), *TINY, "--epochs", "1", "--validations", "1", "--out"]
    assert main([*command, str(tmp_path / "whole"), *then]) == 0
    state = torch.load(tmp_path / "whole/checkpoint.pt")
    added = ("precision", "frozen_stem", "poor_light", "cut", "bystander", "lying", "fall", "backbone", "least_height")
    identity = {name: value for name, value in state["identity"].items() if name not in (*added, "echoes", "clutter")}
    for name, changes in (("new", {}), ("old", {"format": 1, "identity": identity})):
        (tmp_path / name).mkdir()
        torch.save(state | {"step": 1} | changes, tmp_path / name / "checkpoint.pt")
        assert main([*command, str(tmp_path / name), *then * (name == "new")]) == 0
    assert (tmp_path / "old/last.safetensors").read_bytes() == (tmp_path / "new/last.safetensors").read_bytes()


def test_one_process_trains_on_a_torch_without_distributed_support(figures, tmp_path, monkeypatch):
    monkeypatch.setattr(ranks, "dist", SimpleNamespace(is_available=lambda: False))  # all that such a torch has
    command = ["train", "mppose", str(figures), *TINY, "--epochs", "0.5", "--out"]
    assert main([*command, str(tmp_path / "one")]) == 0
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert main([*command, str(tmp_path / "two")]) == 1


@pytest.mark.parametrize("lying", [0, 1])
def test_a_mosaics_boxes_lie_on_its_people(figures, lying):
    samples = ScoutSamples(read_labels(figures), Recipe(mosaic=256, colour=0, poor_light=0, lying=lying))
    for seed in range(10):
        sample = samples.render(seed, (256, 256), np.random.default_rng(seed))
        limbs = sample["image"][..., 1] > sample["image"][..., 0].astype(int) + 25
        assert (sample["kinds"] != 0).any() if lying else (sample["kinds"] == PERSON).any()
        assert limbs.any()
        for x0, y0, x1, y1 in (sample["boxes"][sample["kinds"] != 0] + (-4, -4, 5, 5)).clip(0).astype(int):
            limbs[y0:y1, x0:x1] = False
        assert not limbs.any()


def test_the_loss_pulls_harder_on_a_joint_that_oks_judges_strictly():
    def pull(tolerance):
        x = torch.tensor(30.0, requires_grad=True)
        maps = -((centres(64, 4) - x) ** 2 + (centres(192, 4)[:, None] - 90) ** 2) / 24
        truth = {"xy": [[[33.0, 90]]], "seen": [[1.0]], "known": [[1.0]], "tolerance": [[tolerance]]}
        truth = {name: torch.tensor(values) for name, values in truth.items()}
        pose_loss(PoseLogits(maps[None, None], torch.zeros(1, 2)), truth)[0].backward()
        return -x.grad.item()

    assert pull(30.0) > 2 * pull(3000.0) > 0


def test_mppose_learns_and_reports_it(figures, tmp_path):
    flags = ["--epochs", "40", "--rate", "0.01", "--validation", str(figures), "--validations", "2", "--rotation", "5"]
    assert main(["train", "mppose", str(figures), "--out", str(tmp_path), *TINY, *flags]) == 0
    curves = json.loads((tmp_path / "curves.json").read_text())
    assert [samples for samples, _ in curves["validation AP"]] == [320, 640]
    assert np.mean(curves["oks"][-10:], 0)[1] > np.mean(curves["oks"][:10], 0)[1] + 0.1
    assert cv2.imread(str(tmp_path / "curves.png")) is not None
    assert load_weights(tmp_path / "mppose.safetensors", MPPoseArchitecture)[1], "no int8 calibration"


def test_the_scout_learns_from_the_bundled_weights(figures, tmp_path):
    flags = ["--epochs", "10", "--batch", "4", "--mosaic", "192", "--rate", "0.002", "--validations", "1"]
    assert main(["train", "scout", str(figures), "--out", str(tmp_path), "--validation", str(figures), *flags]) == 0
    curves = json.loads((tmp_path / "curves.json").read_text())
    assert np.mean(curves["loss"][-5:], 0)[1] < 0.8 * np.mean(curves["loss"][:5], 0)[1]
    assert curves["validation AP"][-1][1] > 0.1
    assert load_weights(tmp_path / "scout.safetensors", ScoutArchitecture)[1], "no int8 calibration"


def test_a_killed_run_resumes_to_the_very_same_weights(figures, tmp_path):
    def command(folder, *flags):
        train = ["train", "mppose", figures, "--out", tmp_path / folder, "--epochs", "8", "--validations", "2"]
        return [sys.executable, "-m", "hrpose_ros.cli", *train, *TINY, *flags]

    subprocess.run(command("whole"), check=True)
    with subprocess.Popen(command("killed", "--checkpoint-seconds", "0")) as process:
        while process.poll() is None and not (tmp_path / "killed/curves.json").exists():
            time.sleep(0.02)
        process.kill()
    assert 0 < torch.load(tmp_path / "killed/checkpoint.pt")["step"] < 16
    subprocess.run(command("killed", "--workers", "1"), check=True)

    for name in ("mppose.safetensors", "curves.json"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_folder_of_another_run_is_left_alone(figures, tmp_path, capsys):
    command = ["train", "mppose", str(figures), "--out", str(tmp_path), *TINY, "--epochs", "0.5"]
    assert main(command) == 0
    weights = (tmp_path / "mppose.safetensors").read_bytes()
    assert main([*command, "--seed", "1"]) == 1
    assert "holds a run with seed 0" in capsys.readouterr().err
    (tmp_path / "checkpoint.pt").unlink()
    assert main(command) == 1
    assert "would be lost" in capsys.readouterr().err
    assert (tmp_path / "mppose.safetensors").read_bytes() == weights


def test_multipaths_convolutions_carry_over_to_another_input_size(figures, tmp_path):
    flags = ["--start", "multipath", "--height", "64", "--width", "64"]
    flags += ["--batch", "2", "--epochs", "0.1", "--rate", "1e-7", "--holdout", "0"]
    assert main(["train", "mppose", str(figures), "--out", str(tmp_path), *flags]) == 0
    new, _ = load_weights(tmp_path / "mppose.safetensors", MPPoseArchitecture)
    old, _ = load_weights(own_weights("mppose", "multipath"), MPPoseArchitecture)
    torch.testing.assert_close(new.head.maps.weight, old.head.maps.weight, atol=1e-3, rtol=1e-3)
    assert new.head.x_bins.out_features == 128


def test_a_run_that_ends_worse_than_its_start_says_so_and_keeps_the_start(park, tmp_path, capsys):
    frames = [np.roll(park[480:960, 880:1560], 9 * shift, 1) for shift in range(10)]
    video, labelled, run = write_video(tmp_path / "in.mp4", frames), tmp_path / "set", tmp_path / "run"
    assert main(["label", str(video), "--out", str(labelled), "--estimator", "mppose", "--preset", "balanced"]) == 0
    flags = ["--rate", "0.2", "--epochs", "1", "--batch", "4", "--validations", "1"]
    assert main(["train", "mppose", str(labelled / "labels.json"), "--out", str(run), *flags]) == 0

    *_, verdict, _, line = capsys.readouterr().out.splitlines()
    assert "does not beat the start" in verdict
    assert len(PosePipeline(**yaml.safe_load(line), engine="torch")(frames[0]).poses) >= 1
    kept, last = (load_weights(run / f"{name}.safetensors", MPPoseArchitecture)[0] for name in ("mppose", "last"))
    bundled, _ = load_weights(own_weights("mppose", ""), MPPoseArchitecture)
    assert torch.equal(kept.out.weight, bundled.out.weight)
    assert not torch.equal(last.out.weight, bundled.out.weight)


def test_two_ranks_under_torchrun_learn_what_one_does(figures, tmp_path):
    train = ["-m", "hrpose_ros.cli", "train", "mppose", figures, "--height", "64", "--width", "64", "--batch", "8"]
    train += ["--epochs", "1", "--holdout", "0", "--validations", "1"]
    train += ["--frozen-norm", "--precision", "float32", "--out"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([sys.executable, *torchrun, *train, tmp_path / "two"], check=True, env=loopback)
    assert main([*map(str, train[2:]), str(tmp_path / "one")]) == 0

    start = load_weights(own_weights("mppose", ""), MPPoseArchitecture)[0].from8[0].weight
    one, two = (torch.load(tmp_path / run / "checkpoint.pt")["network"]["from8.0.weight"] for run in ("one", "two"))
    assert (one - two).norm() < 0.02 * (one - start).norm()


@pytest.mark.slow
def test_from_scratch_both_networks_overfit_sixteen_people(tmp_path):
    """Model-labelled frames of the demo clip, so that no benchmark's photos are trained on."""
    assert main(["label", str(CLIP), "--out", str(tmp_path / "set"), "--estimator", "mppose"]) == 0
    document = json.loads((tmp_path / "set/labels.json").read_text())
    people = [person for person in document["annotations"] if not person["iscrowd"]][::3][:16]
    images = [image for image in document["images"] if image["id"] in {person["image_id"] for person in people}]
    path = tmp_path / "set/sixteen.json"
    path.write_text(json.dumps(document | {"images": images, "annotations": people}))
    common = [
        str(path),
        "--start",
        "scratch",
        "--holdout",
        "0",
        "--validations",
        "1",
        "--colour",
        "0",
        "--poor-light",
        "0",
    ]
    still = [
        word
        for name in ("rotation", "upside-down", "half-body", "occlusion", "empty", "cut", "bystander")
        for word in (f"--{name}", "0")
    ]
    pose = [
        "--height",
        "128",
        "--width",
        "96",
        "--batch",
        "16",
        "--epochs",
        "200",
        "--scale",
        "0.05",
        "--shift",
        "0.03",
    ]
    assert main(["train", "mppose", *common, *still, *pose, "--out", str(tmp_path / "mppose")]) == 0
    scout = ["--mosaic", "256", "--batch", "8", "--epochs", "150"]
    assert main(["train", "scout", *common, *scout, "--out", str(tmp_path / "scout")]) == 0

    weights = {"weights": tmp_path / "mppose/mppose.safetensors", "scout_weights": tmp_path / "scout/scout.safetensors"}
    settings = Settings.create({"engine": "torch", "glance_size": 160, "smallest_person": 200, **weights})
    reader, glance, fits, overlaps = MPPoseReader(settings), ScoutGlance(settings), [], []
    for photo in read_labels(path).photos:
        frame, labelled = HostFrame(photo.read()), photo.joints[..., 2] > 0
        similarity = keypoint_similarity(
            read_boxes(reader, frame, photo.boxes, False).xy, photo.joints[..., :2], photo.areas
        )
        fits += list((similarity * labelled).sum(1) / labelled.sum(1))
        overlaps += list(geometry.iou(photo.boxes, glance(frame, settings).regions.boxes).max(1, initial=0))
    print(f"mean OKS {np.mean(fits):.3f}, least IoU {min(overlaps):.2f}")
    assert len(fits) == 16
    assert np.mean(fits) > 0.9
    assert min(overlaps) > 0.5


def test_the_papers_schedule_drops_at_its_epochs(figures, tmp_path):
    recipe = Recipe(optimiser="adam", schedule="steps", epochs=210, batch=8, holdout=0)
    trainer = Trainer(MPPoseArchitecture(channels=8), recipe, Running(), read_labels(figures), tmp_path)
    for epoch, share in ((0, 1), (169, 1), (170, 0.1), (200, 0.01)):
        trainer.step = 2 * epoch
        assert trainer.rate_share() == pytest.approx(share)


def test_a_trunk_of_another_network_is_refused(tmp_path):
    save_file({"conv_stem.weight": torch.zeros(16, 3, 3, 3)}, tmp_path / "other.safetensors")
    with pytest.raises(WeightsError, match="mobilenetv4_conv_small"):
        load_imagenet_trunk(Trunk(), tmp_path / "other.safetensors")
