# The active-perception paper's baseline: the whole frame, resized to 368 px high.
/**:
  ros__parameters:
    estimator: openpose
    regions: none
    glance_size: 368
