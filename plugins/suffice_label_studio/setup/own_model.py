"""Keeping a team's own ML backend at work. A project that follows a plan no longer asks it as tasks open."""

from collections.abc import Sequence

from suffice.errors import SufficeError
from suffice.settings import Settings
from suffice_label_studio.api.client import selecting
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.setup.registration import backend_url, backends, comes_before

BATCH = 5  # tasks, which the backend has to predict within the server's limit of 100 seconds


def ask(remote: RemoteProject, tasks: Sequence[int], settings: Settings) -> int:
    """Have the server fetch and store its first backend's predictions for those tasks, if that one is the team's.

    The server makes the call, so Suffice needs neither the backend's password nor a way to its address.
    Return the number of writes.
    """
    if not tasks:
        return 0
    ours, theirs = backends(remote)
    theirs = [backend for backend in theirs if backend["url"].rstrip("/") != backend_url(settings)]
    if not theirs:
        return 0
    if comes_before(ours, theirs):
        raise SufficeError(
            f"Label Studio asks only a project's first backend, and {theirs[0]['title']!r} was added after Suffice. "
            f"{remote.connect_hint}"
        )
    batches = [selecting(tasks[start : start + BATCH]) for start in range(0, len(tasks), BATCH)]
    for batch in batches:
        remote.client.call("POST", "/api/dm/actions", batch, id="retrieve_tasks_predictions", project=remote.id)
    return len(batches)
