"""The backend's entry in a project, with its password, and its webhook with its secret."""

import re
from urllib.parse import urlsplit

import requests
from requests.auth import HTTPBasicAuth

from suffice.errors import SufficeError
from suffice.net import password
from suffice.settings import Settings
from suffice_label_studio import Json
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.results import versions

# A backend's states. The server checks it whenever it is listed.
CONNECTED = "CO"
SETUP_FAILED = "ER"
# The hosts to which the server sends webhooks: this one, an IP address, or a name with a domain and no underscore.
WEBHOOK_HOST = re.compile(r"localhost|\d+(\.\d+){3}|.*:.*|([^._]+\.)+[^\d._]{2,}\.?")


def backend_url(settings: Settings) -> str:
    """Return the address at which Label Studio is to find the backend."""
    return (settings.backend_url or f"http://{settings.host}:{settings.port}").rstrip("/")


def lack_of_webhook(url: str) -> str | None:
    """Say why the server will send no webhooks to a backend at that address, or return None if it will."""
    if WEBHOOK_HOST.fullmatch(host := urlsplit(url).hostname or ""):
        return None
    return (
        f"Label Studio sends no webhook to a host such as {host!r}, so answers are noticed late and rough contours "
        "wait for their masks. Give `suffice connect` a --backend-url whose host has a dot and no underscore."
    )


def backends(remote: RemoteProject) -> tuple[list[Json], list[Json]]:
    """Return the project's backends that are Suffice's, and those that are the team's own."""
    listed = remote.backends()
    ours = [backend for backend in listed if backend["title"] == versions.TITLE]
    theirs = [backend for backend in listed if backend["title"] != versions.TITLE]
    return ours, theirs


def comes_before(ours: list[Json], theirs: list[Json]) -> bool:
    """Tell whether Suffice's backend was added before any of the team's. Only the first is asked for predictions."""
    return bool(ours and theirs) and min(backend["id"] for backend in ours) < min(backend["id"] for backend in theirs)


def our_backends(remote: RemoteProject) -> list[Json]:
    ours, _ = backends(remote)
    return ours


def login(settings: Settings) -> Json:
    """Return the fields that give a backend's entry this machine's password, which is made if there is none."""
    secret = password.ensure(settings.home)
    return {"auth_method": "BASIC_AUTH", "basic_auth_user": password.USER, "basic_auth_pass": secret}


def is_registered(remote: RemoteProject, ours: list[Json], settings: Settings) -> bool:
    """Tell whether one of `ours` is at the right address, gets prompts, and has the right password."""
    url = backend_url(settings)
    here = (backend for backend in ours if backend["url"].rstrip("/") == url and backend["is_interactive"])
    return any(backend["state"] != SETUP_FAILED and has_password(remote, backend, settings) for backend in here)


def has_password(remote: RemoteProject, backend: Json, settings: Settings) -> bool:
    """Tell whether a backend's entry has this machine's password.

    The server never shows the password that it has. The webhook's secret follows from it, and is written last.
    Where there can be no webhook, the backend's state has to tell.
    """
    known = password.read(settings.home)
    if known is None or backend["auth_method"] != "BASIC_AUTH":
        return False
    sent = [hook["headers"].get(password.WEBHOOK_HEADER) for hook in webhooks_to(remote, backend["url"])]
    return password.webhook_secret(known) in sent or (not sent and lack_of_webhook(backend["url"]) is not None)


def webhooks_to(remote: RemoteProject, url: str) -> list[Json]:
    """Return the project's webhooks that call the backend at that address."""
    return [hook for hook in remote.webhooks() if hook["url"] == f"{url.rstrip('/')}/webhook"]


def register(remote: RemoteProject, project: Json, settings: Settings, ours: list[Json]) -> None:
    """Add the backend to the project in place of `ours`. The server adds the webhook by itself."""
    url = backend_url(settings)
    hook_url = f"{url}/webhook"
    is_new = not webhooks_to(remote, url)
    with remote.restore_point() as point:
        point.note_settings(project, ["model_version"])
        if is_new:
            point.webhooks.append(hook_url)
    known = {backend["id"] for backend in ours}
    fields = {"project": remote.id, "title": versions.TITLE, "url": url, "is_interactive": True}
    try:
        remote.client.call("POST", "/api/ml/", fields | login(settings))
    except Refused as error:
        for backend in our_backends(remote):  # a refused webhook leaves a dead backend behind
            if backend["id"] not in known:
                remote.client.call("DELETE", f"/api/ml/{backend['id']}")
        raise _explain(error, settings) from error
    for backend in ours:
        remote.client.call("DELETE", f"/api/ml/{backend['id']}")
    secret = {password.WEBHOOK_HEADER: password.webhook_secret(password.ensure(settings.home))}
    for hook in remote.webhooks():
        path = f"/api/webhooks/{hook['id']}/"
        if hook["url"] == hook_url:  # an edit without the actions would clear them
            remote.client.call("PATCH", path, {"headers": hook["headers"] | secret, "actions": hook["actions"]})
        elif hook["url"] in point.webhooks:  # at an earlier address
            remote.client.call("DELETE", path)


def unreachable(url: str) -> SufficeError:
    """Return the error for a backend that Label Studio cannot reach."""
    return SufficeError(
        f"Label Studio cannot reach Suffice at {url}. Start `suffice serve`, and if the server knows it by "
        "another address, give that to `suffice connect` with --backend-url."
    )


def _explain(error: Refused, settings: Settings) -> SufficeError:
    """Return an error that says what to do about the server's refusal of the backend."""
    url = backend_url(settings)
    if error.status == 403:
        return SufficeError(
            f"Label Studio refuses {url}, a local or private address. Give Suffice a public one with "
            "--backend-url, or restart Label Studio with ML_BLOCK_LOCAL_IP=false (switches off that check for "
            "model backends) and SSRF_PROTECTION_ENABLED=false (switches it off for webhooks and imports by "
            "URL, for the whole server, so its users can make it call internal hosts)."
        )
    if error.status != 400:
        return error
    # The server has this one status for a backend that is down and for one that turns it away.
    if _refuses_our_password(settings):
        return SufficeError(
            f"The backend at {url} has another password. Give this command the {password.VARIABLE} and "
            "SUFFICE_HOME that `suffice serve` has."
        )
    return SufficeError(f"{unreachable(url)} {error}")


def _refuses_our_password(settings: Settings) -> bool:
    """Log in to the backend as Label Studio has just tried to, and tell whether it says no."""
    account = HTTPBasicAuth(password.USER, password.ensure(settings.home))
    with requests.Session() as session:
        session.trust_env = False  # so that the password passes through no proxy
        try:
            reply = session.get(f"{backend_url(settings)}/versions", auth=account, timeout=5, allow_redirects=False)
        except (requests.RequestException, ValueError):
            return False
    return reply.status_code == 401
