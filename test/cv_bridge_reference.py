"""Run by the system's Python, which has Debian's cv_bridge: converts each array of one .npz file into another."""

import sys

import numpy as np
from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import Image

converted = {}
for encoding, pixels in np.load(sys.argv[1]).items():
    height, width = pixels.shape[:2]
    image = Image(height=height, width=width, encoding=encoding, step=pixels[0].nbytes, data=pixels.tobytes())
    try:
        converted[encoding] = CvBridge().imgmsg_to_cv2(image, "bgr8")
    except CvBridgeError:
        continue
np.savez(sys.argv[2], **converted)
