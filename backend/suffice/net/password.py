"""The backend's password. It is no setting, so that it reaches neither the store, nor a worker, nor a message."""

import hmac
import os
import secrets
import tempfile
from pathlib import Path

from suffice.errors import SufficeError

USER = "suffice"
VARIABLE = "SUFFICE_PASSWORD"
WEBHOOK_HEADER = "X-Suffice-Secret"
SHORTEST = 12


def read(home: Path) -> str | None:
    """The admin's own, or else the one that `connect` made."""
    source = place(home)
    if source != VARIABLE and not Path(source).exists():
        return None
    password = (os.environ[VARIABLE] if source == VARIABLE else Path(source).read_text("utf-8-sig", "replace")).strip()
    if not (len(password) >= SHORTEST and password.isascii() and password.isprintable()):
        raise SufficeError(f"The password in {source} must be one line of at least {SHORTEST} ASCII characters.")
    return password


def ensure(home: Path) -> str:
    """Makes one if there is none, which only its owner can read."""
    if password := read(home):
        return password
    with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as file:
        file.write(f"{(password := secrets.token_urlsafe(24))}\n")
    Path(file.name).replace(place(home))
    return password


def place(home: Path) -> str:
    return VARIABLE if os.environ.get(VARIABLE) else str(home / "password")


def webhook_secret(password: str) -> str:
    """A server shows a webhook's headers to its users, so they must not give the password away."""
    return hmac.new(password.encode(), b"webhook", "sha256").hexdigest()
