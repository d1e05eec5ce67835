"""Tells "a dependency is at fault" from "an edit points at the wrong dependency"."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from mayday.rules.diagnosis.clues import Clues
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.edits import described
from mayday.rules.diagnosis.endpoints import PRODUCTS, Endpoint, Product, product_named
from mayday.rules.diagnosis.suspicion import changed_words
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.fixes.difference import Difference
from mayday.rules.text.secrets import HANDLE
from mayday.rules.value import Value, clip

Reach = Literal["answers", "refuses", "silent", "unresolved"]
_TROUBLE: dict[Reach, str] = {
    "refuses": "refuses connections",
    "silent": "does not answer",
    "unresolved": "has a name that does not resolve",
}
_REFUSED = re.compile(r"refused|ECONNREFUSED|(?:could not|cannot|can't|failed to|unable to) connect", re.IGNORECASE)
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)[\"'\])]{0,2}(?: \([\d.:]+\))?(?::|,? port[ =]|, )(\d{2,5})\b")
_SOCKET_FILE = re.compile(r"(?<![\w.~/])/[\w./@-]{0,100}?(?:\.sock(?:et)?|\.s\.PGSQL\.\d{1,5})\b")
_NO_SOCKET = re.compile(r"connect|dial", re.IGNORECASE)
_STATUS = re.compile(
    r"(?:answered|returned|responded(?: with)?|status(?:[ _]?code)?|HTTP(?: Error|/[\d.]+)?|code|error)"
    r"\W{1,3}([45]\d\d)\b"
    r"|\b([45]\d\d) (?:Client|Server) Error",
    re.IGNORECASE,
)
# A web framework has an HTTPError too, for its own answers.
_FROM_A_CLIENT = re.compile(
    r"for url|HTTP Error \d|(?:urllib|requests)\S*HTTPError|HTTPStatusError|ClientResponseError"
)
_CHOOSES_A_SERVER = re.compile(r"(?i)cache|backend|engine|driver|adapter|store|queue|broker|db\b|database|enable|use_")
_FULL = re.compile(
    r"too many (?:clients|connections)|remaining connection slots|max number of clients reached", re.IGNORECASE
)
_LOGIN_KEY = re.compile(r"""(?i)[^=:]{0,80}(?:key|token|auth|secret|pass|user)\w*["']?\s*[=:]""")
_ADVICE = {
    401: "Check with its operator whether the key or login is still valid, and put a new one into the settings.",
    402: "Settle the account or raise the quota with the provider. Nothing on this host can do that.",
    403: "Check with its operator whether this account still has the right to make the request.",
    404: "Find out where the request has moved, and put that address into the settings.",
    410: "Find the address that replaces it, and put that into the settings.",
    429: "Send fewer requests, or ask its operator for a higher limit.",
}
RECOVERY = "Mayday leaves the service alone, and closes the incident when the checks pass again."


class Dependency(Value):
    endpoint: Endpoint
    source: str = ""  # the watched file that names it; empty if it is known from a connection alone
    worked: bool = False  # it was listening or connected while the service was healthy
    new: bool = False  # no setting named it while the service was healthy
    process: str = ""
    from_root: bool = False  # its process ran from the service's folder

    @property
    def product(self) -> Product | None:
        by_port = next((each for each in PRODUCTS if each.port == self.endpoint.port), None)
        return product_named(f"{self.endpoint.scheme} {self.process}") or by_port

    @property
    def is_usual(self) -> bool:
        """It is on its product's usual port, which the settings need not spell out."""
        return (
            self.endpoint.is_local and not self.endpoint.scheme and any(self.endpoint.port == p.port for p in PRODUCTS)
        )

    @property
    def name(self) -> str:
        address = self.endpoint.address
        if product := self.product:
            return f"{product.name[0].upper()}{product.name[1:]} at {address}"
        return f"The server at {address}" + (
            f" ({self.process})" if self.process and "python" not in self.process else ""
        )

    def is_named_in(self, text: str) -> bool:
        return self.endpoint.is_named_in(text)

    def restart_words(self, symptoms: Symptoms) -> tuple[str, ...]:
        """What an action that is meant for it would mention."""
        words = [str(self.endpoint.port), *(() if self.endpoint.is_local else (self.endpoint.host,))]
        if self.endpoint.is_socket_file:
            words = [self.endpoint.host, *re.findall(r"^[a-z-]{4,}", self.process)]
        if product := self.product:
            return (*words, *product.words, *(("database",) if "SQL" in product.name else ()))
        behind_proxy = symptoms.clues.says("upstream|proxy|backend")
        return (*words, *(("upstream", "backend") if behind_proxy else ()), *(("start",) if self.from_root else ()))


