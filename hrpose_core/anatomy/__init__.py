"""Joints and limbs, and measures of poses."""
