"""Putting a project back as it was. Each step looks before it writes, so it can be run again."""

from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice_label_studio import Json
from suffice_label_studio.annotations import answers, timing
from suffice_label_studio.annotations.families import families_of
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import bulk, classes, drafts
from suffice_label_studio.api.client import Refused
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.api.restore import RestorePoint
from suffice_label_studio.labeling import guide, tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import versions
from suffice_label_studio.setup.connect import set_interactive
from suffice_label_studio.setup.leftovers import leftovers
from suffice_label_studio.setup.registration import our_backends


def disconnect(remote: RemoteProject, track: Track) -> list[str]:
    """Undo what Suffice changed, and return sentences on what was done and what stays."""
    point = RestorePoint.load(remote.store, remote.key)
    project = remote.read()
    if point == RestorePoint() and versions.queue_number(project["model_version"]):
        raise SufficeError(
            f"This project's earlier settings are not in {remote.store.path}. Set SUFFICE_HOME to the folder "
            "that was in use when the plan was applied."
        )
    original = point.settings.get("label_config") or project["label_config"]
    if point == RestorePoint() and our_backends(remote):  # connected from another store, which added the tags
        original = "<View/>"
    config = classes.read_config(remote.store, remote.key, project["label_config"])
    remote.forget_tasks()  # what is put back must rest on the server's own record
    done = [
        *_remove_backend(remote, point),
        *_restore_settings(remote, point),
        *_show_prelabels(remote, point),
        *_remove_follow_ups(remote),
        *_restore_overlaps(remote, point, config, track),
        *_remove_predictions(remote, track),
        *_remove_tags(remote, original),
        *_remove_guide(remote),
        *_restore_backends(remote, point),
    ]
    remote.store.forget(remote.key, "restore", "queue")
    if done:
        done += leftovers(remote)
    remote.forget_tasks()
    return done


def _remove_backend(remote: RemoteProject, point: RestorePoint) -> list[str]:
    ours = our_backends(remote)
    for hook in remote.webhooks():
        if hook["url"] in point.webhooks:
            remote.client.call("DELETE", f"/api/webhooks/{hook['id']}/")
    for backend in ours:
        remote.client.call("DELETE", f"/api/ml/{backend['id']}")
    return [f"Removed the backend at {backend['url']}." for backend in ours]


def _restore_backends(remote: RemoteProject, point: RestorePoint) -> list[str]:
    """Send prompts to the team's own backends again."""
    silenced = [
        backend
        for backend in remote.backends()
        if backend["id"] in point.silenced_backends and not backend["is_interactive"]
    ]
    for backend in silenced:
        set_interactive(remote, backend, True)
    return [f"The backend {backend['title']!r} gets prompts again." for backend in silenced]


def _restore_settings(remote: RemoteProject, point: RestorePoint) -> list[str]:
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


def _show_prelabels(remote: RemoteProject, point: RestorePoint) -> list[str]:
    """Select the pre-labels that came while connected, as their import would have done in a project without a model."""
    if not point.settings or remote.read()["model_version"]:
        return []
    since = timing.seconds(point.connected_at)
    if not any(versions.prelabel(task) and timing.seconds(task["created_at"]) > since for task in remote.tasks()):
        return []
    remote.client.call("PATCH", f"{remote.path}/", {"model_version": versions.PRELABEL})
    return [f"Selected the predictions {versions.PRELABEL!r}, so that pre-labeled tasks open with their masks."]


def _remove_follow_ups(remote: RemoteProject) -> list[str]:
    """Delete the follow-ups in which nobody has an annotation or a draft."""
    unanswered = [task["id"] for task in remote.tasks() if Link.of(task) and not task["annotations"]]
    untouched = [number for number in unanswered if not drafts.of_task(remote.client, number)]
    for number in untouched:
        remote.client.call("DELETE", f"/api/tasks/{number}/")
    return [f"Deleted {len(untouched)} follow-up tasks that nobody had touched."] if untouched else []


def _restore_overlaps(remote: RemoteProject, point: RestorePoint, config: LabelingConfig, track: Track) -> list[str]:
    if not point.overlaps:
        return []
    project = remote.read()
    tasks = remote.tasks()
    wanted: dict[int, Json] = {}
    for family in families_of(tasks, config):
        task = family.task
        overlap = point.overlap(task, project)
        answered = answers.finishers(task, project) or int(family.is_corrected)
        wanted[task["id"]] = {"overlap": overlap, "is_labeled": answered >= overlap or task["id"] in point.closed}
    for task in filter(Link.of, tasks):  # without its prediction, one that was only skipped would open empty
        is_begun = not answers.submitted(task) and bool(drafts.of_task(remote.client, task["id"]))
        wanted[task["id"]] = {"overlap": 1, "is_labeled": not is_begun}
    due = [task["id"] for task in tasks if not wanted[task["id"]].items() <= task.items()]
    for number in track(due, "Restoring overlaps", len(due)):
        remote.update_task(number, wanted[number])
    return [f"Restored the overlap of {len(due)} tasks."] if due else []


def _remove_predictions(remote: RemoteProject, track: Track) -> list[str]:
    return ["Deleted Suffice's predictions."] if bulk.delete_our_predictions(remote, track) else []


def _remove_tags(remote: RemoteProject, original: str) -> list[str]:
    """Remove the tags that the server lets go, and hide the rest.

    Each is tried by saving, since the server's dry run also objects to faults of the team's own, such as a lost label.
    """
    before = remote.read()["label_config"]
    names = tags.added_since(before, original)
    held: list[str] = []
    if not _save_config(remote, tags.remove(before, original)):
        held = [name for name in names if name in tags.controls(before)]
        for name in list(held):
            if _save_config(remote, tags.remove(before, original, set(held) - {name})):
                held.remove(name)
        _save_config(remote, tags.remove(before, original, held))
    if remote.read()["label_config"] == before:
        return []
    done = [f"Hid the tag {name}: annotations or drafts use it, so Label Studio will not let it go." for name in held]
    removed = [name for name in names if name in tags.controls(before) and name not in held]
    return [f"Removed the tags {', '.join(removed)}.", *done] if removed else done


def _remove_guide(remote: RemoteProject) -> list[str]:
    instructions = remote.read().get(guide.FIELD) or ""
    if guide.removed_from(instructions) == instructions:
        return []
    remote.client.call("PATCH", f"{remote.path}/", {guide.FIELD: guide.removed_from(instructions)})
    return ["Removed Suffice's guide from the instructions."]


def _save_config(remote: RemoteProject, config: str) -> bool:
    """Save a labeling config, unless the project has it already. Tell whether the server accepts it."""
    try:
        if config != remote.read()["label_config"]:
            remote.client.call("PATCH", f"{remote.path}/", {"label_config": config})
    except Refused as error:
        if error.status != 400:
            raise
        return False
    return True
