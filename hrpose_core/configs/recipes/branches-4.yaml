# MPPose paper, Table 6: blocks on 4 branches, with less expansion to keep the cost alike.
channels: 32
worked_branches: 4
expansion: 2
pooled_bins: false
