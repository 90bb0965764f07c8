"""Adding our label and attributes to a project, and taking them out again."""

from suffice.runtime.progress import Track
from suffice.servers.protocol import Preview
from suffice.settings import Settings
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.team import team_ids
from suffice_cvat.format import advice
from suffice_cvat.format.labels import Labels
from suffice_cvat.reading.snapshot import ProjectSnapshot


def preview(api: ProjectApi, settings: Settings) -> Preview:
    changes = [
        f"Add to the label {label['name']!r} the attributes {', '.join(each['name'] for each in specs)}."
        if "id" in label
        else f"Add the tag {label['name']!r} for the advice, after the project's own labels."
        for label, specs in api.labels().missing()
    ]
    people = team_ids(api, settings)
    return Preview([*changes, f"Jobs will go to: {', '.join(people)}."] if changes else [], None)


def connect(api: ProjectApi, labels: Labels) -> int:
    """Add what the labels lack, and count the writes.

    What is added is noted first, so that `disconnect` never takes something of the team's.
    """
    if not (missing := labels.missing()):
        return 0
    added = api.store.document(api.key, "restore")
    for label, specs in missing:
        names = added.setdefault(str(label.get("id", advice.LABEL)), [])
        names += [each["name"] for each in specs]
    api.store.save_document(api.key, "restore", added)
    _update(api, [_with(label, [_new(each) for each in specs]) for label, specs in missing])
    return 1


def disconnect(api: ProjectApi, snapshot: ProjectSnapshot, track: Track) -> list[str]:
    """Only waves that nobody has touched go. The label and attributes stay for as long as any work relies on them."""
    waves = {job.task_id for job, job_frames in snapshot.jobs.items() if any(each.frame.wave for each in job_frames)}
    kept = waves & {job.task_id for job in snapshot.jobs if not snapshot.is_untouched(job)}
    waiting = [job for job in snapshot.jobs if job.task_id in kept and job.assignee and snapshot.is_untouched(job)]
    for task in track(sorted(waves - kept), "Deleting waves", len(waves - kept)):
        api.client.call("tasks.destroy", id=task)
    for job in waiting:
        api.assign(job.id, None)

    is_needed = bool(kept) or any(shape.is_rough or shape.note for each in snapshot.job_frames for shape in each.shapes)
    removals = _removals(api, snapshot)
    if not is_needed:  # otherwise a later `disconnect` must still know what is ours
        if removals:
            _update(api, removals)
        api.store.forget(api.key, "restore")
    api.store.forget(api.key, "times")
    done = {
        f"Deleted the waves that nobody had touched: {len(waves - kept):,}.": waves - kept,
        f"Unassigned the jobs that nobody had begun: {len(waiting):,}.": waiting,
        "Kept Suffice's label and attributes, and every wave with work in it.": removals and is_needed,
        "Removed Suffice's label and attributes.": removals and not is_needed,
    }
    return [sentence for sentence, holds in done.items() if holds]


def _removals(api: ProjectApi, snapshot: ProjectSnapshot) -> list[Json]:
    added, labels = api.store.document(api.key, "restore"), snapshot.labels
    found = [{"id": labels.tag["id"], "deleted": True}] if labels.tag and advice.LABEL in added else []
    for label in labels.found:
        if specs := [each for each in label["attributes"] if each["name"] in added.get(str(label["id"]), ())]:
            found.append(_with(label, [each | {"deleted": True} for each in specs]))
    return found


def _new(spec: Json) -> Json:
    return spec | {"mutable": False, "default_value": spec["values"][0]}


def _with(label: Json, attributes: list[Json]) -> Json:
    """CVAT leaves the attributes that are not named, but picks a new colour unless it is given the old one."""
    return {name: label[name] for name in ("id", "name", "type", "color") if name in label} | {"attributes": attributes}


def _update(api: ProjectApi, labels: list[Json]) -> None:
    api.client.call("projects.partial_update", id=api.id, patched_project_write_request={"labels": labels})