def refused_local_ports(said: str) -> set[int]:
    return {int(port) for line in said.split("\n") if _REFUSED.search(line) for port in _LOCAL_PORT.findall(line)}


def refused_socket_files(said: str) -> set[str]:
    return {path for line in said.split("\n") if _NO_SOCKET.search(line) for path in _SOCKET_FILE.findall(line)}


def findings(
    symptoms: Symptoms, probed: Sequence[tuple[Dependency, Reach]], every: Sequence[Dependency]
) -> Iterator[Finding]:
    for dependency, reach in probed:
        if reach != "answers":
            yield _wrong_address(symptoms, dependency, reach) or unreachable(symptoms, dependency, reach)
    yield from _answers_with_an_error(symptoms, every)
    yield from _out_of_connections(symptoms, every)


def _mentions(lines: Sequence[str], endpoint: Endpoint) -> bool:
    text = "\n".join(lines)
    if endpoint.is_socket_file:
        return endpoint.host in text
    return bool(re.search(rf"(?<!\d){endpoint.port}(?!\d)", text)) or (not endpoint.is_local and endpoint.host in text)


def _wrong_address(symptoms: Symptoms, dependency: Dependency, reach: Reach) -> Finding | None:
    endpoint = dependency.endpoint
    edits = (
        each for each in symptoms.differences if _mentions(each.now, endpoint) and not _mentions(each.healthy, endpoint)
    )
    if dependency.worked or (edit := next(edits, None)) is None:
        return None
    return Finding(
        layer="config",
        kind="wrong_address",
        certainty=0.92,
        summary=f"An edit to {edit.place} points the service at {endpoint.address}, which {_TROUBLE[reach]}.",
        subject=edit.place,
        changed=(described(edit),),
        next=(f"Put the earlier address back into {edit.place}, or start the server at {endpoint.address}.",),
    )


def _was_needed(symptoms: Symptoms, dependency: Dependency, named: bool) -> bool:
    """Whether the healthy service relied on it. A connection to another host may be too short to have been seen."""
    if dependency.endpoint.is_local:
        return dependency.worked
    if dependency.worked:  # an address that was connected once may be one of many behind a name
        return named or bool(dependency.source or dependency.product)
    edited = " ".join(line for each in symptoms.differences for line in (*each.now, *each.healthy))
    may_be_new = dependency.new or _CHOOSES_A_SERVER.search(edited) or product_named(edited)
    return named and symptoms.seen_healthy and not may_be_new


def unreachable(symptoms: Symptoms, dependency: Dependency, reach: Reach) -> Finding:
    product, said = dependency.product, symptoms.clues.said
    named = dependency.is_named_in(said) or (product is not None and product_named(said) == product)
    # An edit to the dependency's own settings, or a crash of code in the service's folder, can be what stopped it.
    own_edit = product is not None and any(product_named(each.path) == product for each in symptoms.differences)
    own_crash = dependency.from_root and product is None and symptoms.crash is not None
    # An unknown program behind a socket file is often the one that runs the code, such as PHP-FPM.
    own_edit |= product is None and dependency.endpoint.is_socket_file and bool(symptoms.differences)
    outside = _was_needed(symptoms, dependency, named) and not own_edit and not own_crash
    if outside:
        certainty = 0.75 if not named else 0.9 if dependency.worked else 0.8
    else:
        certainty = 0.63 if named else 0.55 if product and not symptoms.errors else 0.3
    past = " It worked while the service was healthy." if dependency.worked else ""
    where = (
        "Start it, and read its own log for why it stopped" if dependency.endpoint.is_local else "Check that it is up"
    )
    check = "" if dependency.worked or not dependency.source else f", or correct the address in {dependency.source}"
    return Finding(
        layer="dependency",
        kind=reach,
        certainty=certainty,
        summary=f"{dependency.name} {_TROUBLE[reach]}.{past}",
        subject=dependency.endpoint.address,
        next=(f"{_remedy(dependency, reach) or where}{check}.", *((RECOVERY,) if outside else ())),
        rules_out_edits=outside,
        reload_may_help=dependency.from_root and product is None,
        cure_words=(),
        restart_words=dependency.restart_words(symptoms),
        product=product.name if product else "",
    )


