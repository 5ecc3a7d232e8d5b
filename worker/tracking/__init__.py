"""Turns sampled frames into tracks of faces, and tracks into people."""

from facesift.worker.tracking.scene import Scene
from facesift.worker.tracking.tracker import Sighting, Tracker

__all__ = ["Scene", "Sighting", "Tracker"]
