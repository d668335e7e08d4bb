"""The ROS 2 node and the command line of hrpose."""
