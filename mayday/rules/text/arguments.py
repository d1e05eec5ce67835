"""Passwords that only their place among a call's arguments gives away, as in `new PDO($dsn, "app", "...")`."""

import re
from collections.abc import Iterator

LONGEST_CALL = 600
# How many arguments come before the password, for each name of a call.
_BEFORE_PASSWORD = {
    1: r"(?:oci_(?:p|new_)?connect|\.login|BasicAuth|HTTPDigestAuth|NetworkCredential|PlainCredentials"
    r"|UsernamePasswordCredentials|PasswordAuthentication|basic_auth|(?:cx_Oracle|oracledb)\.connect|\bauth ?= ?)",
    2: r"(?:\bmysqli|\bPDO|(?:mysqli|PDO)->__construct|mysqli?_p?connect|->real_connect|odbc_p?connect|ldap_bind"
    r"|ftp_login|imap_open|DriverManager\.getConnection|DBI->connect|\bSequelize|(?:MySQLdb|pymysql)\.connect)",
    3: r"mysqli_real_connect",
}
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_PLAIN = rf"""{_STRING}|[^"'()\[\],]++"""
_ARGUMENT = rf"(?:{_PLAIN}|[(\[](?:{_PLAIN}|,|[(\[](?:{_PLAIN}|,)*+[)\]])*+[)\]])++"
_CALLS = [  # PHP's names ignore case
    (re.compile(rf"{names} ?\(", re.IGNORECASE), re.compile(rf"(?:{_ARGUMENT},){{{before}}}\s*+({_STRING})"))
    for before, names in _BEFORE_PASSWORD.items()
]


def passwords(text: str) -> Iterator[tuple[int, int]]:
    """Yields where each password starts and ends. A call may run over several lines."""
    if "(" not in text or "," not in text:
        return
    for name, arguments in _CALLS:
        for call in name.finditer(text):
            found = arguments.match(text, call.end(), call.end() + LONGEST_CALL)
            if found and len(found[1]) > 2 and "\n" not in found[1]:
                yield found.start(1) + 1, found.end(1) - 1
