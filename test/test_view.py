"""What the pipeline sees of a camera's picture: `rotate`, `watch` and `ignore`, and exposure."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hrpose_core import PosePipeline, SettingsError
from hrpose_core.imaging.device_frame import DeviceFrame
from hrpose_core.imaging.drawing import draw_overlay
from hrpose_core.imaging.exposure import Exposure, needed_gain
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.imaging.geometry import Crop
from hrpose_core.sources.images import read_image
from hrpose_core.wire.clouds import track_table
from hrpose_core.wire.encodings import frame_from_message

LEFT, RIGHT = "0,0 0.5,0 0.5,1 0,1", "0.5,0 1,0 1,1 0.5,1"


def left_to_right(xy):
    """People of nearly equal score may come in either order."""
    return xy[np.median(xy[..., 0], 1).argsort()]


@pytest.fixture(scope="module")
def cameras():
    """One pipeline, with a camera for each case."""
    settings = {f"turned{degrees}.rotate": degrees for degrees in (90, 180, 270)}
    settings |= {"right.watch": [RIGHT], "blind.watch": [RIGHT], "blind.ignore": [RIGHT], "poster.ignore": [RIGHT, ""]}
    return PosePipeline(**settings, **{"both.rotate": 90, "both.watch": ["0,0 1,0 1,0.5 0,0.5"]})


@pytest.mark.parametrize("kind", [lambda frame: frame, lambda frame: DeviceFrame(frame, "cpu")])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_view_shows_what_a_turned_copy_would(park, kind, turns):
    upright, crop = park[:960, :1280], Crop(np.array((300.5, 200, 700.5, 800)), (128, 192), True, 0.4)
    view, copy = HostFrame(np.rot90(upright, turns)).view(90 * turns, 1), HostFrame(upright)
    for show in (lambda frame: frame.shrink((320, 240)), lambda frame: frame.crop([crop])[0]):
        assert np.abs(np.asarray(show(kind(view))).astype(int) - np.asarray(show(kind(copy)))).mean() < 0.5
    points, box = np.array([(5.0, 7), (1200, 900)]), np.array((10, 20, 110, 220))
    assert (view.colours(points) == copy.colours(points)).all()
    assert (view.window(box).shrink((100, 200)) == upright[20:220, 10:110]).all()


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_on_its_side_gives_the_upright_poses_in_its_own_pixels(cameras, park, turns):
    expected, found = cameras(park), cameras(np.rot90(park, turns).copy(), 0.0, f"turned{90 * turns}")
    xy, (width, height) = expected.poses.xy, expected.size
    for _ in range(turns):
        xy, width, height = np.dstack((xy[..., 1], width - 1 - xy[..., 0])), height, width
    assert found.size == (width, height)
    assert np.median(np.abs(left_to_right(found.poses.xy) - left_to_right(xy))) < 1
    assert (found.heatmap.shape[0] > found.heatmap.shape[1]) == (height > width)
    boxes = np.array(track_table(found)[["x0", "y0", "x1", "y1"]][:, 0].tolist())
    boxes, middles = boxes[boxes[:, 0].argsort()], np.median(left_to_right(xy), 1)
    assert (boxes[:, :2] < middles).all()
    assert (boxes[:, 2:] > middles).all()


@pytest.mark.parametrize("stamp", [None, 1.0])
def test_zones_rule_people_out_and_spare_their_reading(cameras, park, stamp):
    everyone = cameras(park).poses
    on_the_right = everyone.xy[:, 0, 0] > 884
    assert sorted(on_the_right) == [False, True]
    for camera, kept in (("right", on_the_right), ("poster", ~on_the_right)):
        result = cameras(park, stamp, camera)
        assert np.median(np.abs(result.poses.xy - everyone.xy[kept])) < 3
        assert ((result.regions.boxes[:, 2] > 884) == (camera == "right")).all()
    assert not len(cameras(park, stamp, "blind").regions)
    (walker,) = cameras(np.rot90(park).copy(), stamp, "both").poses.xy
    assert np.median(np.abs(walker[:, 0] - everyone.xy[on_the_right][0, :, 1])) < 3


def test_the_heatmap_and_the_overlay_show_the_watched_part(cameras, park):
    result = cameras(park, camera="right")
    assert result.heatmap.shape[1] / result.heatmap.shape[0] == pytest.approx(1768 / 994, rel=0.1)
    assert np.unravel_index(result.heatmap.argmax(), result.heatmap.shape)[1] / result.heatmap.shape[
        1
    ] == pytest.approx(0.69, abs=0.05)
    overlay = draw_overlay(HostFrame(park), result)
    assert overlay[:, :800].mean() < 0.5 * park[:, :800].mean()
    assert (overlay[:, 1500:] == park[:, 1500:]).all()


def test_zones_change_at_run_time_and_someone_before_an_ignored_poster_stays(person):
    pipeline = PosePipeline()
    for ignored, people in (("0,0 1,0 1,0.45 0,0.45", 1), ("0,0 1,0 1,1 0,1", 0), ("", 1)):
        pipeline.change(ignore=[ignored])
        assert len(pipeline(person).poses) == people


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rotate": 45}, "one of 0, 90, 180, 270"),
        ({"watch": LEFT}, "must be a list"),
        ({"watch": ["0,0 1,1"]}, "three or more corners"),
        ({"ignore": ["0,0 640,0 640,480"]}, "from 0 to 1"),
        ({"ignore": ["0,0 1,0 nan,1"]}, "from 0 to 1"),
        ({"front.watch": ["left"]}, "must hold polygons"),
        ({"front.preset": "fast"}, "may have its own rotate, watch, ignore"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        PosePipeline(**settings)


def test_an_ordinary_picture_is_left_alone_and_a_dark_one_still_shows_its_people(cameras, park):
    assert needed_gain(park) == 1
    dark = park // 10
    dark[:12, :12] = 255  # a lamp
    assert np.median(np.abs(np.sort(cameras(dark).poses.xy, 0) - np.sort(cameras(park).poses.xy, 0))) < 4


def test_the_gain_of_a_deep_frame_has_no_step_and_ignores_saturated_pixels(park):
    grey = park[::4, ::4, 1] / 255
    gains = np.array([needed_gain((grey * top).astype(np.uint16)) for top in np.geomspace(200, 65535, 300)])
    assert np.abs(np.log(gains[1:] / gains[:-1])).max() < 0.06
    pixels = (grey * 2047).astype(np.uint16)
    for value in (2048, 4095, 65535):
        spoilt = pixels.copy()
        spoilt[:12, :12] = value
        assert needed_gain(spoilt) == pytest.approx(needed_gain(pixels), rel=0.03)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_messages_and_files_show_the_same_people(cameras, park, tmp_path, bits):
    pixels, expected = park.astype(np.uint16) << bits - 8, left_to_right(cameras(park).poses.xy)
    pixels[0, 0] = 65535
    layout = {"width": 1768, "height": 994, "step": 6 * 1768, "is_bigendian": 0}
    frame = frame_from_message(SimpleNamespace(encoding="bgr16", data=pixels.tobytes(), **layout))
    assert np.median(np.abs(left_to_right(cameras(frame).poses.xy) - expected)) < 1
    assert (
        np.abs(np.asarray(DeviceFrame(frame, "cpu").shrink((884, 497))).astype(int) - frame.shrink((884, 497))).max()
        <= 2
    )
    for name in ("deep.png", "deep.tiff"):
        cv2.imwrite(str(tmp_path / name), pixels[:300, :300])
        assert np.abs(read_image(tmp_path / name).astype(int) - park[:300, :300]).mean() < 1


def test_in_video_the_gain_fades_unless_a_light_comes_on():
    exposure = Exposure()
    assert exposure(8, 0) == 8
    gains = [exposure(4, frame / 30) for frame in range(1, 150)]
    assert (gains[0], gains[-1]) == pytest.approx((7.8, 4), abs=0.05)
    assert exposure(0.9, 5) == 0.9
