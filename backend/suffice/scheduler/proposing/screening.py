"""The chore that has the proposer look at answered images, so that a review can mark where it disagrees."""

from suffice.errors import ImageError
from suffice.imaging.images import decode_image
from suffice.runtime.progress import Track
from suffice.scheduler.backoff import Backoff
from suffice.scheduler.proposing.offers import Offers
from suffice.scheduler.proposing.situation import Chore, Situation
from suffice.workspace import Workspace

LATEST = 1000  # finished tasks. The earlier ones of a large project would take hours
AT_ONCE = 10  # so that proposals for the queue do not wait long


def screening(now: Situation, workspace: Workspace, offers: Offers, backoff: Backoff) -> Chore | None:
    """Find the objects on some images that were drawn without proposals, with a head that has not learned from them."""
    sources, settings, proposer = now.sources, now.sources.settings, now.sources.proposer
    if not (proposer and "learned" in sources.shown and settings.kind == "instances" and settings.strategy == "joint"):
        return None
    unseen = (task for task in now.finished[-LATEST:] if not offers.has(task) and backoff.is_due(task.id))
    due = [task for task in unseen if len(looks := now.findings[task.id].looks) == 1 and looks[0].role == "answer"]

    def screen(track: Track) -> bool:
        load_engine = workspace.models(settings).load_engine
        for task in track(due[:AT_ONCE], "Looking for mistakes", len(due[:AT_ONCE])):
            try:
                image = decode_image(now.project.read_image(task))
                found = proposer.detect(image, is_held_out=True)
                offers.deliver(task, sources.outliner("learned", task).proposals(found, image, load_engine))
            except ImageError:  # a round reports it
                backoff.note_failure(task.id)
        return True

    return screen if due else None
