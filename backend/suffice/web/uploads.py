"""Refusing a stranger's large body by its headers, since Waitress takes in a whole request before the app sees it."""

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from suffice.web.guard import REFUSAL, Guard

SMALL = 1_000_000  # bytes. Such a body is read, since a sender who is cut off may miss the reason


class _Unauthorized(Error):
    code, reason = 401, "Unauthorized"


def guarded_channel(guard: Guard) -> type[HTTPChannel]:
    """Return a class of connection that hangs up on a large or endless body without the password."""

    class Parser(HTTPRequestParser):
        path: str  # which `parse_header` sets

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            credentials = self.headers.get("AUTHORIZATION"), self.headers.get("X_SUFFICE_SECRET", "")
            if (self.chunked or self.content_length > SMALL) and not guard.admits(self.path, *credentials):
                self.error, self.completed = _Unauthorized(REFUSAL), True

    class Channel(HTTPChannel):
        parser_class = Parser

    return Channel
