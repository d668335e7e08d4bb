from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from hrpose_ros.messages import image_message


def stamped(pixels, second):
    return image_message(pixels, Header(stamp=Time(sec=second, nanosec=7), frame_id="lens"))
