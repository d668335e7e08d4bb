import json
import re

import cv2
import numpy as np
import PIL.Image
import pytest
from rosbags.rosbag2 import StoragePlugin

from hrpose_core.sources.videos import Video
from hrpose_ros.cli import main

from support import bag_image, bag_message, damage, write_bag, write_video


@pytest.fixture
def run(tmp_path):
    def call(source, *flags):
        status = main(["run", str(source), "--out", str(tmp_path / "out.json"), *map(str, flags)])
        return json.loads((tmp_path / "out.json").read_text()) if status == 0 else None

    return call


def test_a_folder_as_people_keep_them(run, person, tmp_path, capsys):
    folder = tmp_path / "my photos"
    folder.mkdir()
    cv2.imwrite(str(folder / "000042.png"), person)
    exif = PIL.Image.Exif()
    exif[274] = 6  # stored on its side, as phones do
    PIL.Image.fromarray(np.rot90(person)[..., ::-1]).save(folder / "phöne.JPG", exif=exif, quality=95)
    for junk in ("._000042.png", "notes.txt", "broken.jpg", "a.HEIC"):
        (folder / junk).write_text("junk")

    plain, turned = run(folder, "--render", tmp_path / "drawn")

    assert (plain["image_id"], turned["image_id"], turned["file_name"]) == (42, 2, "phöne.JPG")
    assert len(plain["keypoints"]) == 51
    assert "track_id" not in plain
    assert np.median(np.abs(np.subtract(plain["keypoints"], turned["keypoints"]))) < 2
    assert 0 < (cv2.imread(str(tmp_path / "drawn/000042.png")) != person).any(2).mean() < 0.1
    out, errors = capsys.readouterr()
    assert re.fullmatch(r"ms \d+\.\d", out.splitlines()[-1])
    assert "2 frames, 2 skipped" in out
    assert "skipping broken.jpg" in errors
    assert "skipping a.HEIC" in errors


def test_a_video_gets_track_ids_and_a_rendered_copy(run, person, tmp_path):
    write_video(tmp_path / "in.mp4", [np.roll(person, 8 * shift, 1) for shift in range(4)], 10)
    records = run(tmp_path / "in.mp4", "--render", tmp_path / "drawn.mp4")
    assert [(record["image_id"], record["track_id"]) for record in records] == [(0, 1), (1, 1), (2, 1), (3, 1)]
    drawn = Video(tmp_path / "drawn.mp4")
    assert (drawn.count, drawn.rate) == (4, 10)


def test_a_video_goes_on_after_a_damaged_stretch(run, person, tmp_path, capsys):
    records = run(damage(write_video(tmp_path / "in.mp4", [np.roll(person, shift, 1) for shift in range(60)])))
    out, errors = capsys.readouterr()
    frames, skipped = map(int, re.search(r"in (\d+) frames, (\d+) skipped", out).groups())
    assert (records[-1]["image_id"], frames + skipped) == (59, 60)
    assert "the video is damaged here" in errors


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_bags_colour_camera_is_found_beside_its_depth(run, person, tmp_path, storage):
    jpeg = cv2.imencode(".jpg", person)[1].ravel()
    topics = {
        "/cam/depth": [bag_image(np.zeros((4, 4), np.uint16), 0, "16UC1")],
        "/cam/image": [bag_image(person[..., ::-1], index, "rgb8") for index in range(3)],
        "/cam/image/compressed": [bag_message("CompressedImage", 0, format="jpeg", data=jpeg)],
    }
    bag = write_bag(tmp_path / "bag", topics, storage)
    assert [record["image_id"] for record in run(bag)] == [0, 1, 2]
    assert len(run(next(bag.glob("bag*")), "--topic", "cam/image/compressed")) == 1


def test_mistakes_get_one_line_and_destroy_nothing(run, person, tmp_path, capsys):
    photo, text, twins = tmp_path / "photo.png", tmp_path / "text.mp4", tmp_path / "twins"
    twins.mkdir()
    for path in (photo, twins / "7.png", twins / "007.jpg"):
        cv2.imwrite(str(path), person)
    text.write_text("not a video")
    (tmp_path / "cut.mcap").write_bytes(b"\x89MCAP0\r\n")
    stereo = write_bag(tmp_path / "stereo", {topic: [bag_image(person, 0)] for topic in ("/left", "/right")})
    for arguments, cause in (
        ([tmp_path / "absent.png"], "does not exist"),
        ([text], "not a video"),
        ([twins], "would both get image_id 7"),
        ([tmp_path / "cut.mcap"], "cannot read the bag"),
        ([stereo], "/left, /right"),
        ([photo, "--render", photo], "overwritten"),
        ([twins.parent, "--render", twins.parent], "overwritten"),
        ([photo, "--out", text], "--render draws the poses"),
        ([photo, "--out", "/proc/poses.json"], "cannot write /proc/poses.json"),
        ([photo, "--min-score", 3], "min_score must be from"),
        ([photo, "--config", "nameless"], "neither a file nor one of"),
    ):
        assert run(*arguments) is None
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert (cv2.imread(str(photo)) == person).all()
    assert not (tmp_path / "out.json").exists()
