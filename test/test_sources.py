"""Photos and bags as people really have them."""

import shutil
import sqlite3

import cv2
import numpy as np
import PIL.Image
import pytest
import yaml
from rosbags.convert import convert
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from hrpose_core import FrameError, InputError
from hrpose_core.sinks.videos import writing_video
from hrpose_core.sources import open_source
from hrpose_core.sources.images import read_image

from support import bag_calibration, bag_image, write_bag


def grey_frames(*indices):
    return {"/cam/image": [bag_image(np.full((8, 8, 3), 10 * index, np.uint8), index) for index in indices]}


def contents(path):
    return [(round(shot.stamp, 3), int(shot.load().shrink((1, 1))[0, 0, 0])) for shot in open_source(path)]


FOUR = [(100.0, 0), (100.2, 10), (100.4, 20), (100.6, 30)]


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_compressed_bags_open(tmp_path, storage, compression):
    assert contents(write_bag(tmp_path / "my bag", grey_frames(0, 1, 2, 3), storage, compression)) == FOUR


def test_a_bag_of_humbles_has_no_type_definitions(tmp_path):
    bag = write_bag(tmp_path / "bag", grey_frames(0, 1, 2, 3), StoragePlugin.SQLITE3)
    with sqlite3.connect(bag / "bag.db3") as database:
        database.executescript(
            "DROP TABLE message_definitions; ALTER TABLE topics DROP COLUMN type_description_hash;"
            "UPDATE schema SET schema_version = 3; UPDATE topics SET offered_qos_profiles = '';"
        )
    assert contents(bag) == FOUR


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_split_bag_opens_with_and_without_its_metadata(tmp_path, storage):
    first, second = (write_bag(tmp_path / f"bag_{n}", grey_frames(2 * n, 2 * n + 1), storage) for n in (0, 1))
    moved = shutil.copy(next(second.glob("bag_1.*")), first)
    document = yaml.safe_load((first / "metadata.yaml").read_text())
    facts = document["rosbag2_bagfile_information"]
    facts["relative_file_paths"].append(moved.rpartition("/")[2])
    facts["duration"]["nanoseconds"] = 600_000_000
    (first / "metadata.yaml").write_text(yaml.safe_dump(document))
    assert contents(first) == FOUR
    (first / "metadata.yaml").unlink()
    assert contents(first) == FOUR


def test_a_ros_1_bag_opens_with_its_depth_and_calibration(tmp_path):
    topics = grey_frames(0, 1, 2, 3) | {"/cam/camera_info": [bag_calibration((8, 8), 9)]}
    topics["/depth/image"] = [bag_image(np.ones((4, 4), np.uint16), 0, "16UC1")]
    unfiltered = dict.fromkeys(("exclude_topics", "include_topics", "exclude_msgtypes", "include_msgtypes"), ())
    plain = dict.fromkeys(("compress", "default_typestore", "typestore")) | {"compress_mode": "file"}
    convert([write_bag(tmp_path / "bag", topics)], tmp_path / "old.bag", "sqlite3", 8, **plain, **unfiltered)
    assert contents(tmp_path / "old.bag") == FOUR
    companions = dict(next(iter(open_source(tmp_path / "old.bag"))).companions)
    assert (companions["camera_info"].k[0], companions["depth"].encoding) == (9, "16UC1")


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_truncated_bag_is_one_line(tmp_path, storage):
    file = next(write_bag(tmp_path / "bag", grey_frames(0, 1, 2, 3), storage).glob("bag.*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match=r"^cannot read the bag [^\n]*$") as refusal:
        contents(tmp_path / "bag")
    assert ("mcap recover" in str(refusal.value)) == (storage == StoragePlugin.MCAP)


def test_photos_with_alpha_or_16_bits_read_as_a_viewer_shows_them(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), np.full((4, 6, 3), (257 * 30, 257 * 90, 257 * 200), np.uint16))
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.new("RGBA", (6, 4), (200, 0, 0, 102)).save(tmp_path / "veil.png", exif=exif)
    assert read_image(tmp_path / "deep.png")[0, 0].tolist() == [30, 90, 200]
    assert read_image(tmp_path / "veil.png").shape == (6, 4, 3)
    assert read_image(tmp_path / "veil.png")[0, 0].tolist() == [153, 153, 233]


def test_a_huge_photo_is_refused_by_its_header(tmp_path):
    PIL.Image.new("1", (20_000, 20_000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="too large"):
        read_image(tmp_path / "huge.png")


def test_a_huge_video_is_refused_when_it_is_opened(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "wide.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (8208, 16))
    writer.write(np.zeros((16, 8208, 3), np.uint8))
    writer.release()
    with pytest.raises(FrameError, match="not 8208 x 16"):
        open_source(tmp_path / "wide.avi")


def test_an_interrupted_video_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with writing_video(tmp_path / "out.mp4", 30) as write:
            write(np.zeros((64, 64, 3), np.uint8))
            raise KeyboardInterrupt

    (tmp_path / "out.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.mp4", "old")]
