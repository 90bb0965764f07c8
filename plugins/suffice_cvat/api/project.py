"""The requests about one project on a CVAT server."""

from typing import Any, Literal

from suffice.errors import ImageError, SufficeError
from suffice.imaging.limits import require_pixels
from suffice.store import Store
from suffice_cvat import Json
from suffice_cvat.api.client import CvatClient, CvatRefusal
from suffice_cvat.format.frames import Frame
from suffice_cvat.format.labels import Labels


class ProjectApi:
    """Reads and changes one project. It also carries the store, and the key of the project there."""

    def __init__(self, client: CvatClient, store: Store, project_id: int) -> None:
        self.client = client
        self.store = store
        self.id = project_id
        try:
            project = client.call("projects.retrieve", id=project_id)
        except CvatRefusal as error:
            if error.status not in (403, 404):
                raise
            raise SufficeError(
                f"CVAT at {client.url} has no project {project_id} that this token may see. "
                "The number is a project's, as in its page's address, and not a task's."
            ) from error
        self.key = f"cvat:{client.url}/{project_id}/{project['created_date']}"
        self.title: str = project["name"]
        self.organization: int | None = project.get("organization_id") or project.get("organization")

    @property
    def in_organization(self) -> Json:
        """Return the arguments that put a request into the project's organization."""
        return {"org_id": self.organization} if self.organization else {}

    def list_all(self, kind: Literal["tasks", "jobs", "labels"]) -> list[Json]:
        """Fetch the project's tasks, jobs or labels, oldest first."""
        return self.client.list_all(kind, org_id=self.organization, project_id=self.id, sort="id")

    def labels(self) -> Labels:
        return Labels(self.list_all("labels"))

    def read_image(self, frame: Frame) -> bytes:
        """Fetch the file of a frame, in its original quality."""
        require_pixels(*frame.size)
        try:
            return self.client.content(
                "tasks.retrieve_data", id=frame.task_id, type="frame", number=frame.number, quality="original"
            )
        except CvatRefusal as error:
            if error.status in (401, 502, 503, 504):  # no fault of this image
                raise
            raise ImageError(f"cannot be fetched ({error})") from error

    def annotations(self, job_id: int) -> Any:
        """Fetch the tags, shapes and tracks of a job."""
        return self.client.call("jobs.retrieve_annotations", id=job_id)

    def annotate(
        self, job_id: int, action: Literal["create", "update", "delete"], tags: list[Json], shapes: list[Json]
    ) -> int:
        """Create, update or delete these tags and shapes, and no others. Return the number of writes: 0 or 1."""
        body = {kind: items for kind, items in {"tags": tags, "shapes": shapes}.items() if items}
        if not body:
            return 0
        self.client.call("jobs.partial_update_annotations", id=job_id, action=action, patched_labeled_data_request=body)
        return 1

    def assign(self, job_id: int, user_id: int | None) -> None:
        """Give the job to that user, or to nobody."""
        self.client.call("jobs.partial_update", id=job_id, patched_job_write_request={"assignee": user_id})
