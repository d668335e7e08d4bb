# MPPose paper, Table 5: channel attention without channel expansion.
channels: 32
expansion: 1
pooled_bins: false
