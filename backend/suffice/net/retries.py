"""When an outgoing request is sent again: only if it changes nothing, or is known not to have been taken."""

from typing import Any, Self

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

LONGEST_WAIT = 120  # seconds. A server that asks for more gets no further attempt


class _Retry(Retry):
    """urllib3's policy, which also repeats a write after a 429, and gives up rather than wait very long."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        """Repeat any request after a 429, which turned it away. After a 5xx, a write may have landed."""
        return status_code == 429 or super().is_retry(method, status_code, has_retry_after)

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """Return the wait that the server asks for, and ignore a header that cannot be read."""
        try:
            return super().get_retry_after(response)
        except InvalidHeader:
            return None

    def increment(self, method: str | None = None, url: str | None = None, *more: Any, **named: Any) -> Self:
        """Count an attempt, and give up if the server asks for more than the longest wait."""
        if (response := named.get("response")) is not None and (self.get_retry_after(response) or 0) > LONGEST_WAIT:
            raise MaxRetryError(named["_pool"], url)
        return super().increment(method, url, *more, **named)


# Without a Retry-After, the pauses are 0, 1 and 2 seconds, and up to a quarter more.
FOR_SERVER = _Retry(
    total=3,
    other=0,
    allowed_methods={"GET", "HEAD"},
    status_forcelist={424, 500, 502, 503, 504},  # with 424, a server says that its storage has failed
    backoff_factor=0.5,
    backoff_jitter=0.25,
    raise_on_status=False,
)
# A dead host would be waited for image after image, and urllib3 would log each URL with its signature.
FOR_IMAGES = FOR_SERVER.new(total=2, connect=0, read=0)
