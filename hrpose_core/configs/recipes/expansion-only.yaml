# MPPose paper, Table 5: channel expansion without channel attention.
channels: 32
attention: false
pooled_bins: false
