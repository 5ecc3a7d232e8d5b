"""Lets torchrun start the command as a module."""

from facesift.training.cli import app

app(prog_name="facesift-train")
