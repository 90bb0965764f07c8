"""Finding the mask that an annotator's clicks refine.

The editor sends clicks without the box or the mask. So the mask is sought in the caller's draft, or else in the
task's pre-annotations. A draft lags by some seconds and never holds a mask that is not
accepted yet, so the newest masks are also remembered here. Requests name no user, so a remembered mask counts as the
caller's only if their request or draft shows that it is.
"""

import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.api import drafts
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import versions
from suffice_label_studio.results.origins import MaskOrigin, origins_in
from suffice_label_studio.results.percent_prompts import PercentClick
from suffice_label_studio.results.saved_masks import SavedMask, saved_masks

REMEMBERED = 300  # seconds for which a mask that is in no draft can be refined
DRAFT_LAG = 10  # seconds after which a mask or a correction that is not in the draft has been rejected or undone
REACH = 2.0  # percent of the image by which a click may miss an object


@dataclass
class _RecentMask:
    """A mask that the backend has sent to somebody's editor."""

    task: tuple[str, int]  # the project's key and the task's id
    sent: SavedMask
    draft: int | None  # the id of its maker's, if they had one by then
    made_at: float  # by `time.monotonic`
    was_drafted: bool = False

    @property
    def origin(self) -> MaskOrigin:
        return self.sent.origin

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
        prompt = replace(self.origin.prompt, labels=saved.prompt.labels)
        return replace(saved, prompt=prompt, extent_in_percent=self.origin.extent_in_percent)


class RecentMasks:
    """Remembers the masks that annotators may have before them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._masks: list[_RecentMask] = []

    def remember(self, project: str, task: Json, sent: SavedMask) -> None:
        """Note a new mask in place of its earlier version, and forget those that are too old."""
        key = project, task["id"]
        with self._lock:
            fresh = [mask for mask in self._masks if mask.age < REMEMBERED]
            others = [mask for mask in fresh if (mask.task, mask.origin.region) != (key, sent.origin.region)]
            self._masks = [*others, _RecentMask(key, sent, drafts.callers(task).get("id"), time.monotonic())]

    def newest(self, project: str, task: Json) -> dict[str, SavedMask]:
        """Return the masks that were sent too lately for any draft to show them, by their ids."""
        return {mask.origin.region: mask.sent for mask in self._of_task(project, task) if mask.age < DRAFT_LAG}

    def previous_class(self, project: str, task: Json, config: LabelingConfig) -> str | None:
        """Return the class of the task's last mask, as the caller's draft has it or else as it was sent."""
        if not (recent := self._of_task(project, task)):
            return None
        drafted = origins_in(_results_in([drafts.callers(task)]), is_accepted=True)
        origin = next((each for each in drafted if each.region == recent[-1].origin.region), recent[-1].origin)
        return next((label for label in origin.prompt.labels if label in config.mask_labels), None)

    def on_screen(
        self, project: str, task: Json, sent: Sequence[Json], saved_masks: Mapping[str, SavedMask], is_alone: bool
    ) -> list[MaskOrigin]:
        """Return the `saved_masks` and the newer ones of the caller who `sent` those results, oldest first.

        If the caller is alone on the task, every remembered mask is theirs.
        """
        draft = drafts.callers(task)
        drafted = _ids_in([draft])
        ids = drafted | {result.get("id", "") for result in sent}
        is_current = bool(sent) and sent[-1].get("id") in drafted  # the draft was saved after the request was sent
        proposed, answered = _ids_in([versions.opened_with(task)]), _ids_in(task.get("annotations") or [])
        shown = {region: saved.origin for region, saved in saved_masks.items()}
        for mask in self._of_task(project, task):
            is_shown = mask.is_shown_by(ids, proposed)
            is_callers = is_alone or is_shown or (mask.draft is not None and mask.draft == draft.get("id"))
            if mask.age >= REMEMBERED or not is_callers:
                continue
            region, draft_knows = mask.origin.region, bool(draft) and (is_current or mask.age > DRAFT_LAG)
            if saved := shown.pop(region, None):  # which moves it to the end
                mask.was_drafted = saved.is_accepted
                shown[region] = saved if draft_knows else mask.merged_with(saved)
            elif not mask.was_drafted and region not in answered and (is_shown or not draft_knows):
                shown[region] = mask.origin
        return list(shown.values())

    def _of_task(self, project: str, task: Json) -> list[_RecentMask]:
        return [mask for mask in self._masks if mask.task == (project, task["id"])]


def saved_on_screen(task: Json, config: LabelingConfig) -> dict[str, SavedMask]:
    """Return the masks in the caller's draft. Without one, return those that an unanswered task opens with."""
    if draft := drafts.callers(task):
        return saved_masks(_results_in([draft]), config, is_accepted=True)
    return saved_masks([] if submitted(task) else _results_in([versions.opened_with(task)]), config, is_accepted=False)


def is_near_submitted(click: PercentClick, task: Json, config: LabelingConfig) -> bool:
    """Tell whether a click may mean a mask that someone has submitted."""
    masks = saved_masks(_results_in(submitted(task)), config, is_accepted=True)
    return any(saved.origin.distance(click) <= REACH for saved in masks.values())


def refined_by(
    clicks: Sequence[PercentClick], labels: tuple[str, ...], masks: Sequence[MaskOrigin], saved: Mapping[str, SavedMask]
) -> MaskOrigin | None:
    """Return the mask that these clicks refine, with them added, or None where they begin a new object.

    The first click decides, and a later one that means another object is left out. A click of one class never touches a
    mask of another.
    """
    first = clicks[0]
    masks = [mask for mask in masks if not labels or mask.prompt.labels == labels]
    target = _target_of(first, masks, saved)
    if target is None:
        return None
    its_own = [target, None] if target.prompt.kind == "clicks" else [target]  # a clicked object grows by any click
    clicks = [first, *(click for click in clicks[1:] if _target_of(click, masks, saved) in its_own)]
    earlier = target.prompt.clicks
    if first in earlier:  # the editor sends it again with each later click
        earlier = earlier[: earlier.index(first)]
    return replace(target, prompt=replace(target.prompt, clicks=(*earlier, *clicks)))


def _target_of(click: PercentClick, masks: Sequence[MaskOrigin], saved: Mapping[str, SavedMask]) -> MaskOrigin | None:
    """Return the mask that has the click already, or else the nearest. Of several, it is the newest or the smallest."""

    def gap(mask: MaskOrigin) -> float:
        return saved[mask.region].gap(click) if mask.region in saved else mask.distance(click)

    for mask in reversed(masks):
        if click in mask.prompt.clicks:
            return mask
    sent_back = [mask for mask in masks if mask.region in saved and saved[mask.region].awaits_clicks]
    if click.positive:  # people click one object after another, so such a click does not add to a clicked one
        masks = [mask for mask in masks if mask.prompt.kind != "clicks" or mask in sent_back]
    if near := [mask for mask in masks if mask.distance(click) <= REACH]:
        gaps = list(map(gap, near))
        nearest = [mask for mask, apart in zip(near, gaps, strict=True) if apart == min(gaps)]
        return masks[-1] if masks[-1] in nearest else min(nearest, key=lambda mask: mask.area)
    return min(sent_back if click.positive else masks, key=lambda mask: mask.distance(click), default=None)


def _results_in(holders: Sequence[Json]) -> list[Json]:
    """Return the results of those predictions, drafts or annotations."""
    return [result for holder in holders for result in holder.get("result") or []]


def _ids_in(holders: Sequence[Json]) -> set[str]:
    return {result["id"] for result in _results_in(holders) if "id" in result}
