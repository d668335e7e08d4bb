"""Detectors and one-stage models, as graphs that find one bright rectangle and report it in each published layout."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from hrpose_core import PosePipeline, Regions, SettingsError, WeightsError
from hrpose_core.engines import open_engine
from hrpose_core.engines.onnxruntime_engine import OnnxRuntimeEngine
from hrpose_core.engines.onnxruntime_session import CUDA, Session
from hrpose_core.estimators.detector import open_detector
from hrpose_core.imaging import geometry
from hrpose_core.imaging.device_frame import DeviceFrame
from hrpose_core.imaging.frame import HostFrame
from hrpose_core.onnx_models.detections import detection_layout
from hrpose_core.onnx_models.model_file import ModelFile
from hrpose_core.onnx_models.normalisations import IMAGENET
from hrpose_core.settings import Settings

from onnx_support import export, sdk_archive
from support import STANDING, WALKER, inside

SIZE, CELLS = (256, 192), 32 * 24 + 16 * 12 + 8 * 6
RED = (0, 0, 200)
UNIT_RGB, RAW_BGR, IMAGENET_BGR = (0, 200 / 255), (2, 200.0), (2, (200 - 123.675) / 58.395)
"""The channel in which a model meets that red, and the value."""


def find(image, red):
    """The box [1, 4] around the red pixels, and a score [1, 1] of 0.81 that is 0 if the image was fed wrongly."""
    channel, value = red
    mask = ((image[:, channel] - value).abs() < 0.1 * value).float()
    edges = []
    for profile in (mask.amax(1), mask.amax(2)):
        places = torch.arange(profile.shape[1]).float()
        edges.append(((places + 1e4 * (1 - profile)).amin(1), ((places + 1) * profile).amax(1)))
    (x0, x1), (y0, y1) = edges
    found = mask.amax((1, 2))[:, None]
    return torch.stack((x0, y0, x1, y1), 1) * found + (1 - found), 0.81 * found


def centred(box):
    return torch.cat(((box[:, :2] + box[:, 2:]) / 2, box[:, 2:] - box[:, :2]), 1)


def joints(box):
    """A standing figure as tall as the box, [1, 17, 3]."""
    top = torch.stack(((box[:, 0] + box[:, 2]) / 2, box[:, 1]), 1)
    xy = top[:, None] + torch.tensor(STANDING).float() * (box[:, 3] - box[:, 1])[:, None, None]
    return torch.cat((xy, torch.full((1, 17, 1), 0.9)), 2)


def among(count, *columns, at=0):
    """`count` rows of zeros, but for one."""
    return torch.cat(columns, 1)[:, None] * (torch.arange(count) == at).float()[:, None]


def yolo(image):
    box, score = find(image, UNIT_RGB)
    dog = among(CELLS, centred(box) / 2, 0 * score, score, at=1)
    return (among(CELLS, centred(box), score, 0 * score) + dog).transpose(1, 2)


def yolo_end_to_end(image):
    box, score = find(image, UNIT_RGB)
    return among(300, box, score, 0 * score) + among(300, box / 2, score, 0 * score + 16, at=1)


def yolov5(image):
    box, score = find(image, UNIT_RGB)
    return among(3 * CELLS, centred(box), score.sqrt(), score.sqrt())


def yolox(image):
    box, score = find(image, RAW_BGR)
    cell, stride = torch.tensor((3.0, 2.0)), 16
    offsets = centred(box)[:, :2] / stride - cell, (centred(box)[:, 2:].clamp(min=1) / stride).log()
    return among(CELLS, *offsets, score.sqrt(), score.sqrt(), at=32 * 24 + 2 * 16 + 3)


def yolox_decoded(image):
    box, score = find(image, RAW_BGR)
    middles = torch.tensor((SIZE[0] / 2, 0, 0, 0, 0, 0)) * (torch.arange(CELLS) > 0)[:, None]
    return among(CELLS, centred(box), score.sqrt(), score.sqrt()) + middles


def through_convolution(image):
    return nn.functional.conv2d(image, torch.eye(3)[..., None, None])


def rtmdet_with_nms(image):
    box, score = find(through_convolution(image), IMAGENET_BGR)
    rows = torch.cat((torch.cat((box / 2, score), 1), torch.cat((box, score), 1)))
    kept = (rows[:, 4] > 0).nonzero()[:, 0]  # as after NMS, the count is known only when it has run
    return rows[kept][None], torch.tensor((2, 0))[kept][None]


def yolox_without_nms(image):
    rearranged = image.reshape(1, 3, -1, 2).transpose(2, 3).transpose(2, 3).reshape(1, 3, SIZE[1], SIZE[0])
    box, score = find(through_convolution(rearranged), RAW_BGR)
    return among(CELLS, box), among(CELLS, score, 0 * score)


def rtmdet_by_stride(image):
    box, score = find(through_convolution(image), IMAGENET_BGR)
    levels = []
    for stride in (8, 16, 32):
        height, width = SIZE[1] // stride, SIZE[0] // stride
        reach = (box - stride * torch.tensor((3, 2, 3, 2))) * torch.tensor((-1, -1, 1, 1))
        logit = score.sign() * (20 + math.log(0.81 / 0.19) if stride == 16 else 0.0)
        rows = among(height * width, logit, reach, at=2 * width + 3) - torch.tensor((20, 0, 0, 0, 0))
        levels.append(rows.reshape(1, height, width, 5))
    return tuple(levels)


def yolo_pose(image):
    box, score = find(image, UNIT_RGB)
    return among(CELLS, centred(box), score, joints(box).flatten(1)).transpose(1, 2)


def yolo_pose_end_to_end(image):
    box, score = find(image, UNIT_RGB)
    return among(300, box, score, 0 * score, joints(box).flatten(1))


def rtmo(image):
    box, score = find(image, RAW_BGR)
    return among(3, box, score), among(3, joints(box).flatten(1)).reshape(1, 3, 17, 3)


def model(folder, forward):
    outputs = forward(torch.zeros(1, 3, SIZE[1], SIZE[0]))
    names = [f"output{number}" for number in range(len(outputs) if isinstance(outputs, tuple) else 1)]
    return export(folder / f"{forward.__name__}.onnx", forward, SIZE, names, free_axes=())


def scene(size, box):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = RED
    return image


def settings(**given):
    return Settings.create({"precision": "float32", **given})


DETECTORS = [yolo, yolo_end_to_end, yolov5, yolox, yolox_decoded, rtmdet_with_nms, yolox_without_nms, rtmdet_by_stride]


@pytest.mark.parametrize("forward", [*DETECTORS, yolo_pose, rtmo])
def test_each_detector_is_fed_as_it_wants_and_gives_the_person_alone(tmp_path, forward):
    chosen, box = settings(detector=model(tmp_path, forward)), (100, 30, 150, 170)
    detector = open_detector(chosen)
    glance = detector(HostFrame(scene(SIZE, box)), chosen)
    assert glance.regions.boxes.tolist() == [pytest.approx(box, abs=0.01)]
    assert glance.regions.scores == pytest.approx([0.81])
    height, width = glance.heatmap.shape
    assert glance.heatmap[height * 100 // SIZE[1], width * 125 // SIZE[0]] == pytest.approx(0.81)
    assert glance.heatmap[0, 0] == 0
    assert not len(detector(HostFrame(scene(SIZE, (0, 0, 0, 0))), chosen).regions)


def test_a_detectors_zip_says_how_to_feed_it(tmp_path):
    def unscaled(image):
        box, score = find(through_convolution(image), RAW_BGR)
        return among(5, box, score), torch.zeros(1, 5, dtype=torch.int64)

    path, frame = model(tmp_path, unscaled), HostFrame(scene(SIZE, (100, 30, 150, 170)))
    normalise = {"type": "Normalize", "mean": [0, 0, 0], "std": [1, 1, 1], "to_rgb": False}
    for detector, count in ((path, 0), (sdk_archive(tmp_path / "model.zip", path, [normalise]), 1)):
        assert len(open_detector(settings(detector=detector))(frame, settings()).regions) == count


def test_a_fixed_input_finds_a_small_person_anywhere_once_and_to_a_tiles_precision(tmp_path):
    chosen = settings(detector=model(tmp_path, yolo), glance_size=360)
    detector = open_detector(chosen)
    for x, y in np.random.default_rng(0).integers(0, (1890, 1000), (25, 2)):
        box = (x, y, x + 30, y + 80)
        assert detector(HostFrame(scene((1920, 1080), box)), chosen).regions.boxes.tolist() == [
            pytest.approx(box, abs=7)
        ]


@pytest.mark.parametrize("forward", [yolo_pose, yolo_pose_end_to_end, rtmo])
def test_a_one_stage_models_joints_land_on_the_frames_pixels(tmp_path, forward):
    given = {"weights": model(tmp_path, forward), "detector": model(tmp_path, yolo), "precision": "float32"}
    pipeline, image = PosePipeline(**given), scene((1920, 1080), (1500, 600, 1600, 840))
    poses = pipeline(image).poses
    assert poses.scores == pytest.approx([0.9])
    np.testing.assert_allclose(poses.xy[0], STANDING * 240 + (1549.5, 599.5), atol=2)

    # Beside an empty region, which takes the canvas's corner; and with the crops made by torch.
    regions = Regions(np.array([(0, 0, 400, 800), (1450, 560, 1650, 880.0)]), np.ones(2), [(96, 192), (100, 160)])
    frame = DeviceFrame(HostFrame(image), "cpu")
    file = ModelFile(given["weights"])
    graph = file.graph(detection_layout(file).normalisation)
    pipeline.estimator._engine = OnnxRuntimeEngine(graph, pipeline.settings, SIZE, "CPUExecutionProvider")
    np.testing.assert_allclose(pipeline.estimator.read(frame, regions).xy, poses.xy, atol=3)


def test_settings_that_the_kind_of_model_does_not_use_are_refused(tmp_path, tinypose):
    one_stage = PosePipeline(weights=model(tmp_path, yolo_pose), preset="accurate")
    with pytest.raises(SettingsError, match="a one-stage model does not use heatmap_origin"):
        PosePipeline(weights=model(tmp_path, yolo_pose), heatmap_origin="corner")
    one_stage.change(person_size=100)
    with pytest.raises(SettingsError, match="a top-down model does not use person_size"):
        PosePipeline(weights=tinypose).change(person_size=100)


def test_a_model_in_the_wrong_place_gets_one_line_with_what_it_gives_and_what_is_taken(tmp_path):
    with pytest.raises(
        WeightsError,
        match=r"gives \[300, 6\] after its first axis.*; a pose model gives .*goes in the setting detector$",
    ):
        PosePipeline(weights=model(tmp_path, yolo_end_to_end))
    classifier = export(tmp_path / "classes.onnx", lambda image: image.mean((2, 3)), SIZE, ["classes"])
    with pytest.raises(WeightsError, match=r"gives \[3\] after its first axis.*; a detector gives YOLO's"):
        PosePipeline(detector=classifier)


@pytest.mark.parametrize("free_axes", [(), (0,)])
def test_all_of_the_gpu_engine_but_the_gpu_gives_openvinos_answers(tmp_path, free_axes):
    path = export(tmp_path / "m.onnx", lambda image: image[:, :, ::8, ::8] * 2, (32, 16), ["out"], free_axes=free_axes)
    graph, images = (
        ModelFile(path).graph(IMAGENET),
        np.random.default_rng(0).integers(0, 256, (23, 16, 32, 3), np.uint8),
    )
    engine = OnnxRuntimeEngine(graph, settings(), (32, 16), "CPUExecutionProvider")
    for count in (1, 3, 23):
        expected = open_engine(graph, settings(), (32, 16))(list(images[:count]))
        np.testing.assert_allclose(engine(list(torch.from_numpy(images[:count]))), expected, atol=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_leaves_the_work_to_the_cpu_is_refused(tmp_path):
    path = model(tmp_path, yolo)
    with pytest.raises(SettingsError, match="install onnxruntime-gpu"):
        OnnxRuntimeEngine(ModelFile(path).graph(IMAGENET), settings(), SIZE)
    with pytest.raises(SettingsError, match="ran none of the model"):
        Session((tmp_path / "yolo.onnx").read_bytes(), [(CUDA, {})], torch.zeros(1, 3, SIZE[1], SIZE[0]))


@pytest.mark.parametrize("names", [{"weights": "yolo11n-pose"}, {"weights": "tinypose", "detector": "rtmdet-nano"}])
def test_published_models_need_no_setting_but_their_paths(data, park, names):
    pipeline = PosePipeline(**{setting: data / f"models/peers/{name}.onnx" for setting, name in names.items()})
    for stamp in (0, 0.03):
        result = pipeline(park, stamp)
        (joints,) = [
            each for each, box in zip(result.poses.joints, result.poses.boxes, strict=True) if inside(box, WALKER)
        ]
        assert joints[0, 1] + 100 < joints[11, 1] < joints[15, 1] - 100
        assert geometry.areas(result.regions.boxes).sum() < 0.3 * park[..., 0].size
    assert result.milliseconds["glance"] == 0
