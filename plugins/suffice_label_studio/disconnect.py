"""Putting a project back as it was. Each step looks before it writes, so it can be run again."""

from suffice.errors import SufficeError
from suffice.progress import Track
from suffice_label_studio import Json, answers, tags, versions
from suffice_label_studio.client import Refused
from suffice_label_studio.connect import set_interactive
from suffice_label_studio.follow_ups import Link
from suffice_label_studio.remote import Remote
from suffice_label_studio.restore import RestorePoint


def disconnect(remote: Remote, track: Track) -> list[str]:
    point = RestorePoint.load(remote.store, remote.key)
    if point == RestorePoint() and versions.queue_number(remote.read()["model_version"]):
        raise SufficeError(
            f"This project's earlier settings are not in {remote.store.path}. Set SUFFICE_HOME to the folder "
            "that was in use when the plan was applied."
        )
    return [
        *_remove_backend(remote, point),
        *_restore_settings(remote, point),
        *_remove_follow_ups(remote),
        *_restore_overlaps(remote, point, track),
        *_remove_predictions(remote),
        *_remove_tags(remote, point),
        *_restore_backends(remote, point),
    ]


def _remove_backend(remote: Remote, point: RestorePoint) -> list[str]:
    ours = [backend for backend in remote.backends() if backend["title"] == versions.TITLE]
    for hook in remote.webhooks():
        if hook["url"] in point.webhooks:
            remote.client.call("DELETE", f"/api/webhooks/{hook['id']}/")
    for backend in ours:
        remote.client.call("DELETE", f"/api/ml/{backend['id']}")
    return [f"Removed the backend at {backend['url']}." for backend in ours]


def _restore_backends(remote: Remote, point: RestorePoint) -> list[str]:
    silenced = [b for b in remote.backends() if b["id"] in point.silenced_backends and not b["is_interactive"]]
    for backend in silenced:
        set_interactive(remote, backend, True)
    return [f"The backend {backend['title']!r} gets prompts again." for backend in silenced]


def _restore_settings(remote: Remote, point: RestorePoint) -> list[str]:
    project = remote.read()
    changes = {name: value for name, value in point.settings.items() if name != "label_config"}
    changes = {name: value for name, value in changes.items() if (project[name] or "") != (value or "")}
    done = [f"Restored {', '.join(changes)}."] if changes else []
    if "model_version" in changes:
        try:
            remote.client.call("PATCH", f"{remote.path}/", {"model_version": changes.pop("model_version") or ""})
        except Refused as error:
            if error.status != 400:
                raise
            remote.client.call("PATCH", f"{remote.path}/", {"model_version": ""})
            done.append(f"The predictions {point.settings['model_version']!r} are gone, so none is selected.")
    if changes:
        remote.client.call("PATCH", f"{remote.path}/", changes)
    return done


def _remove_follow_ups(remote: Remote) -> list[str]:
    """Those in which nobody has an annotation or a draft."""
    paths = [f"/api/tasks/{task['id']}/" for task in remote.tasks() if Link.of(task) and not task["annotations"]]
    untouched = [path for path in paths if not remote.client.call("GET", f"{path}drafts")]
    for path in untouched:
        remote.client.call("DELETE", path)
    return [f"Deleted {len(untouched)} follow-up tasks that nobody had touched."] if untouched else []


def _restore_overlaps(remote: Remote, point: RestorePoint, track: Track) -> list[str]:
    if not point.overlaps:
        return []
    project = remote.read()
    due = []
    for task in remote.tasks():
        fields = answers.overlap_fields(task, project, 1 if Link.of(task) else point.overlap(task, project))
        if any(task[name] != value for name, value in fields.items()):
            due.append((task["id"], fields))
    for number, fields in track(due, "Restoring overlaps", len(due)):
        remote.client.call("PATCH", f"/api/tasks/{number}/", fields)
    return [f"Restored the overlap of {len(due)} tasks."] if due else []


def _remove_predictions(remote: Remote) -> list[str]:
    stored = {each["model_version"] for task in remote.tasks() for each in versions.predictions(task)}
    ours = sorted(filter(versions.is_ours, stored))
    for version in ours:
        remote.client.call("DELETE", f"{remote.path}/model-versions", {"model_version": version})
    return ["Deleted Suffice's predictions."] if ours else []


def _remove_tags(remote: Remote, point: RestorePoint) -> list[str]:
    current = remote.read()["label_config"]
    names = tags.ours(current)
    if not names:
        return []
    original = point.settings.get("label_config") or current
    held = [name for name in names if not _accepts(remote, tags.remove(current, original, set(names) - {name}))]
    config = tags.remove(current, original, held)
    if config == current:
        return []
    remote.client.call("PATCH", f"{remote.path}/", {"label_config": config})
    removed = [name for name in names if name not in held]
    return [f"Removed the tags {', '.join(removed)}."] * bool(removed) + [
        f"Hid the tag {name}: annotations or drafts use it, so Label Studio will not let it go." for name in held
    ]


def _accepts(remote: Remote, config: str) -> bool:
    body: Json = {"label_config": config}
    try:
        remote.client.call("POST", f"{remote.path}/validate/", body)
    except Refused as error:
        if error.status != 400:
            raise
        return False
    return True
