# The MPPose paper's training, section 4.2. Give it together with one of the architectures.
optimiser: adam
rate: 0.001
batch: 128
epochs: 210
schedule: steps
drops: [170, 200]
rotation: 30
scale: 0.25
shift: 0.16  # 40 px of 256
colour: 0
upside_down: 0
half_body: 0
occlusion: 0
cut: 0
bystander: 0
clutter: 0
poor_light: 0
empty: 0
holdout: 0
