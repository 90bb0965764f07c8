"""Label Studio's REST API. The token goes to the configured server and nowhere else."""

import json
import os
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from requests.adapters import HTTPAdapter

from suffice.errors import SufficeError
from suffice.net import retries
from suffice.net.addresses import PORTS, Host, has_login
from suffice.settings import Settings
from suffice_label_studio import Json

READING = 5, 120  # seconds to connect, and to wait for the answer
WRITING = 5, 600  # an import into a large project takes minutes
PAGE_SIZE = 1000
SMALLEST_PAGE = 10
# The server applies this one list to a task's fields and to those of its annotations.
TASK_FIELDS = (
    "id,data,meta,created_at,updated_at,overlap,is_labeled,predictions,"
    "annotations,completed_by,result,lead_time,was_cancelled,ground_truth,import_id"
)


class Refused(SufficeError):
    """The server answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NotJson(Refused):
    """The answer is not the API's, so the address is probably not the server's."""


class OverLimit(Refused):
    """The request is larger than the server or its gateway allows."""


class CutOff(Refused):
    """The gateway got no answer in time. The server may still be at work on the request."""


def selecting(tasks: Sequence[int]) -> Json:
    """Return the Data Manager's query for the tasks that have those ids."""
    return {"selectedItems": {"all": False, "included": list(tasks)}}


def where(field: str, operator: str, field_type: str, value: object) -> Json:
    """Return the Data Manager's query for the tasks that pass one filter."""
    condition = {"filter": f"filter:tasks:{field}", "operator": operator, "type": field_type, "value": value}
    return {"filters": {"conjunction": "and", "items": [condition]}}


