"""Helpers that several test files share."""

import json
from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from hrpose_core import Poses
from hrpose_core.anatomy.similarity import joint_similarity
from hrpose_core.anatomy.skeleton import LIMBS
from hrpose_core.sources.videos import writing_video

ROOT = Path(__file__).resolve().parents[1]
CLIP = ROOT / "demo/park.mp4"
WALKER = np.array([1100, 510, 1330, 935])
"""A generous box around the person who walks through the `park` frame."""

_LEFT_SIDE = [(2, 5), (5, 7), (11, 19), (16, 35), (19, 48), (7, 51), (8, 73), (9, 95)]
STANDING = np.array([(0, 8), *((side * x, y) for x, y in _LEFT_SIDE for side in (1, -1))]) / 100
"""COCO's joints of someone 1 tall who faces the camera, from the top of their head."""


def standing(*people):
    """Poses for (x, y, height) or (x, y, height, score)."""
    joints = [np.c_[STANDING * person[2] + person[:2], np.full(17, 0.9)] for person in people]
    return Poses(np.reshape(joints, (-1, 17, 3)), np.array([(*person, 0.9)[3] for person in people]))


def best_oks(photo, xy):
    """How well the best of the poses `xy` fits the photo's first person."""
    labelled = photo.joints[0, :, 2] > 0
    return joint_similarity(xy, photo.joints[0, :, :2], photo.areas[:1])[:, labelled].mean(1).max(initial=0)


def on_canvas(image, size, *corners, shade=128):
    canvas = np.full((size[1], size[0], 3), shade, np.uint8)
    for x, y in corners:
        canvas[y : y + image.shape[0], x : x + image.shape[1]] = image
    return canvas


def inside(box, outer):
    return bool((box[:2] >= outer[:2]).all() and (box[2:] <= outer[2:]).all())


def write_coco(folder, scenes):
    """A labelled set of 320 px photos of stick figures, with a white dot on each left wrist."""
    (folder / "images").mkdir(parents=True)
    images, annotations = [], []
    for number, people in enumerate(scenes):
        image = np.full((320, 320, 3), 40, np.uint8)
        for joints, box in zip(people.joints, people.boxes, strict=True):
            cv2.polylines(image, joints[LIMBS, :2].round().astype(np.int32), False, (30, 90, 30), 3)
            cv2.circle(image, (16 * joints[9, :2]).round().astype(int).tolist(), 64, (255,) * 3, -1, cv2.LINE_AA, 4)
            keypoints = np.c_[joints[:, :2], np.full(17, 2)].ravel().tolist()
            annotations.append({"image_id": number, "bbox": [*box[:2], *(box[2:] - box[:2])], "keypoints": keypoints})
        cv2.imwrite(str(folder / f"images/{number}.png"), image)
        images.append({"id": number, "file_name": f"{number}.png", "width": 320, "height": 320})
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return folder / "labels.json"


def write_video(path, images, rate=30):
    with writing_video(path, rate) as write:
        for image in images:
            write(image)
    return path


def damage(path):
    """Zeroes a fifth of the file, from its middle on."""
    with path.open("r+b") as file:
        file.write(bytes(file.seek(path.stat().st_size // 2) * 2 // 5))
    return path


TYPES = get_typestore(Stores.ROS2_JAZZY)


def bag_message(kind, index, **fields):
    stamp = TYPES.types["builtin_interfaces/msg/Time"](sec=100, nanosec=index * 200_000_000)
    return TYPES.types[f"sensor_msgs/msg/{kind}"](header=TYPES.types["std_msgs/msg/Header"](stamp, "lens"), **fields)


def bag_image(pixels, index, encoding="bgr8"):
    height, width = pixels.shape[:2]
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    layout = {"height": height, "width": width, "step": len(data) // height, "is_bigendian": 0}
    return bag_message("Image", index, encoding=encoding, data=data, **layout)


def bag_calibration(size, focal, centre=None, d=(), model="plumb_bob", roi=(0, 0, 0, 0), binning=0, p=None):
    x, y = np.subtract(size, 1) / 2 if centre is None else centre
    k = np.array([focal, 0, x, 0, focal, y, 0, 0, 1.0])
    fields = {
        "width": size[0],
        "height": size[1],
        "binning_x": binning,
        "binning_y": binning,
        "distortion_model": model,
    }
    fields |= {"d": np.array(d, float), "k": k, "r": np.eye(3).ravel()}
    fields["p"] = np.insert(k, [3, 6, 9], 0) if p is None else np.array(p, float)
    window = TYPES.types["sensor_msgs/msg/RegionOfInterest"](roi[0], roi[1], roi[3], roi[2], False)
    return bag_message("CameraInfo", 0, roi=window, **fields)


def write_bag(path, topics, storage=StoragePlugin.MCAP, compression=None):
    writer = Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for topic, messages in topics.items():
            connection = writer.add_connection(topic, messages[0].__msgtype__, typestore=TYPES)
            for message in messages:
                stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
                writer.write(connection, stamp, TYPES.serialize_cdr(message, message.__msgtype__))
    return path
