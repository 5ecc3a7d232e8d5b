"""The three ways in which work fails. The caller's response follows from the class alone."""


class JobError(Exception):
    """This job can never succeed: it gets an `error` verdict and a dead letter."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class OutageError(Exception):
    """Something that every job needs is down: work pauses, and the job is tried again."""


class SetupError(Exception):
    """A setting or the installation is wrong. The message is one line that names the fix."""
