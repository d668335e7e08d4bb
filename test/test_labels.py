import json

import cv2
import numpy as np
import pytest

from hrpose_core import COCO, InputError
from hrpose_core.anatomy.skeleton import MPII
from hrpose_core.labels import read_labels
from hrpose_ros.cli import main

from support import standing, write_coco, write_video


@pytest.fixture
def edited(tmp_path):
    path = write_coco(tmp_path, [standing((60, 20, 80)), standing((100, 30, 200))])
    original = path.read_text()

    def read(edit, **writing):
        document = json.loads(original)
        edit(document)
        path.write_text(json.dumps(document, indent=1), **writing)
        return read_labels(path)

    return read


def test_labels_from_other_tools_mean_the_same(edited):
    def reversed_joints(document):
        names = [name.replace("_", " ").title() for name in COCO.joints[::-1]]
        document["categories"] = [{"id": 1, "name": "worker", "keypoints": names}]
        for person in document["annotations"]:
            person["keypoints"] = np.reshape(person["keypoints"], (17, 3))[::-1].ravel().tolist()

    def loosely_typed(document):
        document["images"][1] = {"id": "1", "file_name": "..\\images\\1.png"}
        document["annotations"][1] |= {"iscrowd": False, "area": None}

    def roboflows(document):
        document["categories"] = [{"id": 0, "name": "person"}, {"id": 1, "name": "person", "keypoints": COCO.joints}]
        for person in document["annotations"]:
            person["category_id"] = 1

    expected = edited(len).photos[1]
    for labels in (
        edited(reversed_joints),
        edited(loosely_typed),
        edited(roboflows),
        edited(len, encoding="utf-8-sig", newline="\r\n"),
    ):
        assert np.array_equal(labels.photos[1].joints, expected.joints)
        assert (labels.photos[1].size, labels.photos[1].areas) == (expected.size, expected.areas)


@pytest.mark.parametrize(
    ("part", "changes", "cause"),
    [
        ("annotations", {"id": 7, "keypoints": [1, 2, 2]}, r"annotations\[1\] \(id 7\): 'keypoints' must hold 51"),
        ("annotations", {"keypoints": [0.5, 0.4, 2] * 17}, "not in pixels"),
        ("annotations", {"keypoints": [50, 40, 0.9] * 17}, "must be a flag"),
        ("annotations", {"bbox": [1, 2, "wide", 4]}, "'bbox' must hold numbers"),
        ("annotations", {"bbox": [1, 2, -3, 4]}, "negative size"),
        ("annotations", {"image_id": 9}, "no image has its image_id, 9"),
        ("annotations", {"area": float("inf")}, "'area' holds a null, NaN or infinite"),
        ("annotations", {"bbox": [1, 2, 1e300, 10**400]}, "'bbox' must hold numbers"),
        ("images", {"id": float("inf")}, r"images\[1\]: cannot convert"),
        ("images", {"width": 10**9, "height": 10**9}, "from 1 to 8192 pixels"),
        ("images", {"id": 0}, r"images\[1\]: another image has its id"),
        ("images", {"file_name": "9.png"}, "9.png is missing"),
        ("images", {"file_name": "../labels.json"}, r"images\[1\]: cannot identify"),
    ],
)
def test_the_record_at_fault_is_named(edited, part, changes, cause):
    with pytest.raises(InputError, match=cause):
        edited(lambda document: document[part][1].update(changes))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not JSON"),
        pytest.param("[" * 10**5, "nested too deeply", id="deep"),
        ("{}", "lacks 'annotations'"),
        ("[3]", "record 0"),
    ],
)
def test_a_foreign_file_is_one_line(tmp_path, content, cause):
    (tmp_path / "labels.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "labels.json")


def test_joints_cross_between_skeletons_by_name(edited):
    labels = edited(len)
    back = labels.with_skeleton(MPII).with_skeleton(COCO).photos[0].joints[0]
    assert np.array_equal(back[5:], labels.photos[0].joints[0, 5:])
    assert (back[:5, 2] == -1).all()


def test_label_keeps_varied_frames_in_the_form_that_cvat_reads(park, tmp_path, capsys):
    frames = [park[480:960, left : left + 640] for left in [900] * 12 + [1000] * 12 + [100] * 3]
    command = [
        "label",
        str(write_video(tmp_path / "in.mp4", frames)),
        "--out",
        str(tmp_path / "set"),
        "--estimator",
        "mppose",
    ]
    assert main(command) == 0

    document = json.loads((tmp_path / "set/labels.json").read_text())
    assert sorted(int(image["file_name"][:6]) // 12 for image in document["images"]) == [0, 1, 2]
    assert "Model-labelled" in document["info"]["description"]
    assert document["categories"][0]["keypoints"] == list(COCO.joints)
    for person in document["annotations"]:
        kinds = [type(person[key]) for key in ("id", "image_id", "category_id", "iscrowd", "segmentation", "bbox")]
        assert kinds == [int, int, int, int, list, list]
        assert person["doubtful"] == [joint for joint, flag in enumerate(person["keypoints"][2::3]) if flag in (0, 1)]
    first, second, empty = read_labels(tmp_path / "set/labels.json").photos
    assert first.boxes[0, 0] - second.boxes[0, 0] == pytest.approx(100, abs=20)
    assert (len(empty.boxes), cv2.imread(str(empty.path)).shape) == (0, (480, 640, 3))
    assert main(command) == 1
    assert "may hold corrected labels" in capsys.readouterr().err
    assert main([*command, "--out", "/proc/set"]) == 1
    assert "cannot write /proc/set" in capsys.readouterr().err
