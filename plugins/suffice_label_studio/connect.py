"""Adding Suffice to a project that a team already has."""

from suffice.errors import SufficeError
from suffice.projects import Preview
from suffice.settings import Settings
from suffice_label_studio import Json, tags, versions
from suffice_label_studio.client import Refused
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.remote import Remote

SHOWING = {"show_collab_predictions": True, "reveal_preannotations_interactively": False}


def preview(remote: Remote, settings: Settings) -> Preview:
    project = remote.read()
    config, added = tags.add(project["label_config"])
    labels = LabelingConfig.parse(config).mask_labels
    if settings.label is not None and settings.label not in labels:
        raise SufficeError(f"The project has no label {settings.label!r}. Choose from: {', '.join(labels)}.")
    ours, theirs = _backends(remote)

    changes = [f"Add to the labeling config: {tag}" for tag in added]
    if not _is_registered(ours, settings):
        changes.append(f"Register the backend at {backend_url(settings)}")
    changes += [f"Stop sending prompts to the backend {b['title']!r}" for b in theirs if b["is_interactive"]]
    changes += [f"Set {name} to {value!r}" for name, value in _settings(project, theirs).items()]
    asked_before = ours and not any(backend["is_interactive"] for backend in theirs)
    return Preview(changes, None if asked_before else _conflict(project, theirs))


def connect(remote: Remote, settings: Settings) -> None:
    project = remote.read()
    config, _ = tags.add(project["label_config"])
    ours, theirs = _backends(remote)
    wanted = _settings(project, theirs) | {"label_config": config}
    if not _is_registered(ours, settings):  # first, since it is the step most likely to be refused
        _register(remote, project, settings, ours)
    for backend in theirs:
        if backend["is_interactive"]:
            with remote.restore_point() as point:
                point.silenced_backends.append(backend["id"])
            set_interactive(remote, backend, False)
    # Registering makes the backend the project's model if it had none.
    remote.update(remote.read(), {"model_version": project["model_version"] or ""} | wanted)


def backend_url(settings: Settings) -> str:
    return (settings.backend_url or f"http://{settings.host}:{settings.port}").rstrip("/")


def set_interactive(remote: Remote, backend: Json, interactive: bool) -> None:
    """The server checks the backend's health on every edit, from the fields that the edit carries."""
    fields = {name: backend[name] for name in ("url", "project")} | {"is_interactive": interactive}
    if backend.get("auth_method") == "BASIC_AUTH":  # an empty password means the stored one
        fields |= {"auth_method": "BASIC_AUTH", "basic_auth_user": backend["basic_auth_user"], "basic_auth_pass": ""}
    try:
        remote.client.call("PATCH", f"/api/ml/{backend['id']}", fields)
    except Refused as error:
        raise SufficeError(
            f"The backend {backend['title']!r} cannot be changed while it does not answer at {backend['url']}. "
            "Start it, or remove it under Settings > Model, and run this again."
        ) from error


def _backends(remote: Remote) -> tuple[list[Json], list[Json]]:
    found = remote.backends()
    return [b for b in found if b["title"] == versions.TITLE], [b for b in found if b["title"] != versions.TITLE]


def _is_registered(ours: list[Json], settings: Settings) -> bool:
    return any(b["url"].rstrip("/") == backend_url(settings) and b["is_interactive"] for b in ours)


def _settings(project: Json, theirs: list[Json]) -> Json:
    """Until a plan is applied, the server asks for advice task by task. It only asks its first backend."""
    live = not theirs and not versions.is_ours(project["model_version"])
    wanted: Json = SHOWING | ({"model_version": versions.TITLE} if live else {})
    return {name: value for name, value in wanted.items() if project[name] != value}


def _conflict(project: Json, theirs: list[Json]) -> str | None:
    carried = "Its stored pre-annotations are carried into Suffice's predictions, and `disconnect` undoes all this."
    if theirs:
        return (
            f"This project has a model of its own, {theirs[0]['title']!r}. Label Studio sends prompts to one "
            "backend and shows one version of predictions. Suffice would take the prompts now, and once a plan "
            f"is applied the other model would no longer be asked as tasks open. {carried}"
        )
    shown = project["model_version"]
    if project["total_predictions_number"] and not versions.is_ours(shown) and shown != versions.PRELABEL:
        return (
            f"This project has predictions from a model of its own, {shown or 'unnamed'!r}. "
            f"Label Studio shows one version of predictions, and Suffice's would take its place. {carried}"
        )
    return None


def _register(remote: Remote, project: Json, settings: Settings, ours: list[Json]) -> None:
    url = backend_url(settings)
    hook = f"{url}/webhook"
    with remote.restore_point() as point:
        point.note_settings(project, ["model_version"])
        if all(each["url"] != hook for each in remote.webhooks()):
            point.webhooks.append(hook)
    known = {backend["id"] for backend in remote.backends()}
    fields = {"project": remote.id, "title": versions.TITLE, "url": url, "is_interactive": True}
    try:
        remote.client.call("POST", "/api/ml/", fields)
    except Refused as error:
        for backend in remote.backends():  # a refused webhook leaves a dead backend behind
            if backend["id"] not in known and backend["title"] == versions.TITLE:
                remote.client.call("DELETE", f"/api/ml/{backend['id']}")
        raise _explain(error, url) from error
    for backend in ours:  # at an earlier address
        remote.client.call("DELETE", f"/api/ml/{backend['id']}")
    for each in remote.webhooks():
        if each["url"] != hook and each["url"] in point.webhooks:
            remote.client.call("DELETE", f"/api/webhooks/{each['id']}/")


def _explain(error: Refused, url: str) -> SufficeError:
    if error.status == 403:
        return SufficeError(
            f"Label Studio refuses {url}, a local or private address. Give Suffice a public one with "
            "--backend-url, or restart Label Studio with ML_BLOCK_LOCAL_IP=false (switches off that check for "
            "model backends) and SSRF_PROTECTION_ENABLED=false (switches it off for webhooks and imports by "
            "URL, for the whole server, so its users can make it call internal hosts)."
        )
    if "health check failed" in str(error):
        return SufficeError(
            f"Label Studio cannot reach Suffice at {url}. Start `suffice serve`, and if the server knows it by "
            "another address, give that with --backend-url."
        )
    return error
