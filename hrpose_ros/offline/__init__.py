"""A recording through the pipeline, without ROS: what the commands share."""
