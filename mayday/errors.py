"""The error that a person can put right."""


class UsageError(Exception):
    """Bad input or a bad environment. The message names the cause; the command line prints it and exits 2."""
