"""Finds faces in one picture, and follows them into the next."""

from facesift.worker.faces.finder import Face, Finder, overlaps
from facesift.worker.faces.picture import Picture

__all__ = ["Face", "Finder", "Picture", "overlaps"]
