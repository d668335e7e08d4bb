# Lightweight OpenPose, with the weights that `hrpose download openpose` fetches.
/**:
  ros__parameters:
    estimator: openpose
