"""Edits that are too small to hide a failure: they correct one misspelled name, or only punctuation."""

import re
from collections.abc import Iterable, Sequence

from mayday.rules.approval.cover_ups import active, is_guard
from mayday.rules.text.spelling import distance, slips, standing_alone

MOST_LINES = 2
_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_MEANT = re.compile(r"on|off|no|yes|true|false|(?:en|dis)abled?|\.?\d[\d._]*(?:ms|s|min|m|h|d)?", re.IGNORECASE)
_CLOSER = re.compile(r"</[\w:.-]+>|\{%-?\s*end\w*\s*-?%\}|^\s*(?:end\w*|fi|done|esac)\b")
_PUNCTUATION = re.compile(r"""[()\[\]{}<>"'`\u2018-\u201f;,:=$%\s]""")


def respelling(removed: Sequence[str], added: Sequence[str]) -> tuple[str, str] | None:
    """Returns the one name that differs between two lines, if the difference looks like a misspelling."""
    if len(removed) != 1 or len(added) != 1 or _WORD.sub("a", removed[0]) != _WORD.sub("a", added[0]):
        return None
    pairs = {(a, b) for a, b in zip(_WORD.findall(removed[0]), _WORD.findall(added[0]), strict=True) if a != b}
    if len(pairs) != 1:
        return None
    wrong, right = pairs.pop()
    if _MEANT.fullmatch(wrong) or max(len(wrong), len(right)) > 255:  # `on` is no misspelling of `no`
        return None
    third = len(wrong) // 3
    return (wrong, right) if slips(wrong, right) is not None or distance(wrong, right, third) <= third else None


def only_punctuates(removed: Sequence[str], added: Sequence[str]) -> bool:
    """Returns whether only brackets, quotes, terminators, indentation or a block's end differ.

    Commenting a line out does not count.
    """

    def said(lines: Sequence[str]) -> list[list[str]]:
        whole = (" ".join(_CLOSER.sub(" ", line) for line in each) for each in (lines, active(lines)))
        return [_PUNCTUATION.sub(" ", text).split() for text in whole]

    return max(len(removed), len(added)) <= MOST_LINES and said(removed) == said(added)


def is_small_repair(removed: Sequence[str], added: Sequence[str], healthy_contents: Iterable[str]) -> bool:
    respelled = respelling(removed, added)
    if respelled is None:
        return only_punctuates(removed, added)
    wrong, right = respelled
    if not is_guard(wrong):
        return True
    # Misspelling REQUIRE_LOGIN would switch the login off, so the old name must be shown to be the wrong one.
    return is_guard(right) and not any(standing_alone(wrong).search(content) for content in healthy_contents)
