"""A small project in which people judge whether each image has one clear object (Gurari et al. 3.1)."""

from collections.abc import Iterable

from suffice.domain.submissions import JUDGES, JUDGES_QUESTION, Judgment
from suffice.errors import SufficeError
from suffice.imaging.images import Image, thumbnail
from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import author, submitted
from suffice_label_studio.annotations.timing import saved_at
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.labeling.config import PREFIX

SIDE = 640  # pixels, at most
BATCH = 20
QUESTION = f"{PREFIX}same_object"
CONFIG = f"""<View>
  <Header value="{JUDGES_QUESTION}"/>
  <Choices name="{QUESTION}" toName="image" required="true" showInline="true">
    <Choice value="Yes" hotkey="y"/>
    <Choice value="No" hotkey="n"/>
  </Choices>
  <Text name="hint" value="Answer No if several objects compete, or if no object stands out."/>
  <Image name="image" value="$image" maxWidth="{SIDE}px" maxHeight="520px"/>
</View>"""


def start(client: Client, title: str, images: Iterable[tuple[str, Image]]) -> int:
    """Make the project, and return its number. Each task holds a small copy of its image, so it needs no storage."""
    tasks = [{"data": {"image": thumbnail(image, SIDE), "image_id": name}} for name, image in images]
    if not tasks:
        raise SufficeError("No image could be read, so there is nothing to judge.")
    settings = {"title": title[:50], "label_config": CONFIG, "maximum_annotations": JUDGES}
    project: int = client.call("POST", "/api/projects/", settings)["id"]
    for first in range(0, len(tasks), BATCH):
        client.call("POST", f"/api/projects/{project}/import", tasks[first : first + BATCH])
    return project


def judgments(remote: RemoteProject) -> list[Judgment]:
    """Return each judge's last vote on each image."""
    if QUESTION not in remote.read()["label_config"]:
        raise SufficeError(f"{remote.title!r} is not a judging project. `suffice judge start` makes one.")
    votes = {
        (str(task["data"].get("image_id", task["id"])), author(annotation)): choice == "Yes"
        for task in remote.tasks()
        for annotation in sorted(submitted(task), key=saved_at)  # so that a judge's last vote counts
        for choice in _choices(annotation)
    }
    return [Judgment(image, judge, is_same) for (image, judge), is_same in votes.items()]


def _choices(annotation: Json) -> list[str]:
    answers = (result for result in annotation["result"] or [] if result.get("from_name") == QUESTION)
    return [choice for result in answers for choice in result["value"].get("choices", [])]