def _remedy(dependency: Dependency, reach: Reach) -> str | None:
    if reach == "unresolved":
        return f"Check this host's DNS with `getent hosts {dependency.endpoint.host}`"
    return (
        "Find out why it hangs, and restart it if need be"
        if reach == "silent" and dependency.endpoint.is_local
        else None
    )


def _explains(edit: Difference, dependency: Dependency | None, status: int, answer: str) -> bool:
    """Whether an edit changed the address, the login, or a word that the dependency's answer quotes."""
    lines = (*edit.now, *edit.healthy)
    on_its_address = dependency is not None and _mentions(lines, dependency.endpoint)
    new_secret = set(HANDLE.findall(" ".join(edit.now))) != set(HANDLE.findall(" ".join(edit.healthy)))
    on_its_login = new_secret or any(_LOGIN_KEY.match(line) for line in lines)
    words = {word for word in changed_words(edit) if not word.isdecimal()}
    quoted = {*Clues((answer,)).quoted, *(word for word in answer.split() if not word.isalpha())}
    return on_its_address or (status in (401, 403) and on_its_login) or bool(words & quoted)


def _answers_with_an_error(symptoms: Symptoms, every: Sequence[Dependency]) -> Iterator[Finding]:
    for line in symptoms.clues.said.split("\n"):
        found = _STATUS.search(line)
        dependency = next((each for each in every if each.is_named_in(line)), None) if found else None
        if not found or not (dependency or _FROM_A_CLIENT.search(line)):
            continue
        status = int(found[1] or found[2])
        culprit = next((edit for edit in symptoms.differences if _explains(edit, dependency, status, line)), None)
        # Any edit can make a request wrong, and so can the loss of a whole file.
        vague = (
            edit
            for edit in symptoms.differences
            if status in (400, 404, 405, 422) or (status < 500 and edit.whole_file)
        )
        blamed = culprit is not None or any(vague)
        name = f"The server at {dependency.endpoint.address}" if dependency else "A server that the service calls"
        words = clip(line[found.end() :].strip(" :"), 200).rstrip(".")
        if culprit:
            yield Finding(
                layer="config",
                kind="wrong_request",
                certainty=0.86,
                summary=f"{name} has answered with {status} since an edit to {culprit.place}.",
                subject=culprit.place,
                next=(f"Undo the edit at {culprit.place}, or correct it.",),
                changed=(described(culprit),),
            )
        advice = _ADVICE.get(status, "Ask its operator, or look at its status page. The fault is on its side.")
        yield Finding(
            layer="dependency",
            kind="answers_error",
            certainty=0.45 if blamed else 0.87 if symptoms.seen_healthy else 0.64,
            summary=f"{name} answers the service's requests with {status}{f' ({words})' if words else ''}.",
            subject=dependency.endpoint.address if dependency else "",
            next=(advice, RECOVERY),
            rules_out_edits=not blamed and symptoms.seen_healthy,
            reload_may_help=False,
            cure_words=(),
            restart_words=(str(dependency.endpoint.port),) if dependency else (),
            details={"status": status},
        )
        return


def _out_of_connections(symptoms: Symptoms, every: Sequence[Dependency]) -> Iterator[Finding]:
    said = symptoms.clues.said
    line = next((line for line in said.split("\n") if _FULL.search(line)), None)
    if line is None:
        return
    product = product_named(line) or product_named(symptoms.clues.text)
    alike = (each for each in every if product and each.product == product)
    dependency = next((each for each in every if each.is_named_in(line)), None) or next(alike, None)
    product = (dependency.product if dependency else None) or product
    name = dependency.name if dependency else product.name if product else "A datastore"
    sized = any(re.search(r"(?i)pool|conn|worker|thread|client", " ".join(each.now)) for each in symptoms.differences)
    yield Finding(
        layer="dependency",
        kind="out_of_connections",
        certainty=0.6 if sized else 0.86,
        summary=f"{name} is out of connections, and refuses new ones.",
        subject=dependency.endpoint.address if dependency else "",
        next=("Find the clients that hold its connections and end the idle ones, or raise its limit of connections.",),
        rules_out_edits=not sized,
        product=product.name if product else "",
        cure_words=("idle", "session", "pool"),
        restart_words=product.words if product else (),
    )
