# The active-perception paper's Raw HR: the whole frame at its own resolution.
/**:
  ros__parameters:
    estimator: openpose
    regions: none
    glance_size: 0
