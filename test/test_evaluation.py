import json

import cv2
import numpy as np
import pytest
import scipy.io
from pycocotools.coco import COCO as CocoFile
from pycocotools.cocoeval import COCOeval

from hrpose_core import InputError, Poses, Regions
from hrpose_core.anatomy.skeleton import MPII
from hrpose_core.evaluation.average_precision import average_precision
from hrpose_core.evaluation.canvas import Canvas
from hrpose_core.evaluation.pckh import pckh, read_head_sizes
from hrpose_core.evaluation.recall import people_found, recall_by_height
from hrpose_core.labels import read_labels
from hrpose_core.networks.architectures import MPPoseArchitecture
from hrpose_core.networks.mppose import MPPose
from hrpose_core.sinks.coco_results import to_records
from hrpose_core.support.tables import markdown_table
from hrpose_core.weights.storage import save_weights
from hrpose_ros.cli import main

from support import standing, write_coco


def test_our_ap_is_pycocotools_on_the_original_file(data):
    path, rng = data / "data/coco/person_keypoints.json", np.random.default_rng(0)
    labels = read_labels(path)
    records = [
        record
        for photo in labels.photos
        for record in to_records(
            photo.id, Poses(photo.joints + rng.normal(0, 4, photo.joints.shape), rng.random(len(photo.boxes)))
        )
    ]
    ours = average_precision(labels, records)["AP"]
    truth = CocoFile(path)
    reference = COCOeval(truth, truth.loadRes(records), "keypoints")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert 0.2 < ours < 0.9
    assert ours == pytest.approx(reference.stats[0], abs=1e-9)


@pytest.fixture
def two_people(tmp_path):
    people = standing((60, 20, 80), (200, 10, 280))
    return people, read_labels(write_coco(tmp_path, [people]))


def test_ap_runs_from_nothing_to_perfect(two_people):
    people, labels = two_people
    assert average_precision(labels, [])["AP"] == 0
    assert average_precision(labels, to_records(0, people.select([0])))["AP"] == pytest.approx(0.5, abs=0.01)
    assert average_precision(labels, to_records(0, people))["AP"] == pytest.approx(1)


@pytest.mark.parametrize("sizes", [(), [(32, 32)] * 2])
def test_recall_tells_the_glances_misses_from_the_readers(two_people, sizes):
    people, labels = two_people
    found = people_found(labels.photos[0], Regions(people.boxes, people.scores, sizes), people.select([1]))
    assert recall_by_height(found) == {
        "50-100 px": {"people": 1, "glance": 1, "pipeline": 0},
        "200-400 px": {"people": 1, "glance": 1, "pipeline": 1},
    }
    assert not people_found(labels.photos[0], Regions(), Poses())[:, 1:].any()


def test_a_canvas_holds_the_photo_unscaled_at_a_seeded_spot(two_people):
    (photo,) = two_people[1].photos
    frame, (x, y) = Canvas("white-1080p").place(photo)
    assert frame.shape == (1080, 1920, 3)
    assert (frame[y : y + 320, x : x + 320] == photo.read()).all()
    assert np.count_nonzero((frame != 255).any(2)) <= 320 * 320
    assert (Canvas("white-1080p").place(photo)[0] == frame).all()
    assert Canvas("scene-720p", photo.path.parent).place(photo)[0].shape == (720, 1280, 3)
    with pytest.raises(InputError, match="needs --backgrounds"):
        Canvas("scene-4k")


def test_eval_shows_the_papers_gain_and_writes_its_report(portraits_file, intel_weights, tmp_path):
    flags = ["--config", "resized", "single-360", "--canvas", "white-1440p", "--weights", str(intel_weights)]
    assert main(["eval", str(portraits_file), "--out", str(tmp_path), *flags]) == 0
    resized, single = json.loads((tmp_path / "report.json").read_text())
    assert single["figures"]["AP"] > resized["figures"]["AP"] + 0.1
    assert sum(row["people"] for row in single["recall"].values()) == 12
    assert f"| single-360 | {single['figures']['AP']:.3f} |" in (tmp_path / "report.md").read_text()
    assert cv2.imread(str(tmp_path / "report.png")).std() > 0


def test_a_users_text_stays_text_in_a_table():
    assert markdown_table(["a"], [["x|<b>\ny"]]).splitlines()[2] == r"| x\|\<b\> y |"


@pytest.fixture
def mpii(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("a.jpg", "b.jpg"):
        cv2.imwrite(str(tmp_path / "images" / name), np.zeros((300, 300, 3), np.uint8))
    person = {"joints": [[101.0, 51.0]] * 16, "joints_vis": [0] + [1] * 15, "center": [150, 150], "scale": 1.0}
    (tmp_path / "val.json").write_text(json.dumps([person | {"image": name} for name in ("a.jpg", "b.jpg", "a.jpg")]))
    heads = np.array([[[0, 0], [30, 40]], [[0, 0], [300, 400]], [[0, 0], [60, 80]]]).transpose(1, 2, 0)
    scipy.io.savemat(tmp_path / "heads.mat", {"headboxes_src": heads})
    return tmp_path


def test_pckh_measures_each_person_by_their_own_head(mpii):
    labels = read_labels(mpii / "val.json")
    heads = read_head_sizes(mpii / "heads.mat", labels)
    joints = np.tile([100.0, 50, 1], (3, 16, 1))  # by photo: records 0, 2 and 1, with heads of 30, 60 and 300 px
    joints[..., 0] += np.array([15.5, 29.5, 149])[:, None]
    assert pckh(labels, Poses(joints, np.ones(3)), MPII, heads) == {"PCKh@0.5": 2 / 3, "joints scored": 14}


def test_eval_scores_mpii_weights_and_coco_weights_on_mpii(mpii, capsys):
    save_weights(mpii / "w.safetensors", MPPose(MPPoseArchitecture(channels=8, height=64, width=64, skeleton="mpii")))
    command = ["eval", str(mpii / "val.json"), "--out", str(mpii), "--estimator", "mppose", "--engine", "torch"]
    assert main(command) == 1
    assert "--head-boxes" in capsys.readouterr().err
    for weights, joints in ((mpii / "w.safetensors", 14), ("", 12)):
        assert main([*command, "--head-boxes", str(mpii / "heads.mat"), "--weights", str(weights)]) == 0
        assert json.loads((mpii / "report.json").read_text())[0]["figures"]["joints scored"] == joints
