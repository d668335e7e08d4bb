"""Training of MPPose and the scout. Inference never imports this."""
