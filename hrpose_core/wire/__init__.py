"""ROS messages, in and out, without ROS: the node and bags share all of it."""
