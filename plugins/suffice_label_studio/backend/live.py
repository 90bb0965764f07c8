"""Answers to an annotator's prompts, while they wait."""

import logging
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NamedTuple

from suffice.errors import ImageError, PromptError, SufficeError
from suffice.imaging.images import Image, Mask
from suffice.imaging.limits import PROMPT_REGIONS
from suffice.runtime.priority import urgent
from suffice.runtime.threads import WORKERS
from suffice.segment import Engine, Segmentation
from suffice.segment.clicks import corrected
from suffice.tools import TOOLS
from suffice_label_studio import Json
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.drafts import Caller
from suffice_label_studio.api.remote import project_number
from suffice_label_studio.backend.image_cache import ImageCache
from suffice_label_studio.backend.recent_masks import RecentMasks, is_near_submitted, refined_by, saved_on_screen
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import advice, masks, versions
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt
from suffice_label_studio.results.prompts import live_clicks, live_prompts
from suffice_label_studio.results.saved_masks import SavedMask

log = logging.getLogger(__name__)

CLASS_PATIENCE = 2  # seconds for which a mask waits for its class, on an image that has not been encoded ahead


class _Target(NamedTuple):
    """The mask that a request's clicks refine, if there is one."""

    origin: MaskOrigin | None = None  # with those clicks
    saved: SavedMask | None = None  # as the editor has it, unless it is too new for that


class PromptAnswerer:
    """Turns the boxes, rings and clicks that the editor sends into masks."""

    def __init__(self, images: ImageCache) -> None:
        self._images = images
        self._recent = RecentMasks()
        # A few threads of its own, since PyTorch and the allocator keep memory for each thread that has run a model.
        self._segmenting = ThreadPoolExecutor(WORKERS)
        self._naming = ThreadPoolExecutor(WORKERS)

    def answer(self, context: ProjectContext, task: Json, sent: list[Json]) -> list[Json]:
        """Return the masks for the results that were `sent`, and advice; or nothing while the prompt is unfinished."""
        try:
            wanted, (refined, saved) = self._wanted(context, task, sent)
        except PromptError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise PromptError(f"The prompt is not in Label Studio's result format ({error!r}).") from error
        if not wanted:
            return []

        image, engine, config = self._images.image(context, task), context.models.engine, context.config
        made: list[tuple[list[Json], MaskOrigin]] = []
        if refined and saved:
            wanted.remove(refined)
            mask = self._segmenting.submit(_correct, saved, refined, image, engine).result()
            made.append(saved.corrected(refined, mask, config))
        segmented = self._segmenting.submit(_segment, wanted, image, engine, may_all_fail=bool(made)).result()
        classes = self._classes(context, image, segmented, _classless(sent, config))
        for origin, segmentation in segmented:
            result, origin = masks.as_result(masks.with_class(origin, classes.get(origin.region)), segmentation, config)
            made.append(([result], origin))
            drawn_with = TOOLS[origin.prompt.kind].wording
            log.info("%s: a mask from %s, confidence %.2f.", context.task_name(task), drawn_with, result["score"])
        for _, origin in made:
            self._recent.remember(context.key, task, origin)
        said = context.advice.on_new_masks(
            [mask for (mask, *_), _ in made], refined, advice.shown_by(versions.opened_with(task))
        )
        return [result for results, _ in made for result in results] + said

    def _classes(
        self,
        context: ProjectContext,
        image: Image,
        segmented: Sequence[tuple[MaskOrigin, Segmentation]],
        classless: Collection[str],
    ) -> dict[str, str | None]:
        """Return the proposer's class for each new mask that has none, by its region, unless that takes too long."""
        unnamed = {
            origin.region: segmentation.mask
            for origin, segmentation in segmented
            if origin.prompt.id in classless and not origin.is_accepted
        }
        if not (unnamed and context.classifier):
            return {}
        naming = self._naming.submit(lambda: {key: context.class_of(image, mask) for key, mask in unnamed.items()})
        return naming.result() if wait([naming], CLASS_PATIENCE).done else {}

    def _wanted(self, context: ProjectContext, task: Json, sent: list[Json]) -> tuple[list[MaskOrigin], _Target]:
        """Return the masks to make, and the one among them that clicks refine."""
        config = context.config
        if len(sent) > PROMPT_REGIONS:
            raise PromptError(f"The prompt has {len(sent):,} points and boxes, and the limit is {PROMPT_REGIONS:,}.")
        wanted = [context.origin_for(prompt) for prompt in live_prompts(sent, config)]
        clicks, labels = live_clicks(sent, config)
        if not clicks:
            return wanted, _Target()

        target = self._refined(context, task, sent, wanted)
        if (refined := target.origin) is None:
            if not any(click.positive for click in clicks):
                raise PromptError("A negative click corrects a mask, and there is none here. Draw the object again.")
            # The id follows from the first click alone, so later clicks replace the mask.
            new = context.origin_for(PercentPrompt(clicks[0].id, "clicks", (), labels))
            return [*wanted, replace(new, prompt=replace(new.prompt, clicks=clicks))], _Target()
        if config.advice is None and len(config.mask_labels) > 1 and not (labels or refined.is_accepted):
            raise PromptError("The mask's class is not saved yet, and a correction could change it. Click again.")
        others = [origin for origin in wanted if origin.region != refined.region]
        return [*others, refined], target

    def _refined(self, context: ProjectContext, task: Json, sent: list[Json], new: list[MaskOrigin]) -> _Target:
        """Return the caller's own mask that the clicks refine, which may be one of the `new` of this request."""
        config, new_regions = context.config, {origin.region for origin in new}
        clicks, labels = live_clicks(sent, config)
        caller = Caller(context.client, project_number(context.key), task, clicks[-1].id)

        def search(task: Json, *ways: bool) -> list[_Target]:
            """Return the target for each of the ways: if the caller is known to be alone on the task, and if not."""
            saved, targets = saved_on_screen(task, config), []
            for is_alone in ways:
                on_screen = self._recent.on_screen(context.key, task, sent, saved, is_alone)
                origin = refined_by(
                    clicks, labels, [each for each in on_screen if each.region not in new_regions] + new, saved
                )
                targets.append(_Target(origin, saved.get(origin.region) if origin else None))
            return targets

        proven, unproven = search(task, False, True)
        is_disputed = unproven.origin is not None and unproven.origin != proven.origin
        if unproven.origin and is_disputed:  # the click is on a mask that may be the caller's or a colleague's
            is_recent = self._recent.may_await_draft(context.key, task, unproven.origin.region)
            waits = is_recent and (context.settings.annotators > 1 or not caller.is_alone())
        elif proven.origin is None:  # only their draft will show that someone is changing an annotation of their own
            waits = not task.get("drafts") and is_near_submitted(clicks[0], task, config)
        else:  # someone who has been brushing a mask may have gone on since their last draft
            waits = len(clicks) == 1 and proven.saved is not None and proven.saved.is_edited
        if waits and (draft := caller.next_draft()):
            return search(task | {"drafts": [draft]}, False)[0]
        return unproven if is_disputed and caller.is_alone() else proven


