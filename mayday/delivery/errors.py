"""Why a fix cannot be delivered."""


class Undeliverable(Exception):
    """Trying again cannot help."""


class NotYet(Exception):
    """It may work later: the remote is away, or a person has yet to correct a setting or a token."""
