"""A task's image: its name, and its bytes from wherever the task keeps it."""

import base64
import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit

import requests

from suffice.errors import ImageError
from suffice.net.addresses import Host
from suffice.net.fetch import MOST_REDIRECTS, download, fetch
from suffice.sources import names
from suffice.sources.folder import SUFFIXES
from suffice.sources.urls import is_in_storage, without_login
from suffice_label_studio.api.client import Client

FILE = "file"  # the data field that names the local image from which a task was pre-labeled
SERVED_PATH = re.compile(r"/(data/upload/\d+/|data/local-files/?\?|tasks/\d+/(resolve|presign)/).*")
STORAGE_ROUTE = re.compile(r"/(data/upload|storage-data|(tasks|projects)/\d+/(resolve|presign))/")
HINTS = {
    401: "check LABEL_STUDIO_API_KEY",
    403: "the token's account may not read it, or the server has LOCAL_FILES_SERVING_ENABLED off",
    404: "the file is gone, or no storage of the project covers it",
    424: "the storage has no such file, or does not answer",
}


def image_name(task: int, address: str, copied: object = "") -> str:
    """Return what messages call a task's image, such as `cat.jpg (task 7)`.

    A login and a query are left out, since they may be secret. `copied` names the file that a data: URL holds.
    """
    path = re.split(r"[?&#]", without_login(address).replace("/?d=", "/"))[0]
    file = copied if address.startswith("data:") else PurePosixPath(unquote(path)).name
    return f"{file} (task {task})" if file else f"task {task}"


def file_names(task: object, address: str, copied: object) -> tuple[str, ...]:
    """Return what the image may be called on the team's own disk, the plainest first."""
    is_file = isinstance(copied, str) and PurePosixPath(copied).suffix.lower() in SUFFIXES
    return (*([str(copied)] if is_file else []), *names.file_names(address)) or (f"task-{task}",)


def read_image(client: Client, owner: str, address: str) -> bytes:
    """Fetch an image's bytes. `owner` is `tasks/ID`, or `projects/ID` for a task that is yet to be imported."""
    if not address:
        raise ImageError("has no image in the field that the labeling config names")
    if address.startswith("data:"):
        return fetch(address)
    if client.owns(address):
        return _from_server(client, address)
    if re.match(r"(?i)https?://", address):
        try:
            return fetch(address, _trusted(client))
        except ImageError:
            # The server writes its public name into its links, and Suffice may know it by another.
            if client.url and (served := SERVED_PATH.search(address)):
                return _from_server(client, client.url + served[0])
            raise
    if is_in_storage(address):
        uri = base64.urlsafe_b64encode(address.encode()).decode()
        return _from_server(client, f"{client.url}/{owner}/presign/?fileuri={uri}")  # every release has this route
    prefix = urlsplit(client.url).path
    path = f"/{address.lstrip('/')}".removeprefix(f"{prefix}/")
    url = f"{client.url}/{path.lstrip('/')}"
    if client.owns(client.url) and not client.owns(url):
        raise ImageError("has a path that leads out of Label Studio")
    return _from_server(client, url)


def _from_server(client: Client, url: str) -> bytes:
    """Fetch a file from Label Studio. Only a route that serves files may redirect to a private host, its storage."""
    for _ in range(MOST_REDIRECTS):
        route = client.route(url) or ""
        if route.startswith("/api/"):  # reading a task would call the backend, which would read the task
            raise ImageError("has an address in Label Studio's API, which holds no images")
        with client.send("GET", url, stream=True) as response:
            if not response.is_redirect:
                return _content(client, response)
        try:
            url = urljoin(url, response.headers["Location"])
            storage = [Host.of(url)] if STORAGE_ROUTE.match(route) else []
        except ValueError:
            raise ImageError("cannot be fetched (Label Studio redirects to a broken address)") from None
        if not client.owns(url):
            return fetch(url, [*_trusted(client), *storage])
    raise ImageError("cannot be fetched (too many redirects)")


def _content(client: Client, response: requests.Response) -> bytes:
    status = response.status_code
    try:
        if status != 200:
            hint = HINTS.get(status, response.reason)
            raise ImageError(f"cannot be fetched (Label Studio answered {status}: {hint})")
        return download(response)
    except ImageError:
        if status not in HINTS:  # raises if the server is down, which must not get the image withheld as unreadable
            client.call("GET", "/health")
        raise


def _trusted(client: Client) -> list[Host]:
    """Return the hosts from which an image is fetched even if they are private."""
    hosts = list(client.image_hosts)
    if client.owns(client.url):  # which it does unless its address is missing or malformed
        hosts.append(Host.of(client.url))
    return hosts
