"""Bags as real devices write them: which topics are read, and what belongs to each image."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from hrpose_core import FrameError, InputError
from hrpose_core.sources import open_source
from hrpose_core.sources.protocols import TopicChoice
from hrpose_core.wire.cdr import header_at, serialise
from hrpose_core.wire.topics import seconds_of
from hrpose_ros.cli import main

from support import bag_calibration, bag_image, bag_message, video_packets, write_bag

GREY = np.zeros((8, 8), np.uint8)
PIXELS = {"bgr8": np.dstack([GREY] * 3), "mono8": GREY, "32FC1": GREY.astype("f4")}


def stream(encoding, count=3, frame="lens"):
    if encoding == "info":
        return [replace(bag_calibration((8, 8), count), header=header_at(10**11, frame))]
    if encoding == "jpeg":
        jpeg = cv2.imencode(".jpg", GREY)[1].ravel()
        return [bag_message("CompressedImage", index, format="jpeg", data=jpeg) for index in range(count)]
    return [bag_image(PIXELS.get(encoding, GREY.astype("u2")), index, encoding, frame) for index in range(count)]


def chosen(tmp_path, topics, **choice):
    streams = {name: stream(*kind) if isinstance(kind, tuple) else stream(kind) for name, kind in topics.items()}
    return list(open_source(write_bag(tmp_path / "bag", streams), TopicChoice(**choice)).topics.values())


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        (
            {"/zed/left/image": "bgr8", "/zed/depth/depth_registered": "32FC1"},
            {"/zed/confidence/confidence_map": "32FC1"},
        ),
        (
            {"/tof/image": "bgr8"},
            {"/tof/depth/amplitude": "16UC1", "/tof/confidence": "mono8", "/tof/ir/image": "mono16"},
        ),
        (
            {"/cam/color/image": "bgr8", "/cam/aligned_depth/image": "mono16"},
            {"/cam/depth/image": ("16UC1", 3, "other")},
        ),
        ({"/cam/image": "bgr8", "/cam/depth": "16UC1"}, {"/cam/extra": "32FC1", "/cam/depth/colourised": "bgr8"}),
        ({"/cam/image/compressed": ("jpeg", 5)}, {"/cam/image": ("bgr8", 1), "/snapshot": ("bgr8", 1)}),
        ({"/cam/image": ("bgr8", 20)}, {"/cam/image/compressed": ("jpeg", 21)}),
        ({"/thermal/image": "mono16"}, {}),
        ({"/cam/image": "bgr8", "/calibration": "info"}, {"/other/camera_info": ("info", 5, "other")}),
        (
            {
                "/c/image": "bgr8",
                "/c/camera_info": "info",
                "/depth/image": ("16UC1", 3, "ir"),
                "/depth/camera_info": "info",
            },
            {},
        ),
    ],
)
def test_the_right_topics_are_chosen(tmp_path, wanted, others):
    assert chosen(tmp_path, others | wanted) == list(wanted)


@pytest.mark.parametrize(
    ("more", "flag", "choice"),
    [
        ({"/b/image": "bgr8"}, "--topic", {"image": "b/image"}),
        ({"/a/depth": "16UC1", "/a/depth_filtered": "16UC1"}, "--depth-topic", {"depth": "/a/depth_filtered"}),
        ({"/old": ("info", 5), "/new": ("info", 6)}, "--camera-info-topic", {"camera_info": "/new"}),
    ],
)
def test_where_it_is_ambiguous_it_asks(tmp_path, more, flag, choice):
    with pytest.raises(InputError, match=f"choose one with {flag}.*{list(more)[-1]}"):
        chosen(tmp_path / "1", {"/a/image": "bgr8"} | more)
    assert chosen(tmp_path / "2", {"/a/image": "bgr8"} | more, **choice)[-1] == list(more)[-1]
    with pytest.raises(InputError, match="no depth /absent"):
        chosen(tmp_path / "3", {"/a/image": "bgr8"}, depth="/absent")


@pytest.mark.parametrize(
    "delay", [lambda index: 0, lambda index: 30, lambda index: -30, lambda index: (7 * index % 5) / 5]
)
def test_each_image_gets_its_own_depth_in_whatever_order_they_were_recorded(tmp_path, delay):
    topics = {"/image": stream("bgr8", 40), "/depth": stream("16UC1", 40), "/camera_info": stream("info")}
    late = {"/image": lambda _: 0, "/depth": delay, "/camera_info": lambda _: 99}
    bag = write_bag(
        tmp_path / "bag", topics, recorded=lambda topic, index, stamp: stamp + round(1e9 * late[topic](index))
    )
    shots = list(open_source(bag))
    assert [seconds_of(dict(shot.companions)["depth"].header) for shot in shots] == [shot.stamp for shot in shots]
    assert "camera_info" in dict(shots[0].companions)


def test_depth_is_found_after_the_stamps_start_again(tmp_path):
    topics = {"/image": 2 * stream("bgr8", 20), "/depth": 2 * stream("16UC1", 20)}
    shots = list(
        open_source(write_bag(tmp_path / "bag", topics, recorded=lambda _, index, __: 10**11 + index * 2 * 10**8))
    )
    assert [seconds_of(dict(shot.companions)["depth"].header) for shot in shots] == [shot.stamp for shot in shots]


def test_unset_stamps_become_the_time_of_recording(tmp_path):
    images = [replace(image, header=header_at(0, "lens")) for image in stream("bgr8")]
    bag = open_source(
        write_bag(tmp_path / "bag", {"/image": images}, recorded=lambda _, index, __: (50 + index) * 10**8)
    )
    assert ([shot.stamp for shot in bag], bag.rate) == ([5, 5.1, 5.2], 10)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize(
    ("kind", "topic"), [("foxglove", "/video"), ("ffmpeg", "/image/ffmpeg"), ("image", "/image/compressed")]
)
def test_compressed_video_is_decoded_from_its_first_key_frame_on(tmp_path, kind, topic, codec):
    images = [np.full((64, 64, 3), (20 * index, 100, 200), np.uint8) for index in range(10)]
    options = {
        "g": "4",
        "bf": "0",
        "sc_threshold": "0",
        "x265-params": "log-level=0:keyint=4:bframes=0:open-gop=0:scenecut=0",
    }
    shots = list(open_source(write_bag(tmp_path / "bag", {topic: video_packets(images, kind, codec, options)[2:]})))
    assert [shot.stamp for shot in shots] == pytest.approx(100 + np.arange(2, 10) / 5)
    for shot in shots[:2]:
        with pytest.raises(FrameError, match="key frame"):
            shot.load()
    for shot, image in zip(shots[2:], images[4:], strict=True):
        assert np.abs(shot.load().stored()[0].astype(int) - image).max() < 6


def test_reordered_video_packets_come_out_in_the_order_taken(tmp_path):
    images = [np.full((64, 64, 3), 100 + 5 * index, np.uint8) for index in range(9)]
    packets = video_packets(images, "ffmpeg", options={"bf": "3", "b_strategy": "0", "sc_threshold": "0", "qp": "5"})
    assert [packet.pts for packet in packets] != list(range(9))
    bag = write_bag(tmp_path / "bag", {"/ffmpeg": packets}, recorded=lambda _, index, __: 10**11 + index)
    found = [
        (round(5 * shot.stamp - 500), round((shot.load().stored()[0].mean() - 98) / 5)) for shot in open_source(bag)
    ]
    assert found == [(index, index) for index in range(9)]


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_cut_message_is_counted_and_the_choice_and_missing_3d_are_told(person, tmp_path, capfd, command):
    images = [bag_image(person, index) for index in range(4)]
    images[1] = serialise(images[1])[:-100]
    topics = {
        "/c/image": images,
        "/c/camera_info": [bag_calibration((480, 480), 500)],
        "/depth/image": stream("16UC1", 4, "ir"),
    }
    assert main([command, str(write_bag(tmp_path / "bag", topics)), "--out", str(tmp_path / "out")]) == 0
    out, errors = capfd.readouterr()
    assert out.startswith("image: /c/image\ncamera_info: /c/camera_info\ndepth: /depth/image\n")
    assert out.count("no 3D: depth is in frame 'ir' and the image in 'lens', and it has no camera_info of its own") == 1
    assert ("3 frames, 1 skipped" if command == "run" else "25.0%") in out
    assert "skipping frame 1: its message is cut short" in errors
    assert command == "run" or "has no camera_info of its own" in (tmp_path / "out/bench.html").read_text()
