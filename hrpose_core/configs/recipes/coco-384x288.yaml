# MPPose paper, Table 2.
channels: 32
height: 384
width: 288
pooled_bins: false
