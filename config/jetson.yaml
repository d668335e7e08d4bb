# A Jetson, through JetPack's torch. Small debug images spare its processor.
/**:
  ros__parameters:
    device: cuda
    preset: balanced
    debug_size: 640
