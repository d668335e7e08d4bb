# A desktop NVIDIA GPU, through torch. Start-up stops if torch finds no CUDA device.
/**:
  ros__parameters:
    device: cuda
    preset: accurate
    reads_per_frame: 32
