"""Finding the mask that an annotator's clicks refine.

The editor sends clicks without the box or the mask. So every mask carries its origin in its `meta`, and is found again
in the caller's draft or the task's pre-annotations. A draft lags by some seconds and never holds a mask that is not
accepted yet, so the newest masks are also remembered here. Requests name no user, so a remembered mask counts as the
caller's only if their request or draft shows that it is.
"""

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from suffice_label_studio import Json
from suffice_label_studio.results import versions
from suffice_label_studio.results.origins import MaskOrigin, origins_in
from suffice_label_studio.results.percent_prompts import PercentClick

REMEMBERED = 300  # seconds for which a mask that is in no draft can be refined
DRAFT_LAG = 10  # seconds after which a refinement that is not in the draft was not accepted
REACH = 2.0  # percent of the image by which a click may miss an object


@dataclass
class _RecentMask:
    """A mask that the backend has sent to somebody's editor."""

    task: tuple[str, int]  # the project's key and the task's id
    origin: MaskOrigin
    made_at: float  # by `time.monotonic`
    was_drafted: bool = False

    @property
    def age(self) -> float:
        return time.monotonic() - self.made_at

    def is_shown_by(self, ids: Collection[str], proposed: Collection[str]) -> bool:
        """Tell whether someone whose editor holds those ids made this mask. Everyone has the `proposed` regions."""
        prompt = self.origin.prompt
        signs = [prompt.clicks[-1].id] if prompt.clicks else []
        if self.origin.region not in proposed:
            signs += [self.origin.region, prompt.id]
        return any(sign in ids for sign in signs if sign)

    def merged_with(self, saved: MaskOrigin) -> MaskOrigin:
        """Return the mask as the editor now shows it, given how a draft or a prediction has it."""
        if saved.is_accepted and self.age > DRAFT_LAG:
            return saved
        prompt = replace(self.origin.prompt, labels=saved.prompt.labels)
        return replace(saved, prompt=prompt, extent_in_percent=self.origin.extent_in_percent)


class RecentMasks:
    """Remembers the masks that annotators may have before them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._masks: list[_RecentMask] = []

    def remember(self, project: str, task: Json, origin: MaskOrigin) -> None:
        """Note a new mask in place of its earlier version, and forget those that are too old."""
        key = project, task["id"]
        with self._lock:
            fresh = [mask for mask in self._masks if mask.age < REMEMBERED]
            others = [mask for mask in fresh if (mask.task, mask.origin.region) != (key, origin.region)]
            self._masks = [*others, _RecentMask(key, origin, time.monotonic())]

    def may_await_draft(self, project: str, task: Json, region: str) -> bool:
        """Tell whether a mask is so new that its maker's draft may not show it yet."""
        return any(mask.origin.region == region and mask.age < DRAFT_LAG for mask in self._of_task(project, task))

    def on_screen(self, project: str, task: Json, sent: Sequence[Json], is_alone: bool) -> list[MaskOrigin]:
        """Return the masks of the caller who `sent` those results, oldest first.

        If the caller is alone on the task, every remembered mask is theirs.
        """
        drafts = task.get("drafts") or []
        drafted = _results_in(drafts[-1:])
        ids = {result.get("id", "") for result in [*drafted, *sent]}
        proposed = _by_region(_results_in([versions.opened_with(task)]), is_accepted=False)
        submitted = _by_region(_results_in(task.get("annotations") or []), is_accepted=True)
        shown = _by_region(drafted, is_accepted=True) if drafts else dict(proposed)
        for mask in self._of_task(project, task):
            if mask.age >= REMEMBERED or not (is_alone or mask.is_shown_by(ids, proposed)):
                continue
            region = mask.origin.region
            if saved := shown.pop(region, None):  # which moves it to the end
                mask.was_drafted = saved.is_accepted
                shown[region] = mask.merged_with(saved)
            elif not mask.was_drafted and region not in submitted:
                shown[region] = mask.origin
        return list(shown.values())

    def _of_task(self, project: str, task: Json) -> list[_RecentMask]:
        return [mask for mask in self._masks if mask.task == (project, task["id"])]


def refined_by(
    clicks: Sequence[PercentClick], labels: tuple[str, ...], masks: Sequence[MaskOrigin]
) -> MaskOrigin | None:
    """Return the mask that these clicks refine, with them added, or None where they begin a new object.

    The first click decides. A click of one class never touches a mask of another.
    """
    first = clicks[0]
    target = _target_of(first, [mask for mask in masks if not labels or mask.prompt.labels == labels])
    if target is None:
        return None
    earlier = target.prompt.clicks
    if first in earlier:  # the editor sends it again with each later click
        earlier = earlier[: earlier.index(first)]
    return replace(target, prompt=replace(target.prompt, clicks=(*earlier, *clicks)))


def _target_of(click: PercentClick, masks: Sequence[MaskOrigin]) -> MaskOrigin | None:
    """Return the mask that has the click already, or else the newest or the smallest that is near it."""
    for mask in reversed(masks):
        if click in mask.prompt.clicks:
            return mask
    if click.positive:  # people click one object after another, so such a click adds only to a box or a contour
        masks = [mask for mask in masks if mask.prompt.kind != "clicks"]
    if near := [mask for mask in masks if mask.distance(click) <= REACH]:
        return masks[-1] if masks[-1] in near else min(near, key=lambda mask: mask.area)
    if click.positive:
        return None
    return min(masks, key=lambda mask: mask.distance(click), default=None)


def _results_in(holders: Sequence[Json]) -> list[Json]:
    """Return the results of those predictions, drafts or annotations."""
    return [result for holder in holders for result in holder.get("result") or []]


def _by_region(results: Sequence[Json], is_accepted: bool) -> dict[str, MaskOrigin]:
    return {origin.region: origin for origin in origins_in(results, is_accepted)}
