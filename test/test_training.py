import json
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from hrpose_core import WeightsError
from hrpose_core.labels import read_labels
from hrpose_core.networks.architectures import MPPoseArchitecture, ScoutArchitecture
from hrpose_core.networks.scout import Trunk
from hrpose_core.training.pose_samples import PoseSamples
from hrpose_core.training.pretrained import load_imagenet_trunk
from hrpose_core.training.recipe import Recipe, Running
from hrpose_core.training.scout_samples import PERSON, ScoutSamples
from hrpose_core.training.trainer import Trainer
from hrpose_core.weights.locations import own_weights
from hrpose_core.weights.storage import load_weights
from hrpose_ros.cli import main

from support import standing, write_coco

TINY = ["--channels", "8", "--height", "64", "--width", "64", "--batch", "8"]


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    people = np.random.default_rng(0).uniform((80, 10, 150), (240, 60, 250), (16, 3))
    return write_coco(tmp_path_factory.mktemp("figures"), [standing(person) for person in people])


def test_a_crops_labels_follow_its_pixels_through_any_augmentation(figures):
    recipe = Recipe(colour=0, occlusion=0, empty=0, upside_down=0.3)
    samples, wrists = PoseSamples(read_labels(figures), MPPoseArchitecture(), recipe), set()
    for seed in range(30):
        sample = samples.render(seed % 16, np.random.default_rng(seed))
        _, _, stats, centres = cv2.connectedComponentsWithStats((sample["image"][..., 0] > 150).astype(np.uint8))
        dots = centres[1:][stats[1:, 4] < 500]  # the fill around a photo may be white too
        distances = np.linalg.norm(sample["xy"][:, None] - 0.5 - dots, axis=2).min(1, initial=np.inf)
        if distances.min() < 0.6:
            wrists.add((seed, distances.argmin()))
    assert len(wrists) >= 24
    assert {joint for _, joint in wrists} == {9, 10}


def test_an_empty_crop_shows_nobody_and_says_so(figures):
    samples = PoseSamples(read_labels(figures), MPPoseArchitecture(), Recipe(empty=0.5, half_body=0))
    rendered = [samples.render(0, np.random.default_rng(seed)) for seed in range(30)]
    empty = [sample for sample in rendered if not sample["seen"].any()]
    assert 5 < len(empty) < 25
    assert all(sample["known"].all() for sample in empty)


def test_a_mosaics_boxes_lie_on_its_people(figures):
    samples = ScoutSamples(read_labels(figures), 256, colour=0)
    for seed in range(10):
        sample = samples.render(seed, np.random.default_rng(seed))
        limbs = sample["image"][..., 1] > sample["image"][..., 0].astype(int) + 25
        assert (sample["kinds"] == PERSON).any()
        assert limbs.any()
        for x0, y0, x1, y1 in (sample["boxes"][sample["kinds"] != 0] + (-4, -4, 5, 5)).clip(0).astype(int):
            limbs[y0:y1, x0:x1] = False
        assert not limbs.any()


def test_mppose_learns_and_reports_it(figures, tmp_path):
    flags = ["--epochs", "40", "--rate", "0.01", "--validation", str(figures), "--validations", "2", "--rotation", "5"]
    assert main(["train", "mppose", str(figures), "--out", str(tmp_path), *TINY, *flags]) == 0
    curves = json.loads((tmp_path / "curves.json").read_text())
    assert [samples for samples, _ in curves["validation AP"]] == [320, 640]
    assert np.mean(curves["oks"][-10:], 0)[1] > np.mean(curves["oks"][:10], 0)[1] + 0.1
    assert cv2.imread(str(tmp_path / "curves.png")) is not None
    assert load_weights(tmp_path / "mppose.safetensors", MPPoseArchitecture)[1], "no int8 calibration"


def test_the_scout_learns_from_the_bundled_weights(figures, tmp_path):
    flags = ["--epochs", "10", "--batch", "4", "--mosaic", "192", "--start", "bundled", "--validations", "1"]
    assert main(["train", "scout", str(figures), "--out", str(tmp_path), "--validation", str(figures), *flags]) == 0
    curves = json.loads((tmp_path / "curves.json").read_text())
    assert np.mean(curves["loss"][-5:], 0)[1] < 0.8 * np.mean(curves["loss"][:5], 0)[1]
    assert curves["validation AP"][-1][1] > 0.1
    assert load_weights(tmp_path / "scout.safetensors", ScoutArchitecture)[1], "no int8 calibration"


def test_a_killed_run_resumes_to_the_very_same_weights(figures, tmp_path):
    def command(folder, *flags):
        train = ["train", "mppose", figures, "--out", tmp_path / folder, "--epochs", "8", "--validations", "4"]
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


def test_the_bundled_convolutions_carry_over_to_another_input_size(figures, tmp_path):
    flags = [
        "--height",
        "64",
        "--width",
        "64",
        "--batch",
        "2",
        "--epochs",
        "0.1",
        "--rate",
        "1e-7",
        "--start",
        "bundled",
    ]
    assert main(["train", "mppose", str(figures), "--out", str(tmp_path), *flags]) == 0
    new, old = (
        load_weights(p, MPPoseArchitecture)[0] for p in (tmp_path / "mppose.safetensors", own_weights("mppose", ""))
    )
    torch.testing.assert_close(new.head.maps.weight, old.head.maps.weight, atol=1e-3, rtol=1e-3)
    assert new.head.x_bins.out_features == 128


def test_the_papers_schedule_drops_at_its_epochs(figures, tmp_path):
    recipe = Recipe(optimiser="adam", schedule="steps", epochs=210, batch=8)
    trainer = Trainer(MPPoseArchitecture(channels=8), recipe, Running(), read_labels(figures), tmp_path)
    for epoch, share in ((0, 1), (169, 1), (170, 0.1), (200, 0.01)):
        trainer.step = 2 * epoch
        assert trainer.rate_share() == pytest.approx(share)


def test_a_trunk_of_another_network_is_refused(tmp_path):
    save_file({"conv_stem.weight": torch.zeros(16, 3, 3, 3)}, tmp_path / "other.safetensors")
    with pytest.raises(WeightsError, match="mobilenetv4_conv_small"):
        load_imagenet_trunk(Trunk(), tmp_path / "other.safetensors")
