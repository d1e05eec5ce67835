"""The ways in which a driver declines to plan or to write."""


class Refused(ValueError):
    """The fix is not allowed, or makes no sense."""


class Stale(Refused):
    """The fix was made for content that is no longer there."""


class Untouched(OSError):
    """A write failed, and the resource is exactly as it was."""


class WriteConflict(Untouched):
    """Somebody else changed the resource first."""

    @classmethod
    def at(cls, path: str) -> "WriteConflict":
        return cls(f"{path} has changed since this fix was made")
