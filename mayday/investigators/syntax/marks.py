"""Quotes and brackets that do not pair up within one line."""

import re
from collections.abc import Iterator

from mayday.investigators.syntax import openers
from mayday.investigators.syntax.page import OPENERS, PAIRS, Line, Page, Repair

_LOOKALIKES = str.maketrans(
    dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2018\u2019\u00b4", "'")
    | dict.fromkeys("\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u200b\u200e\ufeff\u00ad", "")
    | {"\u00a0": " ", "\u202f": " ", "\uff1b": ";", "\u037e": ";", "\uff0c": ",", "\uff1a": ":"}
)


def lookalikes(page: Page, at: int) -> Iterator[Repair]:
    """Restores plain characters that a word processor or a web page replaced. Inside quotes they may be meant."""
    line = page.lines[at]
    pairs = zip(line.code, line.bare, strict=True)
    code = "".join(char if bare == "_" else char.translate(_LOOKALIKES) for char, bare in pairs)
    if code != line.code:
        yield Repair(at, line.spliced(0, len(line.bare), code), "has typographic characters for plain ones", 0.9)


def _oddness(text: str) -> float:
    """Scores how unlike real code a line's strings are."""
    line = Line.of(text)
    odd = 5.0 * len(line.loose_quotes) + sum(map(len, line.loose_brackets)) * 0.9
    for hit in re.finditer(r"""(["'])_*\1""", line.bare):
        inside, before, after = text[hit.start() + 1 : hit.end() - 1], text[: hit.start()], text[hit.end() :]
        odd += 3 * bool(re.search(r"(?<!\b[bfru])(?<=[\w\"'])$", before)) + 3 * bool(re.match(r"[\w\"'./-]", after))
        odd += bool(re.search(r"[,;:=]\s*$|^\s*[,;:=)\]]|\s(?:=>?|\+)(?:\s|$)|,\s|:\s", inside))
        odd += 2 * before.endswith("$") + bool(re.search(r"""\w=["']""", inside))
        odd += 0.4 * (inside != inside.strip()) + 0.4 * (not inside) + 0.3 * (inside[-1:] in (">", "{"))
        odd += sum(inside.count(opener) != inside.count(closer) for opener, closer in PAIRS.items())
        odd += 0.2 * bool(re.match(r"\s+[\w%]", after)) + 0.5 * (not before.strip() and not after.strip())
    return odd


def _unlikely(line: Line, edge: int) -> float:
    """Scores how unlikely a quote is at this position.

    A string seldom begins in the middle of a path or a phrase, and a setting's only string is usually its whole value.
    """
    cost, loose = 0.001 * (len(line.bare) - edge), line.loose_quotes[0]
    before = line.bare[:edge]
    if edge <= loose:
        cost += 2 * bool(re.search(r"[/.%$-]$", before)) + 0.3 * bool(re.search(r"(?:\S\s+|[(\[])[a-z]+ $", before))
    value = re.fullmatch(r"\s*[\w.-]+\s*=\s*([^\s(\[{].*?);?", line.bare)
    return cost - 1.5 * bool(value and sorted((edge, loose + (loose > edge))) == list(value.span(1)))


def quotes(page: Page, at: int) -> Iterator[Repair]:
    """Tries the missing quote at each edge of a word, and keeps the line whose strings look most like strings."""
    line = page.lines[at]
    if not line.loose_quotes or len(line.text) > 300:
        return
    quote = line.text[line.loose_quotes[0]]
    edges = [hit.start() for hit in re.finditer(r"(?<!\w)|(?!\w)", line.code) if hit.start() >= len(line.indent)]
    handles = [hit.span() for hit in re.finditer(r"\[secret:\w+\]", line.text)]
    edges = [edge for edge in edges if not any(start < edge < stop for start, stop in handles)]
    tries = [(line.spliced(edge, edge, quote), f"lacks a {quote}", _unlikely(line, edge)) for edge in edges]
    for spot in (hit.start() for hit in re.finditer(r"[\"']", line.code)):
        other = "'" if line.text[spot] == '"' else '"'
        mixed = 0 if other in line.code else 6  # or the swap would only hide the quote inside another string
        tries.append((line.spliced(spot, spot + 1, other), "opens and closes with different quotes", mixed))
        doubled = line.text[spot] in (line.text[spot - 1 : spot], line.text[spot + 1 : spot + 2])
        tries.append((line.spliced(spot, spot + 1, ""), f"has a stray {line.text[spot]}", 0 if doubled else 0.8))
    ranked = sorted((_oddness(new) + cost, new, flaw) for new, flaw, cost in tries if not Line.of(new).loose_quotes)
    for rank, (odd, new, flaw) in enumerate(ranked[:6]):
        yield Repair(at, new, flaw, 0.85 - 0.2 * min(rank, 2) - 0.01 * rank, rank > 1 or odd > ranked[0][0] + 0.5)


