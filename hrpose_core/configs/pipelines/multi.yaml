# Lightweight OpenPose on one region for each cluster of people.
/**:
  ros__parameters:
    estimator: openpose
    regions: multi
