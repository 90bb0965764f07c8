"""CVAT's REST API through cvat-sdk, with plain JSON for replies and errors that name their cause."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urljoin, urlsplit

import cvat_sdk
import urllib3
from cvat_sdk.core.exceptions import CvatSdkException
from cvat_sdk.core.helpers import get_paginated_collection, make_request_headers
from cvat_sdk.core.uploading import DataUploader
from cvat_sdk.exceptions import ApiException

from suffice.errors import SufficeError
from suffice.net import retries
from suffice.net.addresses import has_login
from suffice_cvat import Json

TIMEOUT = urllib3.Timeout(connect=5, read=300)
PAGE_SIZE = 500


class CvatRefusal(SufficeError):
    """The server answered with an error. The status is 0 for a background request that did not succeed."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class CvatClient:
    """Sends requests to one CVAT server.

    Endpoints are named as in the SDK: "jobs.partial_update" is `jobs_api.partial_update`.
    """

    def __init__(self, url: str, token: str) -> None:
        self.url = url.strip().rstrip("/")
        token = token.strip()
        if not self.url.startswith(("http://", "https://")) or has_login(self.url):
            raise SufficeError("Set CVAT_URL to the server's address without a login, such as http://localhost:8080.")
        if not (token and token.isascii() and token.isprintable()):
            raise SufficeError("Set CVAT_ACCESS_TOKEN to a personal access token, from your profile in CVAT.")
        self._sdk = cvat_sdk.Client(self.url, check_server_version=False)
        self._api = self._sdk.api_client
        self._api.configuration.access_token = token
        # The SDK's own requests would wait for ever, follow redirects, and repeat writes.
        pool = self._api.rest_client.pool_manager
        overrides = {"timeout": TIMEOUT, "retries": retries.FOR_SERVER, "redirect": False}
        send = pool.request
        pool.request = lambda *arguments, **options: send(*arguments, **options | overrides)

    @classmethod
    def from_environment(cls) -> "CvatClient":
        return cls(os.environ.get("CVAT_URL", ""), os.environ.get("CVAT_ACCESS_TOKEN", ""))

    @cached_property
    def version(self) -> str:
        return str(self.call("server.retrieve_about")["version"])

    def is_at_least(self, release: tuple[int, int]) -> bool:
        """Tell whether the server is of that release or a later one."""
        return tuple(map(int, re.findall(r"\d+", self.version)[:2])) >= release

    def content(self, endpoint: str, **arguments: Any) -> bytes:
        """Call an endpoint, and return the body of its reply."""
        with self._explained(endpoint):
            _, response = self._endpoint(endpoint).call_with_http_info(**arguments, _parse_response=False)
            return bytes(response.data)

    def call(self, endpoint: str, **arguments: Any) -> Any:
        """Call an endpoint, and return the JSON of its reply, or None if that is empty."""
        with self._explained(endpoint):
            return json.loads(self.content(endpoint, **arguments) or "null")

    def list_all(self, kind: str, **filters: Any) -> list[Json]:
        """Fetch every page of a list, such as that of "jobs". An item that two pages show is returned once."""
        endpoint = self._endpoint(f"{kind}.list")
        with self._explained(f"{kind}.list"):
            items = get_paginated_collection(
                endpoint, return_json=True, page_size=PAGE_SIZE, _parse_response=False, **filters
            )
            return list({item["id"]: item for item in items}.values())

    def upload(self, task_id: int, files: Sequence[Path], **settings: Any) -> str:
        """Upload a task's files, and return the id of the background request that makes jobs of them."""
        with self._explained("the upload"):
            url = f"{self.url}/api/tasks/{task_id}/data/"
            reply = DataUploader(self._sdk).upload_files(url, list(files), **settings)
            return str(json.loads(reply.data)["rq_id"])

    def wait(self, request_id: str, action: str, timeout: float) -> Json:
        """Wait at most `timeout` seconds for a background request, and return its record.

        `action` completes the sentence "CVAT could not ..." in an error.
        """
        deadline = time.monotonic() + timeout
        pause = 0.1
        while True:
            request = self.call("requests.retrieve", id=request_id)
            if request["status"] == "finished":
                return dict(request)
            if request["status"] == "failed":
                raise CvatRefusal(f"CVAT could not {action}: {_last_line(request.get('message'))}")
            if time.monotonic() > deadline:
                raise CvatRefusal(f"CVAT did not {action} within {timeout:g} s. Check that its workers are running.")
            time.sleep(pause)
            pause = min(2 * pause, 3)

    @contextmanager
    def open_result(self, request: Json) -> Iterator[BinaryIO]:
        """Open the file that a background request made. Whichever host it names, the token goes only to ours."""
        address = urlsplit(request["result_url"])
        url = urljoin(self.url, f"/{address.path.lstrip('/')}?{address.query}")
        with self._explained("the download"):
            stream = self._api.rest_client.GET(url, headers=make_request_headers(self._api), _parse_response=False)
            stream.auto_close = False
            with stream:
                yield stream

    def _endpoint(self, name: str) -> Any:
        kind, _, action = name.partition(".")
        return getattr(getattr(self._api, f"{kind}_api"), f"{action}_endpoint")

    @contextmanager
    def _explained(self, subject: str) -> Iterator[None]:
        """Turn the SDK's errors into ours, with a message that names the `subject` of the request."""
        try:
            yield
        except ApiException as error:
            raise CvatRefusal(self._reason(error, subject), error.status or 0) from error
        except json.JSONDecodeError as error:
            raise SufficeError(f"{self.url} answered {subject} without JSON. Is CVAT_URL a CVAT server?") from error
        except (urllib3.exceptions.HTTPError, CvatSdkException) as error:
            raise SufficeError(
                f"CVAT does not answer at {self.url} ({type(error).__name__}). Check that it is running, and CVAT_URL."
            ) from error

    def _reason(self, error: Any, subject: str) -> str:
        if error.status == 401:
            return "CVAT refused the token in CVAT_ACCESS_TOKEN. It may be mistyped, expired or revoked."
        if error.status == 403:
            return f"CVAT does not allow {subject}. The token may be read-only, or its user may lack the right."
        if 300 <= error.status < 400:
            return f"{self.url} redirects {subject}. Set CVAT_URL to the server's exact address."
        body = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body or ""
        is_json = body.startswith(("{", "["))
        return f"CVAT answered {subject} with {error.status}: {body[:300] if is_json else error.reason}"


def _last_line(message: str | None) -> str:
    return (message or "it gave no reason").strip().splitlines()[-1]
