"""Taking a project into Suffice's care, and letting it go."""

from collections.abc import Collection
from typing import Any

from suffice.connection.completing import complete
from suffice.connection.lock import exclusively
from suffice.domain.budget import parse_budget
from suffice.net import password
from suffice.runtime.progress import Track
from suffice.servers.protocol import Project
from suffice.settings import Settings, given
from suffice.sources.detections import DetectionsFile
from suffice.store.follow_up_log import FollowUpLog
from suffice.workspace import Workspace

ALWAYS_STORED = {"kind", "engine", "annotators", "propose"}  # other settings are stored only when given as flags


def settings_for(
    workspace: Workspace, project: Project, flags: dict[str, Any], reset: Collection[str] = ()
) -> Settings:
    """Return the project's settings with the flags applied. Refuse any that cannot be used.

    The settings named in `reset` go back to this process's values.
    """
    defaults = {name: getattr(workspace.settings, name) for name in reset}
    settings = workspace.settings_for(project.key).model_copy(update=defaults).updated(flags)
    if settings.propose is None and project.key not in workspace.store.projects():
        settings = settings.updated({"propose": True})  # a project from before proposals existed has to ask for them
    models = workspace.models(settings)
    if flags.get("models"):
        models.forecaster.check()
    models.load_engine()  # downloads its weights before anyone waits
    if flags.get("detections") and settings.detections:  # a backend that runs the scheduler has another working folder
        settings = settings.updated({"detections": DetectionsFile(settings.detections).path.absolute()})
    if settings.budget is not None:
        parse_budget(settings.budget, settings.hourly_rate)
    return settings


def connect(workspace: Workspace, project: Project, flags: dict[str, Any], reset: Collection[str] = ()) -> None:
    """Add Suffice to the project, store the flags as its settings, and forget the stored ones named in `reset`."""
    settings = settings_for(workspace, project, flags, reset)
    password.ensure(settings.home)  # the status page needs it, whichever the server
    project.connect(settings)
    store_settings(workspace, project, settings, ALWAYS_STORED | set(given(flags)), reset)


def store_settings(
    workspace: Workspace, project: Project, settings: Settings, names: set[str], reset: Collection[str] = ()
) -> None:
    """Store the settings with those names, and forget those in `reset`.

    The project's others stay, even if another command has just changed them.
    """
    with workspace.store.editing(project.key, "settings") as stored:
        for name in reset:
            stored.pop(name, None)
        stored |= settings.model_dump(mode="json", include=names)


def disconnect(workspace: Workspace, project: Project, track: Track) -> list[str]:
    """Complete the answers that still lack masks, put the project back, and say what was done and what stays."""
    store, key = workspace.store, project.key
    with exclusively(store, project):
        done = _finish(workspace, project) if key in store.projects() else []
        done += project.disconnect(track)
        store.forget_findings(key)
        store.forget_proposals(key, store.proposals(key))
        workspace.proposer_file(key).unlink(missing_ok=True)
        store.forget(key, "plan", "schedule", "status", "learning", "settings")
    return done


def _finish(workspace: Workspace, project: Project) -> list[str]:
    store, tasks = workspace.store, project.tasks()
    completion = complete(project, [task for task in tasks if task.answered], workspace.settings_for(project.key))
    FollowUpLog.load(store, project.key).updated(tasks).without_unanswered().save(store, project.key)
    done = [f"Answers that got the masks which they lacked: {completion.writes:,}."] if completion.writes else []
    return done + [f"{task.name} still lacks a mask, since its image cannot be read." for task in completion.unreadable]
