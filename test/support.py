"""Helpers that several test files share."""

import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer

from hrpose_core import Poses
from hrpose_core.anatomy.similarity import keypoint_similarity
from hrpose_core.anatomy.skeleton import LIMBS
from hrpose_core.sinks.videos import writing_video
from hrpose_core.wire.cdr import TYPES, header_at, new_message
from hrpose_core.wire.topics import COMPRESSED_TYPE, FFMPEG_TYPE, FOXGLOVE_TYPE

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
    return keypoint_similarity(xy, photo.joints[0, :, :2], photo.areas[:1])[:, labelled].mean(1).max(initial=0)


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
    """Zeroes the packets of a fifth of the frames, from the middle on."""
    with av.open(str(path)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux()]
    with path.open("r+b") as file:
        for position, size in places[len(places) // 2 :][: len(places) // 5]:
            file.seek(position)
            file.write(bytes(size))
    return path


def bag_header(index, frame="lens"):
    """Five indices make a second."""
    return header_at(100 * 10**9 + round(index * 200_000_000), frame)


def bag_message(kind, index, frame="lens", **fields):
    return TYPES.types[f"sensor_msgs/msg/{kind}"](header=bag_header(index, frame), **fields)


def bag_image(pixels, index, encoding="bgr8", frame="lens"):
    height, width = pixels.shape[:2]
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    layout = {"height": height, "width": width, "step": len(data) // height, "is_bigendian": 0}
    return bag_message("Image", index, frame, encoding=encoding, data=data, **layout)


def bag_transform(index, parent, child, shift=(0, 0, 0), turn=None):
    """`turn` is one of scipy's rotations."""
    kinds = {name: TYPES.types[f"geometry_msgs/msg/{name}"] for name in ("Vector3", "Quaternion", "Transform")}
    quaternion = (0, 0, 0, 1) if turn is None else turn.as_quat()
    transform = kinds["Transform"](kinds["Vector3"](*shift), kinds["Quaternion"](*quaternion))
    stamped = TYPES.types["geometry_msgs/msg/TransformStamped"](bag_header(index, parent), child, transform)
    return TYPES.types["tf2_msgs/msg/TFMessage"]([stamped])


def video_packets(images, kind="foxglove", codec="libx264", options=None):
    """The images as the messages of a compressed video, in the order in which an encoder gives them."""
    encoder = av.CodecContext.create(codec, "w")
    (encoder.height, encoder.width), encoder.pix_fmt = images[0].shape[:2], "yuv420p"
    options = options or {"tune": "zerolatency", "x265-params": "log-level=0"}
    others = "x265-params" if codec == "libx264" else "sc_threshold"
    encoder.time_base, encoder.options = Fraction(1, 5), {key: options[key] for key in options.keys() - {others}}
    frames = [av.VideoFrame.from_ndarray(image, "bgr24") for image in images]
    for index, frame in enumerate(frames):
        frame.pts = index
    messages, name = [], {"libx264": "h264", "libx265": "h265"}[codec]
    for packet in (packet for frame in (*frames, None) for packet in encoder.encode(frame)):
        header, data = bag_header(packet.pts), np.frombuffer(bytes(packet), np.uint8)
        if kind == "foxglove":
            messages.append(new_message(FOXGLOVE_TYPE, timestamp=header.stamp, frame_id="lens", format=name, data=data))
        elif kind == "ffmpeg":
            messages.append(new_message(FFMPEG_TYPE, header=header, encoding=codec, pts=packet.pts, data=data))
        else:
            messages.append(new_message(COMPRESSED_TYPE, header=header, format=name, data=data))
    return messages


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


def write_bag(path, topics, storage=StoragePlugin.MCAP, compression=None, recorded=None):
    """`recorded(topic, index, stamp)` gives the time of recording, which is otherwise the stamp."""
    writer = Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for topic, messages in topics.items():
            connection = writer.add_connection(topic, messages[0].__msgtype__, typestore=TYPES)
            for index, message in enumerate(messages):
                data = message if isinstance(message, bytes) else TYPES.serialize_cdr(message, message.__msgtype__)
                stamp = _stamp_of(messages[index - 1] if isinstance(message, bytes) else message)
                writer.write(connection, recorded(topic, index, stamp) if recorded else stamp, data)
    return path


def _stamp_of(message):
    message = message.transforms[0] if hasattr(message, "transforms") else message
    stamp = message.timestamp if hasattr(message, "timestamp") else message.header.stamp
    return stamp.sec * 10**9 + stamp.nanosec


def read_bag(path, topic):
    with AnyReader([path]) as reader:
        return [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages(reader.topics[topic].connections)]
