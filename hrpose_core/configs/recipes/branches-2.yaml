# MPPose paper, Table 6: blocks on 2 branches, with less expansion to keep the cost alike.
channels: 32
worked_branches: 2
expansion: 2
pooled_bins: false
