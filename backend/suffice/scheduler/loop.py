"""Starting a scheduler, and keeping it going."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from suffice.connection import connecting
from suffice.connection.lock import exclusively
from suffice.errors import SufficeError
from suffice.runtime.progress import Track, silent
from suffice.scheduler import pulse
from suffice.scheduler.background import Background
from suffice.scheduler.round import Scheduler, required_budget
from suffice.servers.protocol import Project
from suffice.settings import given
from suffice.store.applied_plan import AppliedPlan
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

LONGEST_WAIT = 60  # seconds between attempts, while rounds fail
RUNNING: dict[str, Scheduler] = {}  # the schedulers of this process that have made a round, by project key


def start(workspace: Workspace, project: Project, flags: dict[str, Any], track: Track) -> Scheduler:
    """Return a scheduler for the holder of the project's lock, and store the flags once they are known to be good."""
    settings = connecting.settings_for(workspace, project, flags)
    required_budget(settings, AppliedPlan.load(workspace.store, project.key))
    project.follow_classes()
    project.require_ours()
    connecting.store_settings(workspace, project, settings, set(given(flags)))
    return Scheduler(workspace, project, track)


def run_when_possible(workspace: Workspace, address: str) -> None:
    """Schedule a project beside a backend. While it cannot be started, as when its server is down, keep trying."""
    said, pause = "", workspace.settings.poll_seconds
    while not workspace.is_stopping:
        try:
            project = workspace.project(address)
            with exclusively(workspace.store, project):
                keep_running(start(workspace, project, {}, silent), workspace)
        except (SufficeError, OSError) as error:
            _note_failure(workspace, address, str(error))
            if said != str(error):
                log.warning("%s is not scheduled yet: %s Trying again.", address, said := str(error))
            workspace.wake_event(address).wait(pause)
            pause = max(pause, min(2 * pause, LONGEST_WAIT))


def keep_running(scheduler: Scheduler, workspace: Workspace) -> None:
    """Make rounds until the workspace stops, and do their chores in the background."""
    key = scheduler.project.key
    background = Background(workspace, key)
    try:
        with pulse.running(workspace.store, key):
            _make_rounds(scheduler, background, workspace)
    finally:
        RUNNING.pop(key, None)
        background.stop()


@contextmanager
def noting_failure(workspace: Workspace, address: str) -> Iterator[None]:
    """Keep the reason for the status, if the block fails."""
    try:
        yield
    except SufficeError as error:
        _note_failure(workspace, address, str(error))
        raise


def _note_failure(workspace: Workspace, address: str, reason: str) -> None:
    """Count a failed round, and keep its reason for the status. The store itself may be what has failed."""
    workspace.metrics.count_error("round")
    with suppress(SufficeError, OSError):
        pulse.Failure.note(workspace.store, address, reason)


def _make_rounds(scheduler: Scheduler, background: Background, workspace: Workspace) -> None:
    """Make a round whenever there is news or a pause is over. A failure and a change of state are each logged once."""
    project, said, failures = scheduler.project, "", 0
    address = workspace.addresses.get(project.key, "")
    news, pause = workspace.wake_event(project.key), workspace.settings_for(project.key).poll_seconds
    while not workspace.is_stopping:
        news.clear()
        try:
            was_idle = background.is_idle  # so that the round sees all that the last chore did
            with workspace.metrics.rounds.labels(project.key).time():
                status, failures = scheduler.round().status, 0
            RUNNING[project.key] = scheduler
            if was_idle and (chore := scheduler.next_chore()):
                background.start(chore)
            pause = workspace.settings_for(project.key).poll_seconds
        except (SufficeError, OSError) as error:
            if said != str(error):
                log.warning("%s: %s Trying again.", project.title, said := str(error))
            failures += 1
            _note_failure(workspace, address, str(error))
        except Exception:  # a thread of the backend must not end unseen
            log.exception("%s: the round failed. Trying again.", project.title)
            said, failures = "", failures + 1
            _note_failure(workspace, address, "Suffice has a fault, which its log describes.")
        else:
            if said != status.state:
                log.log(logging.WARNING if status.is_short else logging.INFO, "%s: %s", project.title, status.verdict)
                said = status.state
        news.wait(max(pause, min(pause * 2 ** min(failures, 10), LONGEST_WAIT)))
