"""Measures a model on labelled data."""
