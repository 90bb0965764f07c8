"""Words that the editor shows on an image. Of a tag it shows only the label's name, so they go into an issue.

The issue is resolved, so that it marks nothing and asks nobody to act. Its place in the corner says that it is ours.
"""

from collections.abc import Mapping

from suffice.runtime.threads import in_threads
from suffice_cvat.api.project import ProjectApi

POSITION = [0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0]


def write(api: ProjectApi, job_id: int, texts: Mapping[int, str]) -> int:
    """Give each of those frames of a job its caption, and return the number of writes: 0 or 1.

    A caption is reworded and never deleted, since someone may have replied to it.
    """
    if not texts:
        return 0
    client, of_job = api.client, {"job_id": job_id, "sort": "id", **api.in_organization}
    issues = {each["frame"]: each["id"] for each in client.list_all("issues", **of_job) if each["position"] == POSITION}
    comments = client.list_all("comments", **of_job) if issues else []
    first_comments = {comment["issue"]: comment for comment in reversed(comments)}

    def write_one(frame: int) -> None:
        comment, text = first_comments.get(issues.get(frame)), texts[frame]
        if comment is None:
            issue = {"job": job_id, "frame": frame, "position": POSITION, "message": text, "resolved": True}
            client.call("issues.create", issue_write_request=issue, **api.in_organization)
        elif comment["message"] != text:
            client.call("comments.partial_update", id=comment["id"], patched_comment_write_request={"message": text})

    list(in_threads(write_one, texts))
    return 1
