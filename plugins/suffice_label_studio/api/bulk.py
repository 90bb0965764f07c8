"""Importing and deleting many things, in requests that fit a gateway. The official one allows 90 s and 200 MB."""

import json
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice

from suffice.runtime.progress import Track
from suffice_label_studio import Json
from suffice_label_studio.api.client import CutOff, OverLimit, Refused, selecting
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.results import versions

log = logging.getLogger(__name__)

BATCH_BYTES = 50_000_000
BATCH_TASKS = 250  # small batches hold annotators up only briefly
BATCH_PREDICTIONS = 50_000  # after each batch the server counts the predictions of the whole project
BATCH_CLEARED = 500  # tasks whose predictions go in one request. Their ids must also fit in an address
MOST_DELETED = 5000  # predictions of a version that one request deletes, at about 5 ms each
PATIENCE = 120  # seconds for the server to finish a request that the gateway has given up on
POLL = 2  # seconds


def in_batches(items: Iterable[Json], most_bytes: int, most_items: int) -> Iterator[tuple[int, Iterator[bytes]]]:
    """Return each item's JSON, in numbered batches that are never all in memory."""
    batch = size = count = 0

    def batch_of(text: bytes) -> int:
        nonlocal batch, size, count
        if count and (size + len(text) > most_bytes or count == most_items):
            batch += 1
            size = count = 0
        size += len(text)
        count += 1
        return batch

    return groupby((json.dumps(item, separators=(",", ":")).encode() for item in items), batch_of)


def import_tasks(remote: RemoteProject, tasks: Iterable[Json]) -> int:
    """Add tasks to the project, and count those that it took."""
    batches = in_batches(tasks, BATCH_BYTES, BATCH_TASKS)
    return sum(_import(remote, "import", "task_number", list(texts)) for _, texts in batches)


def import_predictions(remote: RemoteProject, predictions: Iterable[Json]) -> int:
    """Add predictions to the project, and count those that it took. It drops a faulty one without a word."""
    batches = in_batches(predictions, BATCH_BYTES, BATCH_PREDICTIONS)
    return sum(_import(remote, "import/predictions", "total_predictions_number", list(texts)) for _, texts in batches)


def delete_version(remote: RemoteProject, version: str, track: Track, most_requests: int | None = None) -> None:
    """Delete the predictions of one version, or as many as `most_requests` can.

    The server deletes either a whole version or one prediction, so a large version is first thinned out.
    """
    surplus = sum(len(versions.in_version(task, version)) for task in remote.tasks()) - MOST_DELETED
    if surplus > 0:
        requests = min(surplus, most_requests or surplus)
        _delete_singly(remote, version, requests, track)
        if requests < surplus:
            return
    try:
        remote.client.call("DELETE", f"{remote.path}/model-versions", {"model_version": version})
    except CutOff:
        _delete_singly(remote, version, most_requests, track)


def delete_our_predictions(remote: RemoteProject, track: Track) -> bool:
    """Delete every version of Suffice's, and tell whether there was any."""
    holders = [task["id"] for task in remote.tasks() if _has_only_ours(task)]
    if is_large := len(holders) > MOST_DELETED:
        starts = range(0, len(holders), BATCH_CLEARED)
        for start in track(starts, "Deleting predictions", len(starts)):
            _clear(remote, holders[start : start + BATCH_CLEARED])
    ours = sorted(filter(versions.is_ours, versions.stored_in(remote.tasks())))
    for version in ours:
        delete_version(remote, version, track)
    return is_large or bool(ours)


def _import(remote: RemoteProject, route: str, counter: str, texts: Sequence[bytes]) -> int:
    """Send one batch, or its halves if it is too much for the gateway. The project's `counter` counts what it adds."""
    before = remote.read()[counter]
    try:
        reply = remote.client.call("POST", f"{remote.path}/{route}", list(map(json.loads, texts)))
        return int(reply["created"] if "created" in reply else reply["task_count"])
    except (CutOff, OverLimit) as error:
        if isinstance(error, CutOff) and (added := _await_growth(remote, counter, before)):
            return min(added, len(texts))
        if len(texts) == 1:
            raise
    half = len(texts) // 2
    return _import(remote, route, counter, texts[:half]) + _import(remote, route, counter, texts[half:])


def _await_growth(remote: RemoteProject, counter: str, before: int) -> int:
    """Wait for a batch that the server may still be storing, and return by how much the counter has grown.

    A batch is stored whole or not at all.
    """
    log.info("The gateway gave up on a request. Waiting to see whether Label Studio finishes it.")
    deadline = time.monotonic() + PATIENCE
    while (added := remote.read()[counter] - before) <= 0 and time.monotonic() < deadline:
        time.sleep(POLL)
    return max(0, int(added))


def _clear(remote: RemoteProject, tasks: Sequence[int]) -> None:
    """Delete all predictions of those tasks, but of none that has meanwhile got one of the team's."""
    current = remote.client.each_task(remote.id, "id,predictions", among=selecting(tasks))
    if still_ours := [task["id"] for task in current if _has_only_ours(task)]:
        with suppress(CutOff):  # what remains is then deleted by its version
            action = {"id": "delete_tasks_predictions", "project": remote.id}
            remote.client.call("POST", "/api/dm/actions", selecting(still_ours), **action)


def _delete_singly(remote: RemoteProject, version: str, most: int | None, track: Track) -> None:
    stored = ((task["id"], each["id"]) for task in remote.tasks() for each in versions.in_version(task, version))
    due = list(islice(stored, most))
    for task, known in track(due, "Deleting predictions", len(due)):
        try:
            for number in [known] if known else remote.prediction_ids(task, version):
                remote.client.call("DELETE", f"/api/predictions/{number}/")
        except Refused as error:
            if error.status != 404:
                raise


def _has_only_ours(task: Json) -> bool:
    stored = versions.predictions(task)
    return bool(stored) and all(versions.is_ours(prediction["model_version"]) for prediction in stored)
