# MPPose paper, Table 4.
channels: 32
height: 256
width: 256
skeleton: mpii
pooled_bins: false
