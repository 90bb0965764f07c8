"""Making a CVAT task from files. It takes several requests, so an interruption can leave one without images."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from suffice_cvat import Json
from suffice_cvat.api.client import CvatRefusal
from suffice_cvat.api.project import ProjectApi

IMAGE_QUALITY = 90  # of what annotators see. The originals are kept too
CREATION_TIMEOUT = 1800  # seconds
INITIAL_REPLICAS = 2, 80  # the release that renamed `consensus_replicas`. An earlier one ignores the new name


def create_task(api: ProjectApi, spec: Json, files: Sequence[Path], people: int = 1, **data: Any) -> int:
    """Create a task in which so many people do each job, and return its id. `data` are the upload's settings."""
    client, spec = api.client, spec | {"project_id": api.id}
    if people > 1:  # CVAT refuses a single replica
        spec["initial_replicas" if client.is_at_least(INITIAL_REPLICAS) else "consensus_replicas"] = people
    task = client.call("tasks.create", task_write_request=spec, **api.in_organization)
    if people > 1 and not (task.get("initial_replicas") or task.get("consensus_enabled")):
        client.call("tasks.destroy", id=task["id"])
        raise CvatRefusal(f"CVAT {client.version} made no replicas, which several annotators on one image need.")
    request_id = client.upload(task["id"], files, image_quality=IMAGE_QUALITY, **data)
    client.wait(request_id, f"create {spec['name']!r}", CREATION_TIMEOUT)
    return int(task["id"])


def finish_interrupted(api: ProjectApi, empty_tasks: Iterable[Json]) -> int:
    """Wait for each of those tasks that is still in the making, and remove the others. Return their number."""
    empty_tasks = list(empty_tasks)
    for task in empty_tasks:
        requests = api.client.list_all("requests", task_id=task["id"], action="create")
        alive = [request for request in requests if request["status"] != "failed"]
        if alive:
            api.client.wait(alive[0]["id"], f"create {task['name']!r}", CREATION_TIMEOUT)
        elif not api.client.call("tasks.retrieve", id=task["id"]).get("size"):
            api.client.call("tasks.destroy", id=task["id"])
    return len(empty_tasks)
