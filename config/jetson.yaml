# A Jetson, through JetPack's torch. Small debug images spare its processor.
/**:
  ros__parameters:
    device: cuda
    preset: balanced
    reads_per_frame: 12
    debug_size: 640
