# MPPose paper, Table 5: neither channel expansion nor channel attention.
channels: 32
expansion: 1
attention: false
pooled_bins: false
