"""Adding our label, attributes and tools to a project, and taking them out again.

The store's document "restore" lists what was added: the names of attributes under their label's id, or under the tag's
name if that label was added too, and under `ADDED_TOOLS` the values that an existing attribute `tool` has gained.
"""

from collections.abc import Sequence

from suffice.runtime.progress import Track
from suffice.servers.checks import Caution
from suffice.servers.protocol import Preview
from suffice.settings import Settings
from suffice_cvat import Json
from suffice_cvat.api.access import Access
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.team import team_ids
from suffice_cvat.format import advice
from suffice_cvat.format.labels import Labels
from suffice_cvat.reading.snapshot import ProjectSnapshot
from suffice_cvat.reading.timing import UNTIMED
from suffice_cvat.writing import checks

ADDED_TOOLS = "tools"


def preview(api: ProjectApi, settings: Settings) -> Preview:
    """Say what `connect` would change."""
    checks.release(api)
    checks.rights(api)
    labels = api.labels()
    changes, limits = [], []
    for label, specs in labels.missing_attributes():
        if "id" in label:
            names = ", ".join(spec["name"] for spec in specs)
            changes.append(f"Add to the label {label['name']!r} the attributes {names}.")
        else:
            changes.append(f"Add the tag {label['name']!r} for the advice, after the project's own labels.")
    if labels.missing_tools:
        tools = ", ".join(labels.missing_tools)
        changes.append(f"Add to the attribute 'tool' of the tag {advice.LABEL!r} the tools that it lacks: {tools}.")
    team = team_ids(api, settings)  # which refuses unknown names, even if nothing else changes
    if changes:
        changes.append(f"Jobs will go to: {', '.join(team)}.")
    try:
        checks.label_types(labels)
    except Caution as caution:
        limits.append(str(caution))
    if reason := Access.of(api).why_time_is_partial:
        limits.append(f"{UNTIMED} {reason}")
    return Preview(changes, None, f"CVAT {api.client.version}", limits, len(labels.classes))


def connect(api: ProjectApi) -> None:
    """Add the tag, the attributes and the tools that the project lacks."""
    labels = api.labels()
    add_attributes(api, labels)
    _add_tools(api, labels)


def add_attributes(api: ProjectApi, labels: Labels) -> int:
    """Add the tag and the attributes that the labels lack, and return the number of writes.

    What is added is noted first, so that `disconnect` never takes something of the team's.
    """
    missing = labels.missing_attributes()
    if not missing:
        return 0
    with api.store.editing(api.key, "restore") as added:
        for label, specs in missing:
            names = added.setdefault(str(label.get("id", advice.LABEL)), [])
            names.extend(spec["name"] for spec in specs)
    _update_labels(api, [_label_update(label, [_new_attribute(spec) for spec in specs]) for label, specs in missing])
    return 1


def disconnect(api: ProjectApi, snapshot: ProjectSnapshot, track: Track) -> list[str]:
    """Take out what Suffice added, and say what was done.

    Only waves that nobody has touched go. The label and attributes stay for as long as any work relies on them.
    """
    wave_ids = {job_frame.job.task_id for job_frame in snapshot.job_frames if job_frame.frame.wave}
    kept_ids = wave_ids & {job.task_id for job in snapshot.jobs if not snapshot.is_untouched(job)}
    untouched_ids = sorted(wave_ids - kept_ids)
    unbegun_jobs = [
        job for job in snapshot.jobs if job.task_id in kept_ids and job.assignee and snapshot.is_untouched(job)
    ]
    for task_id in track(untouched_ids, "Deleting waves", len(untouched_ids)):
        api.client.call("tasks.destroy", id=task_id)
    for job in unbegun_jobs:
        api.assign(job.id, None)

    done = []
    if untouched_ids:
        done.append(f"Deleted the waves that nobody had touched: {len(untouched_ids):,}.")
    if unbegun_jobs:
        done.append(f"Unassigned the jobs that nobody had begun: {len(unbegun_jobs):,}.")
    done += _restore_labels(api, snapshot, keeps_waves=bool(kept_ids))
    api.store.forget(api.key, "times")
    return done


