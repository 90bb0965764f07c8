"""The backend's entry in a project, with its password, and its webhook with its secret."""

from suffice.errors import SufficeError
from suffice.net import password
from suffice.settings import Settings
from suffice_label_studio import Json
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.results import versions

CONNECTED, SETUP_FAILED = "CO", "ER"  # a backend's states. The server checks it whenever it is listed


def backend_url(settings: Settings) -> str:
    return (settings.backend_url or f"http://{settings.host}:{settings.port}").rstrip("/")


def backends(remote: RemoteProject) -> tuple[list[Json], list[Json]]:
    """Ours, and the team's own."""
    found = remote.backends()
    return [b for b in found if b["title"] == versions.TITLE], [b for b in found if b["title"] != versions.TITLE]


def login(settings: Settings) -> Json:
    secret = password.ensure(settings.home)
    return {"auth_method": "BASIC_AUTH", "basic_auth_user": password.USER, "basic_auth_pass": secret}


def is_registered(remote: RemoteProject, ours: list[Json], settings: Settings) -> bool:
    url = backend_url(settings)
    here = (each for each in ours if each["url"].rstrip("/") == url and each["is_interactive"])
    return any(each["state"] != SETUP_FAILED and has_password(remote, each, settings) for each in here)


def has_password(remote: RemoteProject, backend: Json, settings: Settings) -> bool:
    """The server never shows the password that it has. The webhook's secret follows from it, and is written last."""
    known = password.read(settings.home)
    sent = [each["headers"].get(password.WEBHOOK_HEADER) for each in hooks(remote, backend["url"])]
    return known is not None and backend["auth_method"] == "BASIC_AUTH" and password.webhook_secret(known) in sent


def hooks(remote: RemoteProject, url: str) -> list[Json]:
    return [each for each in remote.webhooks() if each["url"] == f"{url.rstrip('/')}/webhook"]


def register(remote: RemoteProject, project: Json, settings: Settings, ours: list[Json]) -> None:
    """In place of `ours`. The server adds the webhook by itself."""
    url = backend_url(settings)
    hook = f"{url}/webhook"
    is_new = not hooks(remote, url)
    with remote.restore_point() as point:
        point.note_settings(project, ["model_version"])
        if is_new:
            point.webhooks.append(hook)
    known = {backend["id"] for backend in ours}
    fields = {"project": remote.id, "title": versions.TITLE, "url": url, "is_interactive": True}
    try:
        remote.client.call("POST", "/api/ml/", fields | login(settings))
    except Refused as error:
        for backend in backends(remote)[0]:  # a refused webhook leaves a dead backend behind
            if backend["id"] not in known:
                remote.client.call("DELETE", f"/api/ml/{backend['id']}")
        raise _explain(error, url) from error
    for backend in ours:
        remote.client.call("DELETE", f"/api/ml/{backend['id']}")
    secret = {password.WEBHOOK_HEADER: password.webhook_secret(password.ensure(settings.home))}
    for each in remote.webhooks():
        path = f"/api/webhooks/{each['id']}/"
        if each["url"] == hook:  # an edit without the actions would clear them
            remote.client.call("PATCH", path, {"headers": each["headers"] | secret, "actions": each["actions"]})
        elif each["url"] in point.webhooks:  # at an earlier address
            remote.client.call("DELETE", path)


def unreachable(url: str) -> SufficeError:
    return SufficeError(
        f"Label Studio cannot reach Suffice at {url}. Start `suffice serve`, and if the server knows it by "
        "another address, give that to `suffice connect` with --backend-url."
    )


def _explain(error: Refused, url: str) -> SufficeError:
    if error.status == 403:
        return SufficeError(
            f"Label Studio refuses {url}, a local or private address. Give Suffice a public one with "
            "--backend-url, or restart Label Studio with ML_BLOCK_LOCAL_IP=false (switches off that check for "
            "model backends) and SSRF_PROTECTION_ENABLED=false (switches it off for webhooks and imports by "
            "URL, for the whole server, so its users can make it call internal hosts)."
        )
    if "health check failed" in str(error):
        return unreachable(url)
    if "401 Client Error" in str(error):
        return SufficeError(
            f"The backend at {url} has another password. Give this command the {password.VARIABLE} and "
            "SUFFICE_HOME that `suffice serve` has."
        )
    return error
