"""Forgeries made from real faces, so that a detector can be trained without any."""
