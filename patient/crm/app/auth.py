"""Passwords and signed session cookies."""

import hashlib
import hmac
import time

from .config import Config


def password_hash(password: str, salt: str) -> str:
    return f"{salt}${hashlib.pbkdf2_hmac('sha256', password.encode(), salt.encode(), 10_000).hex()}"


def password_matches(password: str, stored: str) -> bool:
    return hmac.compare_digest(password_hash(password, stored.partition("$")[0]), stored)


def _signed(config: Config, text: str) -> str:
    return f"{text}.{hmac.new(config.secrets['SESSION_SECRET'].encode(), text.encode(), 'sha256').hexdigest()}"


def new_session(config: Config, login: str) -> str:
    return _signed(config, f"{login}.{int(time.time()) + 3600 * config.session_hours}")


def identify(config: Config, session: str, authorization: str) -> str | None:
    """The login of a valid session, or `monitor` for the token that uptime checks send."""
    if hmac.compare_digest(authorization.encode(), f"Bearer {config.secrets['MONITOR_TOKEN']}".encode()):
        return "monitor"
    text = session.rpartition(".")[0]
    if not hmac.compare_digest(session.encode(), _signed(config, text).encode()):
        return None
    login, _, expires = text.rpartition(".")
    return login if time.time() < int(expires) else None
