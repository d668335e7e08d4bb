# The active-perception paper's Setup 2: one region, read 540 px high.
/**:
  ros__parameters:
    estimator: openpose
    regions: single
    glance_size: 360
    read_size: 540
