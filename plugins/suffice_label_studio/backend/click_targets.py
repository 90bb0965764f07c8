"""Which mask a request's clicks correct, and when it is worth waiting for the caller's draft to be sure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from suffice_label_studio import Json
from suffice_label_studio.api import drafts
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.backend.recent_masks import (
    REACH,
    RecentMasks,
    is_near_submitted,
    refined_by,
    saved_on_screen,
)
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentClick
from suffice_label_studio.results.saved_masks import SavedMask


class Target(NamedTuple):
    """The mask that clicks refine, if there is one."""

    origin: MaskOrigin | None = None  # with those clicks
    saved: SavedMask | None = None  # as the editor has it, unless it is too new for that


@dataclass(frozen=True)
class TargetFinder:
    """Finds the targets for one request."""

    context: ProjectContext
    caller: drafts.Caller
    recent: RecentMasks
    sent: list[Json]
    new: Sequence[MaskOrigin]  # the masks that the request's boxes and rings ask for

    def find(self, clicks: Sequence[PercentClick], labels: tuple[str, ...]) -> Target:
        """Return the caller's own mask that the clicks refine."""
        caller, task = self.caller, self.caller.task
        newest = self.recent.newest(self.context.key, task)
        proven, unproven = self._search(clicks, labels, task, False, True)
        is_disputed = unproven.origin is not None and unproven.origin != proven.origin
        if unproven.origin and len(clicks) == 1 and _is_idle(clicks[0], newest.get(unproven.origin.region), unproven):
            waits = True  # the mask has probably been deleted, undone or brushed since
        elif unproven.origin and is_disputed:  # the click is on a mask that may be the caller's or a colleague's
            waits = unproven.origin.region in newest and (self.context.settings.annotators > 1 or not caller.is_alone())
        elif proven.origin is None:  # only their draft will show that someone is changing an annotation of their own
            waits = not task.get("drafts") and is_near_submitted(clicks[0], task, self.context.config)
        else:  # someone who has been brushing a mask may have gone on since their last draft
            waits = len(clicks) == 1 and proven.saved is not None and proven.saved.is_edited
        if waits and (draft := caller.next_draft()):
            return self._search(clicks, labels, task | {"drafts": [draft]}, False)[0]
        return unproven if is_disputed and caller.is_alone() else proven

    def _search(self, clicks: Sequence[PercentClick], labels: tuple[str, ...], task: Json, *ways: bool) -> list[Target]:
        """Return the target for each of the ways: if the caller is known to be alone on the task, and if not."""
        key, new_regions = self.context.key, {origin.region for origin in self.new}
        saved = saved_on_screen(task, self.context.config)
        painted, targets = self.recent.newest(key, task) | saved, []
        for is_alone in ways:
            on_screen = self.recent.on_screen(key, task, self.sent, saved, is_alone)
            masks = [*(each for each in on_screen if each.region not in new_regions), *self.new]
            origin = refined_by(clicks, labels, masks, painted)
            targets.append(Target(origin, saved.get(origin.region) if origin else None))
        return targets


def _is_idle(click: PercentClick, newest: SavedMask | None, target: Target) -> bool:
    """Tell whether a click would add what its mask has, or remove what it lacks, as far as the backend knows it."""
    mask = newest or target.saved
    if mask is None or click in mask.origin.prompt.clicks:
        return False
    return mask.gap(click) == 0 if click.positive else mask.gap(click) > REACH