class Client:
    """Calls one Label Studio's API with one account's token. Threads may share it."""

    def __init__(self, url: str, token: str, image_hosts: Sequence[Host] = (), public_url: str = "") -> None:
        self.url = url.strip().rstrip("/")
        self.public_url = public_url.strip().rstrip("/") or self.url  # at which people's browsers reach it
        self.image_hosts = image_hosts
        self._token = token.strip()
        self._access: str | None = None  # the short-lived token that a personal access token buys
        self._local = threading.local()

    @classmethod
    def from_environment(cls, settings: Settings) -> "Client":
        url = os.environ.get("LABEL_STUDIO_URL", "")
        token = os.environ.get("LABEL_STUDIO_API_KEY", "")
        return cls(url, token, settings.trusted_hosts, os.environ.get("LABEL_STUDIO_PUBLIC_URL", ""))

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Make one API call, and return its JSON."""
        response = self.send(method, self.url + path, json=body, params=query)
        return None if response.status_code == 204 else self._json(response, f"{method} {path}")

    def tasks(self, project: int) -> list[Json]:
        """Return every task, with its annotations and predictions. Reading one by its id would call the backend."""
        return sorted(self.each_task(project, TASK_FIELDS), key=lambda task: task["id"])

    def each_task(
        self, project: int | str, fields: str, page_size: int | None = None, among: Json | None = None
    ) -> Iterator[Json]:
        """Yield those fields of a project's tasks, page by page. `among` is a query from `selecting` or `where`."""
        query = {"project": project, "fields": "all", "include": fields, "resolve_uri": "false"}
        if among:
            query["query"] = json.dumps(among)
        seen: set[int] = set()
        page, size = 0, page_size or PAGE_SIZE
        total = 1  # until the first page tells
        while len(seen) < total:  # the server may shorten pages
            page += 1
            try:
                reply = self.call("GET", "/api/tasks", page=page, page_size=size, **query)
            except CutOff:
                if size < 2 * SMALLEST_PAGE:
                    raise
                page, size = 0, size // 4  # what has been seen is passed over
                continue
            except Refused as error:
                if error.status == 404 and page > 1:  # past the end, since the list changed meanwhile
                    return
                raise
            total = reply["total"]
            yield from (task for task in reply["tasks"] if task["id"] not in seen)
            seen.update(task["id"] for task in reply["tasks"])

    def count_tasks(self, project: int, among: Json) -> tuple[int, int]:
        """Count the tasks that a query selects, and their predictions."""
        reply = self.call("GET", "/api/tasks", project=project, page_size=1, include="id", query=json.dumps(among))
        return reply["total"], reply["total_predictions"]

    def owns(self, url: str) -> bool:
        """Tell whether an address lies under the server's."""
        return self.route(url) is not None

    def route(self, url: str) -> str | None:
        """Return the path of `url` under the server's address, read as the server would, or None if it is elsewhere."""
        try:
            ours, theirs = (
                urlsplit(requests.Request("GET", address).prepare().url or "") for address in (self.url, url)
            )
        except (requests.RequestException, ValueError):
            return None
        path, prefix = (re.sub("/+", "/", f"/{unquote(parts.path)}/") for parts in (theirs, ours))
        is_under = ours[:2] == theirs[:2] and path.startswith(prefix) and "/../" not in path
        return f"/{path.removeprefix(prefix)}" if is_under else None

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        """Send an authorised request to this server. Redirects are the caller's to follow."""
        if not (self.owns(self.url) and self.url.lower().startswith(("http://", "https://"))) or has_login(self.url):
            raise SufficeError(
                "Set LABEL_STUDIO_URL to the server's address without a login, such as http://localhost:8080."
            )
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise SufficeError("Set LABEL_STUDIO_API_KEY to the token under Account & Settings in Label Studio.")
        if not self.owns(url):
            raise SufficeError("The token goes only to addresses under LABEL_STUDIO_URL.")
        if self._token.count(".") != 2:
            return self._request(method, url, f"Token {self._token}", **options)
        # A personal access token is a JWT that buys access tokens, each good for five minutes.
        if self._access:
            response = self._request(method, url, f"Bearer {self._access}", **options)
            if response.status_code != 401:
                return response
        trade = self._request("POST", f"{self.url}/api/token/refresh/", None, json={"refresh": self._token})
        self._access = self._json(trade, "the personal access token")["access"]
        return self._request(method, url, f"Bearer {self._access}", **options)

    def _request(self, method: str, url: str, authorization: str | None, **options: Any) -> requests.Response:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
            for scheme in PORTS:
                self._local.session.mount(f"{scheme}://", HTTPAdapter(max_retries=retries.FOR_SERVER))
        session: requests.Session = self._local.session
        timeout = READING if method == "GET" else WRITING
        try:
            return session.request(method, url, auth=authorize, timeout=timeout, allow_redirects=False, **options)
        except requests.RequestException as error:
            raise SufficeError(
                f"Label Studio does not answer at {self.url} ({type(error).__name__}). "
                "Check that it is running, and LABEL_STUDIO_URL."
            ) from error
        finally:
            if url.startswith("http://"):  # on a connection that is kept, the bundled server answers 40 ms late
                session.close()

    def _json(self, response: requests.Response, subject: str) -> Any:
        """Return a response's content, or raise `Refused` with what to do about it."""
        status = response.status_code
        try:
            content = response.json()
        except ValueError:
            content = None
        if status == 401:
            raise Refused(
                "Label Studio refused the token in LABEL_STUDIO_API_KEY. Use a personal access token from "
                "Account & Settings; a legacy token works only where the organization allows them.",
                status,
            )
        if status == 413:
            raise OverLimit(
                f"{subject} is larger than {self.url} allows. Raise the limit of its gateway, which in nginx is "
                "client_max_body_size.",
                status,
            )
        if status in (502, 504):
            raise CutOff(f"Label Studio answered {subject} with {status}: its gateway got no answer in time.", status)
        if content is None and status < 500 and status != 429:
            raise NotJson(
                f"{self.url} answered {subject} with {status} and no JSON. Set LABEL_STUDIO_URL to the "
                "server's exact address, with https if it redirects there.",
                status,
            )
        if status >= 300:
            reason = content.get("validation_errors") or content.get("detail") if isinstance(content, dict) else ""
            raise Refused(f"Label Studio answered {subject} with {status}: {reason or response.reason}", status)
        return content
