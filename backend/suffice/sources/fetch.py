"""Fetching an image that lies outside the annotation server. No credential goes with the request."""

import base64
import binascii
from urllib.parse import unquote_to_bytes, urlsplit

import requests

from suffice.errors import ImageError

TIMEOUT = (5, 60)  # seconds to connect, and between bytes


def fetch(url: str) -> bytes:
    """The content of an http, https or data: URL."""
    if url.startswith("data:"):
        return _inline(url)
    try:
        response = requests.get(url, timeout=TIMEOUT)
    except (requests.RequestException, ValueError) as error:
        # The error's own text would repeat the URL, whose query may be a signature.
        raise ImageError(f"cannot be fetched ({type(error).__name__})") from error
    if not response.ok:
        raise ImageError(f"cannot be fetched ({urlsplit(url).hostname} answered {response.status_code})")
    return response.content


def _inline(url: str) -> bytes:
    header, _, payload = url.partition(",")
    content = unquote_to_bytes(payload)
    try:
        return base64.b64decode(content) if header.endswith(";base64") else content
    except binascii.Error as error:
        raise ImageError(f"is a data: URL with broken base64 ({error})") from error
