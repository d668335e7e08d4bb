# The active-perception paper's Setup 1: one region, read 360 px high.
/**:
  ros__parameters:
    estimator: openpose
    regions: single
    glance_size: 360
    read_size: 360
