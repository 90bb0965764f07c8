"""Who may call the backend: anyone for its health, a server's webhooks by their secret, and else by basic auth."""

import hmac
import logging
from pathlib import Path

from flask import request
from werkzeug.datastructures import Authorization, WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from suffice.net import password
from suffice.runtime.cache import SeenKeys

log = logging.getLogger(__name__)

REFUSAL = "Suffice needs its password. For a project, `suffice connect` sets that up."


class Guard:
    """Checks each request's credentials before Flask answers it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._password = password.read(home)
        self._refused_calls = SeenKeys(100)

    def __call__(self) -> None:
        """Refuse the request in hand unless it may be answered."""
        authorization = request.headers.get("Authorization")
        secret = request.headers.get(password.WEBHOOK_HEADER, "")
        if request.endpoint == "health" or self.admits(request.path, authorization, secret):
            return
        call = f"{request.remote_addr} called {request.url_rule or 'an unknown route'}"
        if self._refused_calls.is_first_time(call):
            log.warning("%s without the password, and was refused.", call)
        raise Unauthorized(REFUSAL, www_authenticate=WWWAuthenticate("basic", {"realm": "Suffice"}))

    def admits(self, path: str, authorization: str | None, secret: str) -> bool:
        """Tell whether a request's password or webhook secret opens the path.

        A password counts once `connect` has made it, and still counts if its file is lost.
        """
        expected = self._password = password.read(self._home) or self._password
        if expected is None or (path.endswith("/webhook") and _same(secret, password.webhook_secret(expected))):
            return True
        login = Authorization.from_header(authorization)
        if login is None or login.type != "basic":
            return False
        return _same(f"{login.username}:{login.password}", f"{password.USER}:{expected}")


def _same(given: str, expected: str) -> bool:
    """Compare two secrets in a time that does not give them away."""
    return hmac.compare_digest(given.encode(), expected.encode())
