# MPPose paper, Tables 1 and 2.
channels: 32
height: 256
width: 192
pooled_bins: false
