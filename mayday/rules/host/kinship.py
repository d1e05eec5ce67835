"""Whether a process is the service's own. A name or an id alone never shows that."""

from collections.abc import Collection, Sequence

from mayday.rules.host.rights import User
from mayday.rules.value import Value

IN_USE = r"already in use|in use\b|EADDRINUSE|(?:could not|cannot|can't|failed to|unable to) (?:bind|listen)"
PORT_FORWARDERS = ("docker-proxy", "rootlesskit", "rootlessport", "conmon", "slirp4netns", "pasta")


class Member(Value):
    pid: int
    born: str  # tells it from a later process with the same id
    parent: int
    session: int
    name: str
    user: User
    program: str
    folder: str
    command: str  # a digest, because a command line may hold a secret

    @property
    def identity(self) -> tuple[int, str]:
        return self.pid, self.born

    def is_like(self, other: "Member") -> bool:
        """It runs the same program, as the same user, from the same folder, which Mayday could see."""
        return bool(self.program and self.folder) and (
            (self.program, self.folder, self.user.id) == (other.program, other.folder, other.user.id)
        )


def is_own(process: Member, healthy: Sequence[Member]) -> bool:
    """It was one of the healthy service's processes, or it is like one and has its command or a session of theirs.

    A session that a shell or a supervisor leads holds the neighbours too, so it does not count.
    """
    in_own_session = any(each.pid == each.session == process.session for each in healthy)
    return any(
        process.identity == each.identity
        or (process.is_like(each) and (in_own_session or process.command == each.command))
        for each in healthy
    )


def dead_leader(holders: Sequence[Member], healthy: Sequence[Member], alive: Collection[tuple[int, str]]) -> int | None:
    """The id of the healthy service's main process, if that is dead and all these holders were started by it."""
    pids = {each.pid for each in healthy}
    for leader in (each for each in healthy if each.parent not in pids and each.identity not in alive):
        family = [leader]
        for member in family:
            family += [each for each in healthy if each.parent == member.pid and each not in family]
        known = {each.identity for each in family}
        homes = {(each.folder, each.user.id) for each in family if each.folder}
        # A worker that began after the last look is known by the session that its main process led. So is another
        # program that it ran, and that inherited its socket.
        if all(
            each.identity in known or (each.session == leader.pid and (each.folder, each.user.id) in homes)
            for each in holders
        ):
            return leader.pid
    return None