def complaint(context: ProjectContext, error: SufficeError) -> list[Json]:
    """Return the advice that tells the annotator why there is no mask."""
    if isinstance(error, ImageError):
        return context.advice.message(f"No mask: the image {error}.")
    return context.advice.message(f"No mask. {error}")


def _classless(sent: list[Json], config: LabelingConfig) -> set[str]:
    """Return the ids of the prompts for which the annotator has picked no class."""
    clicks, labels = live_clicks(sent, config)
    first_click = {clicks[0].id} if clicks and not labels else set()
    return first_click | {prompt.id for prompt in live_prompts(sent, config) if not prompt.labels}


def _correct(saved: SavedMask, origin: MaskOrigin, image: Image, engine: Engine) -> Mask:
    """Return a saved mask after those clicks of `origin` that it has not had yet."""
    new = tuple(click for click in origin.prompt.clicks if click not in saved.origin.prompt.clicks)
    size = image.shape[:2]
    with urgent():
        return corrected(
            engine, image, saved.at_size(*size), replace(origin.prompt, clicks=new).clicks_in_pixels(*size)
        )


def _segment(
    wanted: Sequence[MaskOrigin], image: Image, engine: Engine, may_all_fail: bool
) -> list[tuple[MaskOrigin, Segmentation]]:
    """Make the masks ahead of all other work. Raise the first refusal only if none of them can be made."""
    size = image.shape[:2]
    made = []
    refusals = []
    with urgent():
        for origin in wanted:
            try:
                prompt = origin.prompt
                made.append((origin, engine.segment(image, prompt.prompt(*size), prompt.clicks_in_pixels(*size))))
            except PromptError as error:  # a stray box is sent again with each later one
                refusals.append(error)
    if not (made or may_all_fail):
        raise refusals[0]
    return made
