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
    """Return the admin's own password, or else the one that `connect` made, or None if there is neither."""
    source = place(home)
    if source == VARIABLE:
        password = os.environ[VARIABLE].strip()
    elif Path(source).exists():
        password = Path(source).read_text("utf-8-sig", "replace").strip()
    else:
        return None
    if not (len(password) >= SHORTEST and password.isascii() and password.isprintable()):
        raise SufficeError(f"The password in {source} must be one line of at least {SHORTEST} ASCII characters.")
    return password


def ensure(home: Path) -> str:
    """Return the password. If there is none, make one in a file that only its owner can read."""
    if password := read(home):
        return password
    password = secrets.token_urlsafe(24)
    with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as file:
        file.write(f"{password}\n")
    Path(file.name).replace(place(home))
    return password


def place(home: Path) -> str:
    """Return where the password is: the variable's name if that is set, or else the file's path."""
    return VARIABLE if os.environ.get(VARIABLE) else str(home / "password")


def webhook_secret(password: str) -> str:
    """Derive the webhooks' secret from the password.

    A server shows a webhook's headers to its users, so they must not give the password away.
    """
    return hmac.new(password.encode(), b"webhook", "sha256").hexdigest()