def _add_tools(api: ProjectApi, labels: Labels) -> None:
    """Give the attribute `tool` the values that it lacks, after its present ones. They are noted first."""
    if not labels.missing_tools or labels.tag is None or labels.tool_attribute is None:
        return
    with api.store.editing(api.key, "restore") as added:
        added.setdefault(ADDED_TOOLS, []).extend(labels.missing_tools)
    values = [*labels.tool_attribute["values"], *labels.missing_tools]
    _update_labels(api, [_label_update(labels.tag, [labels.tool_attribute | {"values": values}])])


def _restore_labels(api: ProjectApi, snapshot: ProjectSnapshot, keeps_waves: bool) -> list[str]:
    """Undo `connect`, unless work relies on it, and say what was done."""
    added = api.store.document(api.key, "restore")
    labels = snapshot.labels
    removals = _removals(labels, added)
    added_tools = _added_tools(labels, added)
    has_our_shapes = any(
        shape.is_rough or shape.note for job_frame in snapshot.job_frames for shape in job_frame.shapes
    )
    has_tags_with_added_tools = any(
        job_frame.advice.get("tool") in added_tools for job_frame in snapshot.job_frames if not job_frame.frame.wave
    )
    if keeps_waves or has_our_shapes or has_tags_with_added_tools:
        # The document stays, so that a later `disconnect` still knows what is ours.
        return (
            ["Kept Suffice's label and attributes, and every wave with work in it."] if removals or added_tools else []
        )

    done = []
    if added_tools and labels.tag and labels.tool_attribute:
        values = [value for value in labels.tool_attribute["values"] if value not in added_tools]
        _update_labels(api, [_label_update(labels.tag, [labels.tool_attribute | {"values": values}])])
        done.append(f"Removed from the attribute 'tool' the tools that Suffice had added: {', '.join(added_tools)}.")
    if removals:
        _update_labels(api, removals)
        if remaining := _removals(api.labels(), added):  # an older server ignores the deletion of an attribute
            names = ", ".join(repr(label["name"]) for label in remaining)
            return [
                *done,
                f"CVAT {api.client.version} cannot delete attributes, so Suffice's stay on the labels {names}. "
                "After an upgrade of CVAT, disconnect again.",
            ]
        done.append("Removed Suffice's label and attributes.")
    api.store.forget(api.key, "restore")
    return done


def _removals(labels: Labels, added: Json) -> list[Json]:
    """Return the updates that delete the label and the attributes that were added."""
    removals = []
    for label in labels.listed:
        if label is labels.tag and advice.LABEL in added:
            removals.append({"id": label["id"], "deleted": True})
            continue
        added_names = added.get(str(label["id"]), ())
        specs = [spec | {"deleted": True} for spec in label["attributes"] if spec["name"] in added_names]
        if specs:
            removals.append(_label_update(label, specs))
    return removals


def _added_tools(labels: Labels, added: Json) -> list[str]:
    """Return the values that were added to the attribute `tool`, unless the whole attribute is ours to delete."""
    if labels.tag is None or labels.tool_attribute is None:
        return []
    if advice.LABEL in added or "tool" in added.get(str(labels.tag["id"]), ()):
        return []
    return [value for value in labels.tool_attribute["values"] if value in added.get(ADDED_TOOLS, ())]


def _new_attribute(spec: Json) -> Json:
    return spec | {"mutable": False, "default_value": spec["values"][0]}


def _label_update(label: Json, attributes: Sequence[Json]) -> Json:
    """Return the update that writes these attributes of a label.

    CVAT leaves the attributes that are not named, but picks a new colour unless it is given the old one.
    """
    unchanged = {name: label[name] for name in ("id", "name", "type", "color") if name in label}
    return unchanged | {"attributes": list(attributes)}


def _update_labels(api: ProjectApi, updates: list[Json]) -> None:
    api.client.call("projects.partial_update", id=api.id, patched_project_write_request={"labels": updates})
