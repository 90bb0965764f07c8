"""Answers to an annotator's prompts, while they wait."""

import logging
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

from suffice.errors import ImageError, PromptError, SufficeError
from suffice.imaging.images import Image
from suffice.imaging.limits import PROMPT_REGIONS
from suffice.runtime.priority import urgent
from suffice.runtime.threads import WORKERS
from suffice.segment import Engine, Segmentation
from suffice.servers.advice import prompt_wording
from suffice_label_studio import Json
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.drafts import Caller
from suffice_label_studio.api.remote import project_number
from suffice_label_studio.backend.image_cache import ImageCache
from suffice_label_studio.backend.recent_masks import RecentMasks, refined_by
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import advice, masks, versions
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt
from suffice_label_studio.results.prompts import live_clicks, live_prompts

log = logging.getLogger(__name__)

CLASS_PATIENCE = 2  # seconds for which a mask waits for its class, on an image that has not been encoded ahead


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
            wanted, refined = self._wanted(context, task, sent)
        except PromptError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise PromptError(f"The prompt is not in Label Studio's result format ({error!r}).") from error
        if not wanted:
            return []

        image = self._images.image(context, task)
        segmented = self._segmenting.submit(_segment, wanted, image, context.models.engine).result()
        classes = self._classes(context, image, segmented, _classless(sent, context.config))
        made = [
            masks.as_result(masks.with_class(origin, classes.get(origin.region)), segmentation, context.config)
            for origin, segmentation in segmented
        ]
        for result, origin in made:
            self._recent.remember(context.key, task, origin)
            drawn_with = prompt_wording(origin.prompt.kind)
            log.info("%s: a mask from %s, confidence %.2f.", context.task_name(task), drawn_with, result["score"])
        results = [result for result, _ in made]
        return results + context.advice.on_new_masks(results, refined, advice.shown_by(versions.opened_with(task)))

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

    def _wanted(
        self, context: ProjectContext, task: Json, sent: list[Json]
    ) -> tuple[list[MaskOrigin], MaskOrigin | None]:
        """Return the masks to make, and the one among them that clicks refine."""
        config = context.config
        if len(sent) > PROMPT_REGIONS:
            raise PromptError(f"The prompt has {len(sent):,} points and boxes, and the limit is {PROMPT_REGIONS:,}.")
        wanted = [context.origin_for(prompt) for prompt in live_prompts(sent, config)]
        clicks, labels = live_clicks(sent, config)
        if not clicks:
            return wanted, None

        refined = self._refined(context, task, sent, wanted)
        if refined is None:
            if not any(click.positive for click in clicks):
                raise PromptError("A negative click corrects a mask, and there is none here. Draw the object again.")
            # The id follows from the first click alone, so later clicks replace the mask.
            new = context.origin_for(PercentPrompt(clicks[0].id, "clicks", (), labels))
            return [*wanted, replace(new, prompt=replace(new.prompt, clicks=clicks))], None
        if config.advice is None and len(config.mask_labels) > 1 and not (labels or refined.is_accepted):
            raise PromptError("The mask's class is not saved yet, and a correction could change it. Click again.")
        others = [origin for origin in wanted if origin.region != refined.region]
        return [*others, refined], refined

    def _refined(
        self, context: ProjectContext, task: Json, sent: list[Json], new: list[MaskOrigin]
    ) -> MaskOrigin | None:
        """Return the caller's own mask that the clicks refine, which may be one of the `new` of this request."""
        clicks, labels = live_clicks(sent, context.config)
        new_regions = {origin.region for origin in new}

        def search(task: Json, is_alone: bool) -> MaskOrigin | None:
            on_screen = self._recent.on_screen(context.key, task, sent, is_alone)
            earlier = [origin for origin in on_screen if origin.region not in new_regions]
            return refined_by(clicks, labels, earlier + new)

        proven = search(task, is_alone=False)
        unproven = search(task, is_alone=True)
        if unproven is None or unproven == proven:
            return proven

        # The click is on a mask that may be the caller's or a colleague's.
        caller = Caller(context.client, project_number(context.key), task, clicks[-1].id)
        is_recent = self._recent.may_await_draft(context.key, task, unproven.region)
        if is_recent and (context.settings.annotators > 1 or not caller.is_alone()) and (draft := caller.next_draft()):
            return search(task | {"drafts": [draft]}, is_alone=False)
        return unproven if caller.is_alone() else proven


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


def _segment(wanted: Sequence[MaskOrigin], image: Image, engine: Engine) -> list[tuple[MaskOrigin, Segmentation]]:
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
    if not made:
        raise refusals[0]
    return made
