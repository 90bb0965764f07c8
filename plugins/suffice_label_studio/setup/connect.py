"""Adding Suffice to a project that a team already has."""

from suffice.errors import SufficeError
from suffice.servers.protocol import Preview
from suffice.settings import Settings
from suffice_label_studio import Json
from suffice_label_studio.api import classes
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.labeling import guide, tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import versions
from suffice_label_studio.setup.registration import (
    backend_url,
    backends,
    comes_before,
    is_registered,
    lack_of_webhook,
    login,
    our_backends,
    register,
)
from suffice_label_studio.setup.release import Release

SHOWING = {"show_collab_predictions": True, "reveal_preannotations_interactively": False}


def preview(remote: RemoteProject, settings: Settings) -> Preview:
    """Say what `connect` would change, without changing anything."""
    release = Release.of(remote.client)
    release.require_supported()
    project = remote.read()
    config, added = tags.add(project["label_config"], release.takes_reminder)
    parsed = classes.read_config(remote.store, remote.key, config)
    require_label(parsed, settings)
    ours, theirs = backends(remote)

    changes = [f"Add to the labeling config: {tag}" for tag in added]
    if config != project["label_config"]:
        changes.append("Fit Suffice's rows of labels, its keys and its style sheet to the project's present classes")
    if _instructions(project, config) != project.get(guide.FIELD):
        changes.append("Add a guide for annotators to the end of the instructions")
    if not is_registered(remote, ours, settings) or comes_before(ours, theirs):
        changes.append(f"Register the backend at {backend_url(settings)}, with a password and a webhook secret")
    interactive = [backend for backend in theirs if backend["is_interactive"]]
    changes += [f"Stop sending prompts to the backend {backend['title']!r}" for backend in interactive]
    changes += [f"Set {name} to {value!r}" for name, value in _setting_changes(project, theirs).items()]
    asked_before = bool(ours) and not interactive
    limits = [*release.limits, *filter(None, [lack_of_webhook(backend_url(settings))])]
    conflict = None if asked_before else _conflict(project, theirs)
    return Preview(changes, conflict, str(release), limits, len(parsed.mask_labels))


def connect(remote: RemoteProject, settings: Settings) -> None:
    """Add whichever of the backend, the tags and the settings the project lacks, and save what they replace."""
    project = remote.read()
    config, _ = tags.add(project["label_config"], Release.of(remote.client).takes_reminder)
    classes.remember(remote, project["label_config"])
    ours, theirs = backends(remote)
    wanted = _setting_changes(project, theirs) | {"label_config": config}
    with remote.restore_point() as point:
        if not point.settings:  # what an earlier `prelabel --push` set is a part of what is found now
            point.overlaps.clear()
        point.connected_at = point.connected_at or connected_at(ours)
    # First, since it is the step most likely to be refused. Adding ours anew puts it behind the team's.
    if not is_registered(remote, ours, settings) or comes_before(ours, theirs):
        register(remote, project, settings, ours)
        wanted = {"model_version": project["model_version"] or ""} | wanted  # registering selects it if none is
        registered = connected_at(our_backends(remote))
        with remote.restore_point() as point:
            point.connected_at = point.connected_at or registered
    for backend in theirs:
        if backend["is_interactive"]:
            with remote.restore_point() as point:
                point.silenced_backends.append(backend["id"])
            is_us = backend["url"].rstrip("/") == backend_url(settings)  # added by hand, before there was a password
            set_interactive(remote, backend, False, login(settings) if is_us else None)
    if wanted["label_config"] == project["label_config"]:  # so that an edit of the team's meanwhile is not undone
        del wanted["label_config"]
    project = remote.read()
    remote.update(project, wanted)
    # Not saved for `disconnect`, which takes the guide out of whatever the team's text is by then.
    if (instructions := _instructions(project, config)) != project.get(guide.FIELD):
        remote.client.call("PATCH", f"{remote.path}/", {guide.FIELD: instructions})


def connected_at(ours: list[Json]) -> str | None:
    """Return when Suffice's backend was added to the project, or None if it is not there."""
    return min((backend["created_at"] for backend in ours), default=None)


def require_label(config: LabelingConfig, settings: Settings) -> None:
    """Refuse a `label` setting that is not a class of the project's masks."""
    labels = config.mask_labels
    if settings.label is not None and config.present_name(settings.label) not in labels:
        raise SufficeError(f"The project has no label {settings.label!r}. Choose from: {', '.join(labels)}.")


def set_interactive(remote: RemoteProject, backend: Json, interactive: bool, new_login: Json | None = None) -> None:
    """Switch a backend's prompts on or off. The server checks its health on every edit, from the edit's fields."""
    fields = {name: backend[name] for name in ("url", "project")} | {"is_interactive": interactive}
    if backend.get("auth_method") == "BASIC_AUTH":  # an empty password means the stored one
        fields |= {"auth_method": "BASIC_AUTH", "basic_auth_user": backend["basic_auth_user"], "basic_auth_pass": ""}
    try:
        remote.client.call("PATCH", f"/api/ml/{backend['id']}", fields | (new_login or {}))
    except Refused as error:
        raise SufficeError(
            f"The backend {backend['title']!r} cannot be changed while it does not answer at {backend['url']}. "
            "Start it, or remove it under Settings > Model, and run this again."
        ) from error


def _instructions(project: Json, config: str) -> str:
    return guide.added_to(project.get(guide.FIELD) or "", LabelingConfig.parse(config))


def _setting_changes(project: Json, theirs: list[Json]) -> Json:
    """Return the project's settings that must change for advice and masks to show."""
    wanted: Json = dict(SHOWING)
    # Until a plan is applied, the server asks for advice task by task. It only asks its first backend.
    if not theirs and not versions.is_ours(project["model_version"]):
        wanted["model_version"] = versions.TITLE
    return {name: value for name, value in wanted.items() if project[name] != value}


def _conflict(project: Json, theirs: list[Json]) -> str | None:
    """Say which model of the team's Suffice would displace, or return None if there is none."""
    carried = "Its stored pre-annotations are carried into Suffice's predictions, and `disconnect` undoes all this."
    if theirs:
        return (
            f"This project has a model of its own, {theirs[0]['title']!r}. Label Studio sends prompts to one "
            "backend and shows one version of predictions. Suffice would take the prompts, and "
            f"`suffice run` would have the other model predict the tasks that come next. {carried}"
        )
    shown = project["model_version"]
    if project["total_predictions_number"] and not versions.is_ours(shown) and shown != versions.PRELABEL:
        return (
            f"This project has predictions from a model of its own, {shown or 'unnamed'!r}. "
            f"Label Studio shows one version of predictions, and Suffice's would take its place. {carried}"
        )
    return None
