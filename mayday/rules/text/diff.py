"""Line diffs, split into the parts that a person would call separate edits."""

import bisect
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz.distance import Indel

Lines = Sequence[bytes]
SIMILAR = 0.6
LARGEST_GAP = 250_000  # pairs of lines; past this, a stretch with no anchor is one hunk
LARGEST_PAIRING = 10_000
MOST_REPEATS = 1000  # pairs of equal lines; past this, difflib can take cubic time
_CLOSER = re.compile(rb"\s*+([)\]}]+[;,]?|</[^>]*>|end\w*|fi|done|esac)?\s*$", re.IGNORECASE)


class Hunk(NamedTuple):
    """a[start:end] becomes b[source_start:source_end]."""

    start: int
    end: int
    source_start: int
    source_end: int


def split_lines(data: bytes) -> list[bytes]:
    """Splits at line feeds only, which is how compilers and `git` count lines."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def hunks(a: Lines, b: Lines) -> list[Hunk]:
    """Returns one hunk for each whole stretch that differs."""
    return list(_between(a, b, Hunk(0, len(a), 0, len(b))))


def _between(a: Lines, b: Lines, gap: Hunk, depth: int = 0) -> Iterator[Hunk]:
    i, end, j, source_end = gap
    while i < end and j < source_end and a[i] == b[j]:
        i, j = i + 1, j + 1
    while i < end and j < source_end and a[end - 1] == b[source_end - 1]:
        end, source_end = end - 1, source_end - 1
    if i == end and j == source_end:
        return
    if depth < 20 and (anchors := _anchors(a[i:end], b[j:source_end])):
        at, source_at = i, j
        for x, y in anchors:
            yield from _between(a, b, Hunk(at, i + x, source_at, j + y), depth + 1)
            at, source_at = i + x + 1, j + y + 1
        yield from _between(a, b, Hunk(at, end, source_at, source_end), depth + 1)
    elif (end - i) * (source_end - j) > LARGEST_GAP:
        yield Hunk(i, end, j, source_end)
    else:
        at, source_at = i, j
        for x, y, size in _equal_runs(a[i:end], b[j:source_end]):
            if i + x > at or j + y > source_at:
                yield Hunk(at, i + x, source_at, j + y)
            at, source_at = i + x + size, j + y + size


def _equal_runs(a: Lines, b: Lines) -> list[tuple[int, int, int]]:
    """Where each run of equal lines starts on each side, and its length. The last is empty, and marks the ends."""
    in_b = Counter(b)
    if sum(in_b[line] for line in a) <= MOST_REPEATS:
        return [(run.a, run.b, run.size) for run in SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()]
    numbers = {line: number for number, line in enumerate([*a, *b])}
    found = Indel.opcodes([numbers[line] for line in a], [numbers[line] for line in b])
    return [(run.a, run.b, run.size) for run in found.as_matching_blocks()]


def _anchors(a: Lines, b: Lines) -> list[tuple[int, int]]:
    """Returns the longest ordered run of lines that occur once on each side.

    This is patience diff. On its own, difflib takes quadratic time.
    """
    in_a, in_b = Counter(a), Counter(b)
    places = {line: y for y, line in enumerate(b) if in_b[line] == 1 and in_a[line] == 1 and not _CLOSER.match(line)}
    pairs = [(x, places[line]) for x, line in enumerate(a) if line in places]
    tops: list[int] = []
    earlier: list[int] = []
    for index, (_, y) in enumerate(pairs):
        pile = bisect.bisect(tops, y, key=lambda top: pairs[top][1])
        earlier.append(tops[pile - 1] if pile else -1)
        tops[pile : pile + 1] = [index]
    run, index = [], tops[-1] if tops else -1
    while index >= 0:
        run.append(pairs[index])
        index = earlier[index]
    return run[::-1]


def edits(now: Lines, healthy: Lines) -> list[Hunk]:
    """Each changed line, added line or added block is a hunk of its own. Lines that were lost together are one."""
    whole = hunks(now, healthy)
    if len(whole) == 1 and len(now) < len(healthy) and b"".join(healthy).startswith(b"".join(now)):
        return whole  # cut off, perhaps in the middle of a line
    # A change of line ends touches every line, and must not hide the edits that came with it.
    if len(now) > 1 and len(healthy) > 1 and now[0].endswith(b"\r\n") != healthy[0].endswith(b"\r\n"):
        whole = hunks(*([line.rstrip(b"\r\n") for line in side] for side in (now, healthy)))
    found: list[Hunk] = []
    for index, hunk in enumerate(whole):
        lowest = whole[index - 1].end if index else 0
        highest = whole[index + 1].start if index + 1 < len(whole) else len(now)
        for piece in _paired(now, healthy, _slid(now, hunk, lowest + bool(index), highest - 1)):
            if found and _one_loss(now, found[-1], piece):
                found[-1] = Hunk(found[-1].start, piece.end, found[-1].source_start, piece.source_end)
            elif piece.source_start == piece.source_end:
                at = piece.source_start
                found += [Hunk(start, end, at, at) for start, end in blocks(now, piece.start, piece.end)]
            else:
                found.append(piece)
    return found


def is_move(now: Lines, healthy: Lines, first: Hunk, second: Hunk) -> bool:
    """Whether one hunk lost the very lines that the other added, however they are indented."""
    lost, added = (first, second) if first.start == first.end else (second, first)
    if lost.start != lost.end or added.source_start != added.source_end:
        return False
    words = b" ".join(healthy[lost.source_start : lost.source_end]).split()
    return bool(words) and words == b" ".join(now[added.start : added.end]).split()


def _one_loss(now: Lines, first: Hunk, second: Hunk) -> bool:
    """Returns whether both hunks are lost lines, with only blank lines or closing brackets between them."""
    between = now[first.end : second.start]
    return first.start == first.end and second.start == second.end and all(map(_CLOSER.match, between))


def _slid(now: Lines, hunk: Hunk, lowest: int, highest: int) -> Hunk:
    """Added lines can often be cut out at several places. Picks the one that starts where a block starts."""
    if hunk.source_start != hunk.source_end:
        return hunk
    start, end = hunk.start, hunk.end
    shifts = deque([0])
    while start + shifts[0] > lowest and now[start + shifts[0] - 1] == now[end + shifts[0] - 1]:
        shifts.appendleft(shifts[0] - 1)
    while end + shifts[-1] <= highest and now[start + shifts[-1]] == now[end + shifts[-1]]:
        shifts.append(shifts[-1] + 1)
    best = min(shifts, key=lambda by: (bool(_CLOSER.match(now[start + by])), _indent(now[start + by]), abs(by)))
    return Hunk(*(edge + best for edge in hunk))


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))


def blocks(lines: Lines, start: int, end: int) -> list[tuple[int, int]]:
    """Splits a run of lines into statements: a line, with the deeper lines, closers and blank lines after it."""
    found: list[tuple[int, int]] = []
    in_section = False
    for at in range(start, end):
        heading = bool(re.match(rb"\[.*\]\s*$", lines[at]))
        inside = found and (in_section or _CLOSER.match(lines[at]) or _indent(lines[at]) > _indent(lines[found[-1][0]]))
        if inside and not heading:
            found[-1] = (found[-1][0], at + 1)
        else:
            found.append((at, at + 1))
        in_section |= heading
    return found


def inner_blocks(lines: Lines, start: int, end: int) -> list[tuple[int, int]]:
    """Returns the statements inside one block."""
    while end > start + 1 and _CLOSER.match(lines[end - 1]) and _indent(lines[end - 1]) <= _indent(lines[start]):
        end -= 1
    return blocks(lines, start + 1, end)


def _key(line: bytes) -> bytes:
    return found[1] if (found := re.match(rb"\W*([\w.-]*)", line)) else b""


def _identity(line: bytes) -> bytes:
    """The same for two lines exactly when their likeness is 1 or more."""
    return _key(text := line.strip()[:200]) or text


def likeness(one: bytes, other: bytes) -> float:
    """Scores how alike two lines are. Two lines that set the same key score 1 or more."""
    one, other = one.strip()[:200], other.strip()[:200]
    same_key = _key(one) and _key(one) == _key(other)
    return SequenceMatcher(None, one, other, autojunk=False).ratio() + bool(same_key)


def _paired(a: Lines, b: Lines, hunk: Hunk) -> Iterator[Hunk]:
    """Pairs each line with its earlier version, likeliest pair first. The lines between two pairs stay together."""
    start, end, source_start, source_end = hunk
    if start == end and source_start == source_end:
        return
    size = (end - start) * (source_end - source_start)
    if size > LARGEST_PAIRING and end - start == source_end - source_start:
        yield from (Hunk(x, x + 1, y, y + 1) for x, y in zip(range(start, end), range(*hunk[2:]), strict=True))
        return
    pairs = range(size if size <= LARGEST_PAIRING else 0)
    places = [(start + n % (end - start), source_start + n // (end - start)) for n in pairs]
    by_text = {pair: likeness(*pair) for pair in {(a[x], b[y]) for x, y in places}}
    scores = {(x, y): by_text[a[x], b[y]] for x, y in places}
    yield from _split_at_pairs(
        a, b, hunk, sorted((p for p in places if scores[p] >= SIMILAR), key=lambda p: -scores[p])
    )


def _split_at_pairs(a: Lines, b: Lines, hunk: Hunk, ranked: list[tuple[int, int]]) -> Iterator[Hunk]:
    chosen: list[tuple[int, int]] = []
    for x, y in ranked:
        if all((x - other_x) * (y - other_y) > 0 for other_x, other_y in chosen):
            chosen.append((x, y))
    at, source_at = hunk.start, hunk.source_start
    for x, y in [*sorted(chosen), (hunk.end, hunk.source_end)]:
        if x > at or y > source_at:
            yield Hunk(at, x, source_at, y)
        if x < hunk.end and a[x] != b[y]:
            yield Hunk(x, x + 1, y, y + 1)
        at, source_at = x + 1, y + 1


def splice(lines: Lines, replacements: Sequence[tuple[int, int, Lines]]) -> list[bytes]:
    """Raises ValueError if two replacements overlap, or one lies outside the lines."""
    result: list[bytes] = []
    at = 0
    for start, end, new in sorted(replacements, key=lambda each: each[:2]):
        if not at <= start <= end <= len(lines):
            raise ValueError(f"lines {start + 1} to {end} overlap another part, or are not in the file")
        result += [*lines[at:start], *new]
        at = end
    result += lines[at:]
    newline = b"\r\n" if any(line.endswith(b"\r\n") for line in result[:2]) else b"\n"
    return [line if line.endswith(b"\n") else line + newline for line in result[:-1]] + result[-1:]


def take_back(before: Lines, ours: Lines, theirs: Lines) -> list[bytes]:
    """Undoes our change (`before` to `ours`) in a file that somebody has edited since. Their edit wins any overlap."""
    their_edits = [piece for hunk in hunks(ours, theirs) for piece in _paired(ours, theirs, hunk)]
    kept = [(edit.start, edit.end, theirs[edit.source_start : edit.source_end]) for edit in their_edits]
    ends, taken = [last for _, last, _ in kept], {at for first, last, _ in kept for at in range(first, last)}
    undone: list[tuple[int, int, Lines]] = []
    for hunk in hunks(ours, before):
        for start, end, source_start, source_end in _paired(ours, before, hunk):
            lines = before[source_start:source_end]
            if start == end:
                # If they saved from a buffer that was opened before the trial, their version already has these lines
                # back.
                nearest = bisect.bisect_left(ends, start)
                beside = kept[nearest : nearest + 3]  # one that ends here, one that adds here, one that starts here
                near = [line for first, last, new in beside if first <= start <= last for line in new]
                if {*map(_identity, lines)}.isdisjoint(map(_identity, near)):
                    at = next((last for first, last, _ in beside if first < start < last), start)
                    undone.append((at, at, lines))
                continue
            free = [at for at in range(start, end) if at not in taken]
            undone += [(at, at + 1, lines if at == start and len(free) == end - start else []) for at in free]
    return splice(ours, kept + undone)


def enclosing(earlier: Lines, line: bytes) -> list[bytes]:
    """The lines that open the section and the blocks in which a line stands, outermost first."""
    found: list[bytes] = []
    depth = _indent(line)
    for other in reversed(earlier):
        if re.match(rb"\[.*\]\s*$", other):
            return [other, *found]
        if other.strip() and _indent(other) < depth:
            found, depth = [other, *found], _indent(other)
    return found
