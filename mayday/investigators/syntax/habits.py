"""Repairs a line whose ending, separator or indentation differs from that of the lines around it."""

import re
from collections import Counter
from collections.abc import Iterator

from mayday.investigators.syntax.page import Line, Page, Repair, is_frame
from mayday.rules.text.spelling import slips

_SETTING = re.compile(r"""\s*(?:- |export )?(?P<key>[$@]?[\w.-]+|"_*"|'_*')(?P<sign>\s*(?:=>|[=:]=?)\s*|\s+)(?=\S)""")
_COMMAND = re.compile(r"\s*(?:include|import|require|source|use|return)\w* ")
_GOES_ON = re.compile(r"\s*(?:[.?:+*|&{]|->|=>)")
_HEADER = re.compile(r"\s*(?:\}\s*)?(?:if|else|elif|elsif|for|foreach|while|do|try|case|default|def|class|function)\b")


def _ending_in(peers: list[Line], mark: str) -> float:
    peers = [line for line in peers if mark == "," or not line.bare.endswith(",")]
    return sum(line.bare.endswith(mark) for line in peers) / len(peers) if peers else 0


def terminators(page: Page, at: int) -> Iterator[Repair]:
    line, before, after = page.lines[at], page.beside(at, -1), page.beside(at, 1)
    if line.loose_quotes or line.bare.lstrip().startswith("<"):
        return
    last, peers = line.bare[-1], page.peers(at)
    share = _ending_in(peers, ";") if peers else float(any(other.bare.endswith("{") for other in page.lines))
    deeper = after is not None and after.depth > line.depth
    closes = after is None or after.bare.lstrip()[0] in ")]}"
    level = [other for other in (before, after) if other and other.depth == line.depth]
    listed = any(other.bare.endswith(",") for other in level)
    keyed = bool(re.match(r"\s*\S+(?::| =>) ", line.bare)) and page.extension != "css"
    continues = bool(line.loose_brackets[0]) or (after is not None and bool(_GOES_ON.match(after.bare)))
    if re.search(r"[;,:]\s?[;,]$", line.bare):
        yield Repair(at, line.ending("", 1), f"has a stray {last}", 0.8)
    elif last in ",:." and share > 0.5 and not (listed or keyed or deeper or continues or _HEADER.match(line.bare)):
        yield Repair(at, line.ending(";", 1), f"ends in {last} where its neighbours end in ;", 0.7)
    elif last in ";." and listed and not closes:
        yield Repair(at, line.ending(",", 1), f"ends in {last} where its neighbours end in a comma", 0.7)
    elif last in ";,:" and not deeper and peers and not _ending_in(peers, last):
        yield Repair(at, line.ending("", 1), f"has a stray {last}", 0.7, speculative=closes and last == ",")
    elif last in ",;" and closes:
        yield Repair(at, line.ending("", 1), f"has a stray {last}", 0.65, speculative=True)
    if last in ";,:{([\\" or line.loose_brackets[0]:
        return
    if continues:  # or the next line is the next item, which only a parser can tell
        yield Repair(at, line.ending(","), "lacks its closing comma", 0.6, speculative=True)
        return
    opens = before is not None and (before.bare[-1] in "([" or (keyed and bool(re.search(r"= \{$", before.bare))))
    item = after in level and not closes and (listed or opens)
    if item or (keyed and share > 0.25 and after in level and not closes):
        yield Repair(at, line.ending(","), "lacks its closing comma", 0.8)
    elif share > 0.5 and not (deeper or is_frame(line) or _HEADER.match(line.bare) or (listed and closes)):
        yield Repair(at, line.ending(";"), "lacks its closing ;", 0.6 + 0.25 * share)
    elif share > 0.5 and re.fullmatch(r"\s*[)\]]+", line.bare):
        yield Repair(at, line.ending(";"), "lacks its closing ;", 0.6)
    yield Repair(at, line.ending(","), "lacks its closing comma", 0.6, speculative=True)
    yield Repair(at, line.ending(":"), "lacks its closing colon", 0.8 if deeper else 0.4, speculative=True)


def _sort(key: str) -> str:
    return key[0] if key[0] in "\"'@" else ""


def assignments(page: Page, at: int) -> Iterator[Repair]:
    """Adds a missing `=`, even where no neighbouring line has one."""
    line = page.lines[at]
    if found := re.match(r"\s*(?:const|let|var|local|my) [$@%]?\w+( +)(?=[\w\"'`$(\[{])(?!in |of )", line.bare):
        yield Repair(at, line.spliced(*found.span(1), " = "), "lacks the = after its name", 0.75)
    if found := re.match(r"""\s*(\$?)([A-Za-z_][\w.]*)( +)(?=[\w"'$(\[{])""", line.bare):
        # Two adjacent words may be a setting or a call. Without a parser, only a `$` sigil makes the repair certain.
        sure = bool(found[1]) and line.bare.endswith((";", "[", "(")) and not _HEADER.match(line.bare)
        sure &= not re.match(r"(?:as|and|or|instanceof)\b", line.bare[found.end() :])
        yield Repair(at, line.spliced(*found.span(3), " = "), "lacks the = after its name", 0.7, speculative=not sure)
    if found := re.match(r"""\s*(?:export )?[A-Z][A-Z\d_]+(?=["'/])""", line.bare):
        yield Repair(at, line.spliced(found.end(), found.end(), "="), "lacks the = after its key", 0.8)


def _items_beside(page: Page, at: int) -> list[Line]:
    """Returns the lines next to an item of a list or table. They show its form better than nearby statements do."""
    line = page.lines[at]
    level = [other for step in (-1, 1) if (other := page.beside(at, step)) and other.depth == line.depth]
    return [other for other in level if not is_frame(other) and "," in (line.bare[-1], other.bare[-1])]


