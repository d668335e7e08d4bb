# The scout and MPPose, with the bundled weights.
/**:
  ros__parameters:
    estimator: mppose
