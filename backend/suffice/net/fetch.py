"""Fetching an image that lies outside the annotation server. None of our credentials goes with the request."""

import base64
import binascii
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy

from suffice.errors import ImageError
from suffice.imaging.limits import require_bytes
from suffice.net import retries
from suffice.net.addresses import PORTS, Host, is_allowed

TIMEOUT = (5, 30)  # seconds to connect, and between bytes
LONGEST_DOWNLOAD = 120  # seconds
MOST_REDIRECTS = 5
MOST_ADDRESSES = 4  # of one name, that are tried


def fetch(url: str, trusted: Sequence[Host] = ()) -> bytes:
    """Return the content of a data:, http or https URL.

    The host, and that of every redirect, must be public or `trusted`.
    """
    if url.startswith("data:"):
        return _decode_data_url(url)
    for _ in range(1 + MOST_REDIRECTS):
        with _as_image_error(), ExitStack() as stack:
            response = _get(url, trusted, stack)
            if not response.ok:
                raise ImageError(f"cannot be fetched ({urlsplit(url).hostname} answered {response.status_code})")
            if not response.is_redirect:
                return download(response)
            url = urljoin(url, response.headers["Location"])
    raise ImageError("cannot be fetched (too many redirects)")


def download(response: requests.Response) -> bytes:
    """Read a streamed body, within the limits on its size and time."""
    with _as_image_error(), response:
        require_bytes(response.raw.length_remaining or 0)
        content = bytearray()
        deadline = time.monotonic() + LONGEST_DOWNLOAD
        while chunk := response.raw.read1(1 << 20, decode_content=True):
            content += chunk
            require_bytes(len(content))
            if time.monotonic() > deadline:
                raise ImageError(f"cannot be fetched (it takes over {LONGEST_DOWNLOAD} s)")
        return bytes(content)


class _Adapter(HTTPAdapter):
    """Connects to the address that was checked, so that a second lookup cannot lead elsewhere."""

    def __init__(self, address: str | None) -> None:
        super().__init__(max_retries=retries.FOR_IMAGES)
        self._address = address

    def build_connection_pool_key_attributes(self, *arguments: Any, **named: Any) -> Any:
        host, options = super().build_connection_pool_key_attributes(*arguments, **named)
        if self._address is None:
            return host, options
        return {**host, "host": self._address}, {**options, "server_hostname": host["host"]}


def _get(url: str, trusted: Sequence[Host], stack: ExitStack) -> requests.Response:
    """Send one request, to each allowed address in turn until one connects. `stack` closes what is opened."""
    request = requests.Request("GET", url, {"User-Agent": "Suffice", "Accept": "*/*"}).prepare()
    url = request.url or ""
    parts = urlsplit(url)
    if parts.scheme not in PORTS:
        raise ImageError("cannot be fetched (it is not at an http or https address)")
    request.headers["Host"] = parts.netloc.rpartition("@")[2]
    options: Any = requests.Session().merge_environment_settings(url, {}, True, None, None)
    has_proxy = bool(select_proxy(url, options["proxies"]))

    def send(address: str | None) -> requests.Response:
        adapter = stack.enter_context(closing(_Adapter(address)))
        return stack.enter_context(adapter.send(request, timeout=TIMEOUT, **options))

    *others, last = _allowed_addresses(parts.hostname or "", parts.port or PORTS[parts.scheme], trusted, has_proxy)
    for address in others:
        with suppress(requests.ConnectionError):
            return send(address)
    return send(last)


def _allowed_addresses(name: str, port: int, trusted: Sequence[Host], has_proxy: bool) -> list[str | None]:
    """Return the addresses to try, or refuse the host. None stands for the name itself, which a proxy is given."""
    addresses: list[str | None]
    try:
        found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
        addresses = [str(socket_address[0]) for *_, socket_address in found]
    except socket.gaierror as error:
        if not has_proxy:
            raise ImageError(f"cannot be fetched (the name {name} is not known)") from error
        addresses = [None]
    allowed = [address for address in addresses if is_allowed(name, port, address, trusted)]
    if not allowed or (has_proxy and allowed != addresses):  # a proxy may pick any of them
        raise ImageError(f"is at {name}, which is not a public address; to allow it, list it in SUFFICE_IMAGE_HOSTS")
    return [None] if has_proxy else allowed[:MOST_ADDRESSES]


@contextmanager
def _as_image_error() -> Iterator[None]:
    """Turn the errors of a request into an `ImageError`."""
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        # The error's own text would repeat the URL, whose query may be a signature.
        raise ImageError(f"cannot be fetched ({type(error).__name__})") from None


def _decode_data_url(url: str) -> bytes:
    header, _, payload = url.partition(",")
    content = unquote_to_bytes(payload)
    try:
        return base64.b64decode(content) if header.endswith(";base64") else content
    except binascii.Error as error:
        raise ImageError(f"is a data: URL with broken base64 ({error})") from error
