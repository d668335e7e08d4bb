# Lightweight OpenPose on one region for each cluster of people, at its most accurate.
/**:
  ros__parameters:
    estimator: openpose
    regions: multi
    preset: accurate