def brackets(page: Page, at: int) -> Iterator[Repair]:
    line, after = page.lines[at], page.beside(at, 1)
    if line.loose_quotes:
        return
    opened, closed = line.loose_brackets
    lacking = [spot for spot in opened if page.surplus(line.bare[spot]) > 0]
    extra = [spot for spot in closed if page.surplus(OPENERS[line.bare[spot]]) < 0]
    continued = after is not None and after.depth > line.depth
    if lacking and extra and lacking[-1] < extra[0]:
        yield Repair(at, line.spliced(extra[0], extra[0] + 1, PAIRS[line.bare[lacking[-1]]]), "closes wrongly", 0.85)
    elif lacking and line.bare[lacking[0] + 1 :].strip(" ([{"):
        yield from _closed(line, at, lacking, continued)
    elif lacking and not continued and re.search(r"\w\($", line.bare) and not (after and after.bare.lstrip()[0] == ")"):
        yield Repair(at, line.ending(")"), "lacks its closing )", 0.85)
    elif extra and len(line.bare.strip()) > 1:
        yield from openers.unopened(page, at, extra[-1])
    if re.match(r"\s*(?:<.*)?</?\w[^<>]*$", line.bare) and not (after and re.match(r"\s*(?:[\w:-]+=|/?>)", after.bare)):
        yield Repair(at, line.ending(">"), "lacks its closing >", 0.85)
    if found := re.match(r"""\s*<[^<>]*?\s[\w:-]+(?=["'][_"'])""", line.bare):
        yield Repair(at, line.spliced(found.end(), found.end(), "="), "lacks the = after an attribute", 0.85)
    if found := re.search(r"\{%(?:(?!%\}|\{%).)*?(?<!%)\}", line.bare):
        yield Repair(at, line.spliced(found.end() - 1, found.end(), "%}"), "lacks its closing %}", 0.85)


def _closed(line: Line, at: int, lacking: list[int], continued: bool) -> Iterator[Repair]:
    start, closer = lacking[0], PAIRS[line.bare[lacking[0]]]
    flaw = f"lacks its closing {closer}"
    if closer == "}" and (half := re.search(r"\{\{[^{}]*\}(?!\})|\{%[^{}]*%(?!\})", line.bare)):
        yield Repair(at, line.spliced(half.end(), half.end(), "}"), flaw, 0.85)
        return
    tail = re.search(r"(?:\s*(?:[;,:]|\{|=>\s*\{|then|do))?$", line.bare)
    assert tail
    end, likely = tail.start(), not continued or tail[0].strip() not in ("", ",")
    if (line.bare.lstrip().startswith("[") and not tail[0]) or re.match(r"\s*def .*\w$", line.bare):
        likely = True
    # An outer bracket that closes on this line bounds the one inside it.
    outer = 0
    for spot in range(start + 1, end):
        outer += (line.bare[spot] in PAIRS and spot not in lacking) - (line.bare[spot] in PAIRS.values())
        if outer < 0:
            end = spot
            break
    gap = " " if line.bare[start + 1 : start + 2] == " " and line.bare[end - 1] != " " else ""
    closers = "".join(PAIRS[line.bare[spot]] for spot in reversed(lacking) if spot < end)
    yield Repair(at, line.spliced(end, end, gap + closers), flaw, 0.8, not likely)
    inner = [hit.start() for hit in re.finditer(r"(?<=[\w\"')\]])(?:,|\)\W*\w|\s|[.\[])", line.bare[:end])]
    for rank, spot in enumerate(spot for spot in inner if spot > start):
        yield Repair(at, line.spliced(spot, spot, closer), flaw, 0.45 - 0.02 * rank, speculative=True)
    # An index holds only one key, and a call that is followed at once by an operator has no arguments.
    if short := re.match(r"""\[(["'])_*\1(?=[.\[ ])|\((?= [-+*/%=<>|&]|\.[A-Za-z])""", line.bare[start:]):
        spot = start + short.end()
        yield Repair(at, line.spliced(spot, spot, closer), flaw, 0.82, not likely)
    # A parameter list ends before the type that it returns, or before the = of the names that it declares.
    if closer == ")" and (short := re.match(r"\([^()=:]*\w(?=: \??\w+$| = )", line.bare[start:])):
        yield Repair(at, line.spliced(start + short.end(), start + short.end(), closer), flaw, 0.7, not likely)
    if line.bare[start : start + 2] == 2 * line.bare[start] and closer != "}":
        yield Repair(at, line.spliced(start, start + 1, ""), f"has a stray {line.bare[start]}", 0.5)
