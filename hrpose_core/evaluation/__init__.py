"""Accuracy and time on labelled sets."""
