# MPPose paper, Table 6: blocks on 3 branches, with less expansion to keep the cost alike.
channels: 32
worked_branches: 3
expansion: 2
pooled_bins: false
