"""One project on a CVAT server."""

from typing import Any

from suffice.errors import ImageError, SufficeError
from suffice.imaging.limits import require_pixels
from suffice.store import Store
from suffice_cvat import Json
from suffice_cvat.api.client import CvatClient, CvatRefusal
from suffice_cvat.format.frames import Frame
from suffice_cvat.format.labels import Labels


class ProjectApi:
    def __init__(self, client: CvatClient, store: Store, number: int) -> None:
        self.client, self.store, self.id = client, store, number
        try:
            project = client.call("projects.retrieve", id=number)
        except CvatRefusal as error:
            if error.status not in (403, 404):
                raise
            raise SufficeError(
                f"CVAT at {client.url} has no project {number} that this token may see. "
                "The number is a project's, as in its page's address, and not a task's."
            ) from error
        self.key = f"cvat:{client.url}/{number}/{project['created_date']}"
        self.title: str = project["name"]
        self.organization: int | None = project.get("organization_id") or project.get("organization")

    @property
    def scope(self) -> Json:
        """The arguments that put a request into the project's organization."""
        return {"org_id": self.organization} if self.organization else {}

    def each(self, kind: str, **filters: Any) -> list[Json]:
        """The project's tasks, jobs or labels."""
        return self.client.each(kind, org_id=self.organization, project_id=self.id, sort="id", **filters)

    def labels(self) -> Labels:
        return Labels(self.each("labels"))

    def image(self, frame: Frame) -> bytes:
        require_pixels(*frame.size)
        place = {"id": frame.task, "type": "frame", "number": frame.number, "quality": "original"}
        try:
            return self.client.content("tasks.retrieve_data", **place)
        except CvatRefusal as error:
            if error.status in (401, 502, 503, 504):  # no fault of this image
                raise
            raise ImageError(f"cannot be fetched ({error})") from error

    def annotate(self, job: int, action: str, tags: list[Json], shapes: list[Json]) -> int:
        """Creates or updates just these. Counts the writes."""
        if body := {name: each for name, each in {"tags": tags, "shapes": shapes}.items() if each}:
            self.client.call(
                "jobs.partial_update_annotations", id=job, action=action, patched_labeled_data_request=body
            )
        return bool(body)

    def assign(self, job: int, person: int | None) -> None:
        self.client.call("jobs.partial_update", id=job, patched_job_write_request={"assignee": person})
