"""The failure that `facesift-train` reports as one line rather than as a traceback."""


class TrainingError(Exception):
    """The data, recipe or checkpoint is wrong. The message names which, and the fix."""
