"""How ROS names a camera's topics and message types."""

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"


def compressed_twin(image_topic: str) -> str:
    return image_topic.removesuffix("/compressed") + "/compressed"


def camera_info_beside(image_topic: str) -> str:
    namespace, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{namespace}{slash}camera_info"
