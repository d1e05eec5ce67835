"""Secrets that no key names: those with a provider's prefix, those that look random, and a webhook's path."""

import re
from collections.abc import Iterator

_RANDOM = re.compile(
    r"(?<![0-9a-fA-F])[0-9a-fA-F]{32,}"
    r"|\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abprs])[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{12,}"
    r"|\bAKIA[A-Z0-9]{16}|\bAIza[\w-]{30,}|(?<![\w-])eyJ[\w-]{8,}\.[\w.-]{16,}"
    r"|\bASIA[A-Z0-9]{16}\b|\bSG\.[\w-]{16,32}\.[\w-]{30,}|\bAGE-SECRET-KEY-1[A-Z0-9]{50,}|\bGOCSPX-[\w-]{20,}"
    r"|\b(?:npm_|hf_|whsec_|shp(?:at|ca|pa|ss)_|glsa_|glrt-|xapp-|hv[sb]\.|pypi-|do[opr]_v1_)"
    r"(?=[\w-]{0,80}[A-Z\d])[\w-]{28,}"
    r"|(?<![\w+/-])[A-Za-z0-9+/]{24,}={0,2}"
)
# JSON may escape each slash, and Python's urllib3 names the host in one place and the path in another.
_URL = re.compile(r"""(?:https?:\\?/\\?/[^\s/"'<>]{1,255}+|with url: )(/[^\s"'<>?#]{1,1000}+)""")
_TELLS_OF_A_HOOK = re.compile(r"hook|/bot\d|/with/key/|\bping\b|heartbeat|/api/push/|/integration/", re.IGNORECASE)
_PATH_TOKEN = re.compile(r"(?<=/)[\w:@=+-]{16,}+(?![\w.])")


def _is_token(text: str) -> bool:
    """Tells base64 from a long path or a long name by how often the kind of character changes."""
    if not re.fullmatch(r"[A-Za-z0-9+/]+=*", text) or text.startswith(("AKIA", "ASIA")):
        return True
    if re.fullmatch(r"[0-9a-fA-F]+", text):
        return len(set(text)) > 4
    return len(re.findall(r"[a-z]+|[A-Z]+|\d+", text)) > len(text) * 0.45 and bool(re.search(r"[\d+=]", text))


def by_their_shape(line: str) -> Iterator[tuple[int, int]]:
    return (found.span() for found in _RANDOM.finditer(line) if _is_token(found[0]))


def in_webhooks(line: str) -> Iterator[tuple[int, int]]:
    """Whoever knows a webhook's path can post to it. The address or the key before it tells that it is one."""
    for url in _URL.finditer(line) if "/" in line else ():
        if _TELLS_OF_A_HOOK.search(line, max(0, url.start() - 60), url.end()):
            for token in _PATH_TOKEN.finditer(line, *url.span(1)):
                is_words = re.fullmatch(
                    r"(?:(?:[a-z]{1,15}|v?\d{1,4})(?:[_-]|$))+|(?:[A-Z]?[a-z]{3,15}+){2,}", token[0]
                )
                if not is_words or re.fullmatch(r"[a-z]+", token[0]):
                    yield token.span()
