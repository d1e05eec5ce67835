"""One version of a resource, and a snapshot of all of a service's resources."""

from typing import NamedTuple


class Entry(NamedTuple):
    """One resource at one moment. Journals and generations store it as a list, so new fields go last."""

    digest: str  # names the blob that holds its content
    mode: int = 0
    owner: tuple[int, int] = (0, 0)
    kind: str = "file"  # the driver's word for it; an `opaque` one has no blob, so it is watched but never restored
    extra: str | None = None  # a blob that is restored with it but never compared, such as a row's other columns


Snapshot = dict[str, Entry]


def same(one: Entry | None, other: Entry | None) -> bool:
    return one is other or (one is not None and other is not None and one[:4] == other[:4])


def differing(one: Snapshot, other: Snapshot) -> list[str]:
    if one == other:
        return []
    return sorted(path for path in one.keys() | other.keys() if not same(one.get(path), other.get(path)))
