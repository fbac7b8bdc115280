"""Recordings become findings. This is the only place where a verdict on a learner is made."""
