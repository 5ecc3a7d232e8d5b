"""Finds faces in one picture, and follows them into the next."""

from facesift.worker.faces.finder import O_THRESHOLD, SURE, Face, Finder, overlaps
from facesift.worker.faces.picture import Picture

__all__ = ["O_THRESHOLD", "SURE", "Face", "Finder", "Picture", "overlaps"]
