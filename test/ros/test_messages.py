import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from hrpose_core import Regions, Result
from hrpose_core.depth.lens import Lens
from hrpose_core.wire.cdr import serialise
from hrpose_core.wire.markers import markers_message
from hrpose_core.wire.result_topics import RESULT_TYPES, result_messages
from hrpose_ros import messages
from hrpose_ros.interfaces import message_class

from support import standing


def over_the_wire(result, topic, header=None):
    """What rclpy reads of the bytes that the node publishes."""
    serialised = dict(result_messages(result, header or Header()))[topic]
    return deserialize_message(serialised, message_class(RESULT_TYPES[topic]))


def result_of(poses):
    regions = Regions(poses.boxes.astype(np.float32), poses.scores)
    return Result((640, 480), poses, np.arange(len(poses)) + 5, np.zeros(len(poses)), regions, np.zeros((2, 2)), {})


@pytest.mark.parametrize("count", [0, 1, 3])
def test_numbers_survive_serialisation(count):
    result = result_of(standing(*[(100.25 + 150 * person, 50, 200) for person in range(count)]))
    points = messages.read_keypoints(over_the_wire(result, "keypoints"))
    regions = over_the_wire(result, "regions")

    assert points.shape == (count, 17)
    assert np.allclose(points["u"], result.poses.xy[..., 0])
    assert points["track_id"][:, 16].tolist() == [5, 6, 7][:count]
    assert not points["depth_source"].any()
    assert (regions.height, regions.width, [f.name for f in regions.fields]) == (
        count,
        1,
        ["x0", "y0", "x1", "y1", "score"],
    )


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("frame_id", [*("c" * length for length in range(9)), "caméra"])
def test_serialised_poses_read_back_whatever_the_padding(count, frame_id):
    result = result_of(standing(*[(100.25 + 150 * person, 50, 200) for person in range(count)]))
    header = Header(stamp=Time(sec=-7, nanosec=999_999_999), frame_id=frame_id)

    message = over_the_wire(result, "poses", header)

    assert message.header == header
    joints = [[pose.position.x, pose.position.y, pose.position.z] for pose in message.poses]
    assert joints == result.poses.joints.reshape(-1, 3).tolist()
    assert all((pose.orientation.z, pose.orientation.w) == (0, 1) for pose in message.poses)


def test_markers_project_back_onto_the_joints():
    result = result_of(standing((100, 50, 200), (400, 50, 200)))
    lens = Lens(np.array((500.0, 400)), np.array((300.0, 200)))
    markers = deserialize_message(serialise(markers_message(result, Header(), lens, 3.0)), MarkerArray).markers
    nose = next(marker for marker in markers if marker.ns == "skeletons").points[0]
    assert (500 * nose.x / nose.z + 300, 400 * nose.y / nose.z + 200, nose.z) == pytest.approx((100, 66, 3))
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers) == 6
