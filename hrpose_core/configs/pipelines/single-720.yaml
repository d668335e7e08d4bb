# The active-perception paper's Setup 3: one region, read 720 px high.
/**:
  ros__parameters:
    estimator: openpose
    regions: single
    glance_size: 360
    read_size: 720
