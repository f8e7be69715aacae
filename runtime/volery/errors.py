"""The errors that users see."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the mend. Exit status 2."""


class CheckError(RuntimeError):
    """Good input that failed a check, or a run that could not finish. Exit status 1."""
