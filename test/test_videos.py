"""Video files as browsers, phones and failing disks leave them."""

import os
from fractions import Fraction

import av
import numpy as np
import pytest

from hrpose_core import FrameError, InputError
from hrpose_core.sinks.videos import writing_video
from hrpose_core.sources.videos import Video
from hrpose_ros.cli import main

from support import write_video

NOISE = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)


def numbered(number):
    """Its top rows tell its number."""
    image = np.roll(NOISE, 7 * number, 1)
    image[:32] = 10 + 4 * number
    return image


def encode(path, codec, milliseconds, options=None, prepare=lambda stream: None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, options or {})
        context = stream.codec_context
        context.height, context.width, context.time_base = 96, 128, Fraction(1, 1000)
        prepare(stream)
        for number, stamp in enumerate(milliseconds):
            frame = av.VideoFrame.from_ndarray(numbered(number), "bgr24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def numbers(path):
    """By id, the number that each frame shows, or None if it is damaged."""
    found = {}
    for shot in Video(path):
        try:
            brightness = shot.load().stored()[0][8:24].mean()
            found[shot.id] = round((brightness - 8) / 4)  # each conversion rounds down a little
        except FrameError:
            found[shot.id] = None
    return found


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libvpx"), ("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264")]
)
def test_stamps_are_the_containers_own_at_a_variable_rate(tmp_path, name, codec):
    stamps = np.cumsum([0, *[33] * 9, *[100] * 10, 500, 17])
    video = Video(encode(tmp_path / name, codec, stamps.tolist()))
    assert [(shot.id, shot.stamp) for shot in video] == [(n, pytest.approx(ms / 1000)) for n, ms in enumerate(stamps)]
    assert video.rate == pytest.approx(21 / 1.814, rel=0.15)


def test_a_bare_stream_without_stamps_has_even_ones(tmp_path):
    stamps = [shot.stamp for shot in Video(encode(tmp_path / "a.h264", "libx264", range(0, 330, 33)))]
    assert np.diff(stamps) == pytest.approx([stamps[1]] * 9)
    assert 0.01 < stamps[1] < 0.1


@pytest.mark.parametrize("span", ["packets", "bytes"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_damage_is_counted_and_shifts_no_id(tmp_path, name, span):
    path = encode(tmp_path / name, "libx264", [round(1000 * n / 30) for n in range(60)], {"g": "10", "bf": "2"})
    with av.open(str(path)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux()]
    with path.open("r+b") as file:
        for position, size in places[24:27]:  # either the packets' content, or the container's structure as well
            file.seek(position + (4 if name == "a.mkv" else 0) if span == "packets" else position - 8)
            file.write(bytes(size if span == "packets" else size + 8))
    found = numbers(path)
    assert list(found) == list(range(60))
    assert 3 <= list(found.values()).count(None) <= 10
    assert all(found[number] == number for number in (*range(20), *range(31, 60)))


@pytest.mark.parametrize(
    ("name", "frames", "damaged"), [("browser.webm", 120, 0), ("damaged.webm", 120, 1), ("damaged.mp4", 20, 4)]
)
def test_files_from_users(data, name, frames, damaged):
    video = Video(data / "cases" / name)
    assert list(numbers(data / "cases" / name).values()).count(None) == damaged
    assert [shot.id for shot in video] == list(range(frames))
    assert video.rate == pytest.approx(30, abs=1)


def test_non_square_pixels_are_shown_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert next(iter(Video(encode(tmp_path / "a.mp4", "libx264", [0, 33], prepare=widen)))).load().size == (192, 96)


def test_a_phones_portrait_video_is_upright(tmp_path):
    path = encode(tmp_path / "a.mp4", "libx264", [0, 33])
    content, one = path.read_bytes(), 1 << 16
    plain, turned = (
        np.array([*m, 0, 0, 1 << 30], ">i4").tobytes() for m in ((one, 0, 0, 0, one, 0), (0, one, 0, -one, 0, 0))
    )
    at = content.index(plain, content.index(b"tkhd"))
    path.write_bytes(content[:at] + turned + content[at + len(plain) :])
    pixels = next(iter(Video(path))).load().stored()[0]
    assert pixels.shape == (128, 96, 3)
    assert pixels[:, -24:].max() < 30  # the top rows, turned clockwise


def test_tags_that_are_not_utf_8_are_no_obstacle(tmp_path):
    path = encode(tmp_path / "a.mp4", "libx264", [0, 33])
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler").replace(b"Lavf", b"L\xe0vf"))
    assert numbers(path) == {0: 0, 1: 1}


def test_names_that_are_not_utf_8_work_and_a_playlist_opens_nothing(person, tmp_path):
    source, drawn = (tmp_path / os.fsdecode(name) for name in (b"caf\xe9 10:30.mp4", b"drawn\xe9.mp4"))
    write_video(source, [person] * 2)
    assert main(["run", str(source), "--out", str(tmp_path / "out.json"), "--render", str(drawn)]) == 0
    assert Video(drawn).count == 2
    write_video(tmp_path / "other.mp4", [person] * 2)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a video"):
        Video(tmp_path / "list.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_a_rendered_video_is_what_browsers_play_and_keeps_the_cameras_timing(tmp_path, suffix):
    stamps = [100, 100.1, 100.2, 100.3] if suffix == ".avi" else [100, 100.1, 100.15, 100.5]
    with writing_video(tmp_path / f"a{suffix}", 10) as write:
        for number, stamp in enumerate(stamps):
            write(numbered(number)[:95, :127], stamp)
    with av.open(str(tmp_path / f"a{suffix}")) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt, context.width, context.height) == ("h264", "yuv420p", 126, 94)
    assert [100 + shot.stamp for shot in Video(tmp_path / f"a{suffix}")] == pytest.approx(stamps)
    assert numbers(tmp_path / f"a{suffix}") == {0: 0, 1: 1, 2: 2, 3: 3}