def separators(page: Page, at: int) -> Iterator[Repair]:
    line = page.lines[at]
    own = _SETTING.match(line.bare)
    if own is None or _HEADER.match(line.bare) or _COMMAND.match(line.bare):
        return
    peers = _items_beside(page, at) or page.peers(at)
    others = [found for peer in peers if (found := _SETTING.match(peer.bare)) and not _COMMAND.match(peer.bare)]
    # A table's entries and a program's variables are written differently from the settings around them.
    others = [found for found in others if _sort(found["key"]) == _sort(own["key"])] or others
    signs = Counter(found["sign"].strip() for found in others)
    usual, count = signs.most_common(1)[0] if signs else (":" if page.extension in ("json", "yaml", "yml") else "=", 0)
    spelled = next((found["sign"] for found in others if found["sign"].strip() == usual), f"{usual} ")
    sign = own["sign"].strip()
    cramped = page.extension in ("yaml", "yml") and own["sign"] == ":"
    if cramped or (sign != usual and (sign or not re.search(r"^[^(\[{]*(?:[=:]\s|\w=)", line.bare[own.end() :]))):
        flaw = f"lacks the {usual} after its key" if usual else f"has a {sign} that its neighbours do without"
        new = line.spliced(*own.span("sign"), re.sub(r"\s+", " ", spelled))
        habitual = (
            count >= max(1, 0.75 * len(others)) and (cramped or not signs[sign]) and not (sign and is_frame(line))
        )
        habitual &= bool(usual) or not any("(" in other.bare for other in page.lines)  # or it is a program
        yield Repair(at, new, flaw, 0.75, speculative=not habitual)
    sigils = [found["key"][0] == "$" for found in others]
    if sign == "=" and own["key"][0].isalpha() and len(sigils) > 1 and all(sigils):
        yield Repair(at, line.spliced(own.start("key"), own.start("key"), "$"), "lacks the $ before its name", 0.8)


def gaps(page: Page, at: int) -> Iterator[Repair]:
    """Repairs an extra comma within a line, or a value that is written in the style of another format."""
    line = page.lines[at]
    for found in re.finditer(r",(?=\s*[,)\]}])|(?<=[(\[{]),", line.bare):
        yield Repair(at, line.spliced(*found.span(), ""), "has a stray comma", 0.7, speculative=True)
    if found_test := re.match(r"\s*(?:if|elif|while)\b[^=]*?(?<![!<>=])=(?!=)", line.bare):
        yield Repair(at, line.spliced(found_test.end(), found_test.end(), "="), "has = for ==", 0.7, speculative=True)
    if page.extension in ("json", "toml"):
        plain = re.sub(r"\b(?:True|False|None|TRUE|FALSE|NULL)\b", lambda hit: _LITERALS[hit[0].lower()], line.text)
        yield Repair(at, plain, "spells a constant as another format does", 0.8, speculative=True)
        for word in re.finditer(r"(?<=[\s=:\[,])[A-Za-z]{3,6}(?=[\s,\]}]|$)", line.bare):
            for meant in (meant for meant in _LITERALS.values() if slips(word[0], meant) == 1):
                yield Repair(at, line.spliced(*word.span(), meant), f"misspells {meant}", 0.85, speculative=True)
        yield Repair(at, re.sub(r"'([^'\"]*)'", r'"\1"', line.text), "has single quotes", 0.8, speculative=True)
        yield Repair(at, re.sub(r"^(\s*)(\w+)(?=:)", r'\1"\2"', line.text), "lacks quotes", 0.7, speculative=True)
    if value := re.search(r"(?<=[=:] )[^\s\"'\[{][^\"]*?(?=,?$)", line.bare):
        quoted = line.spliced(*value.span(), f'"{line.text[value.start() : value.end()]}"')
        constant = value[0].lower() in _LITERALS
        yield Repair(at, quoted, "lacks quotes around its value", 0.2 if constant else 0.42, speculative=True)
    for stray in re.finditer(r"""^\s*([`~^\\|!?])(?=\s*[\w"'$])|(?<=[;{}])\s?(\w|[`~^\\|])$""", line.bare):
        group = stray.lastindex or 0
        yield Repair(at, line.spliced(*stray.span(group), "").rstrip(), f"has a stray {stray[group]}", 0.65)


_LITERALS = {"true": "true", "false": "false", "none": "null", "null": "null"}


def indentation(page: Page, at: int) -> Iterator[Repair]:
    """Repairs indentation, but only in formats where it has meaning and a parser can check it."""
    line, before, after = page.lines[at], page.beside(at, -1), page.beside(at, 1)
    if page.extension not in ("py", "yaml", "yml"):
        return
    others = [page.lines[other] for other in page.live if other != at]
    used = Counter(other.indent for other in others)
    step = min((indent for indent in used if indent), key=len, default="    " if page.extension == "py" else "  ")
    opens = before is not None and before.bare.endswith(":")
    wanted = [before.indent + step * opens] if before else [""]
    wanted += [after.indent.removesuffix(step) if line.bare.endswith(":") else after.indent] if after else []
    for indent in dict.fromkeys([*wanted, *sorted(used, key=lambda indent: abs(len(indent) - line.depth))[:3]]):
        # A line that is out of step with the whole file is likelier to be wrong than the line that it upsets.
        odd = line.indent not in used or (opens and before is not None and line.depth <= before.depth)
        near = 0.02 * min(4, abs(len(indent.expandtabs(4)) - line.depth))
        likelihood = 0.35 + 0.25 * odd + 0.12 * wanted.count(indent) - near
        yield Repair(at, indent + line.text.lstrip(" \t"), "is wrongly indented", likelihood, speculative=True)
