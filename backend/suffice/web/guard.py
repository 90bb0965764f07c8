"""Who may call the backend: anyone for its health, a server's webhooks by their secret, and else by basic auth."""

import hmac
import logging
from pathlib import Path

from flask import request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from suffice import password
from suffice.recent import Recent

log = logging.getLogger(__name__)


class Guard:
    def __init__(self, home: Path) -> None:
        self._home, self._password = home, password.read(home)
        self._logged: Recent[None] = Recent(100)

    def __call__(self) -> None:
        """A password counts as soon as `connect` has made it, and still counts if its file is lost."""
        if request.endpoint == "health":
            return
        self._password = password.read(self._home) or self._password
        if self._password is None or _knows(self._password):
            return
        call = f"{request.remote_addr} called {request.url_rule or 'an unknown route'}"
        self._logged.get(call, lambda: log.warning("%s without the password, and was refused.", call))
        raise Unauthorized(
            "Suffice needs its password. For a project, `suffice connect` sets that up.",
            www_authenticate=WWWAuthenticate("basic", {"realm": "Suffice"}),
        )


def _knows(expected: str) -> bool:
    secret, login = request.headers.get(password.WEBHOOK_HEADER, ""), request.authorization
    if request.path.endswith("/webhook") and _same(secret, password.webhook_secret(expected)):
        return True
    if login is None or login.type != "basic":
        return False
    return _same(f"{login.username}:{login.password}", f"{password.USER}:{expected}")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
