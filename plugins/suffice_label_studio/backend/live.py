"""Answers to an annotator's prompts, while they wait."""

import logging
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace

from suffice.errors import ImageError, PromptError, SufficeError
from suffice.imaging.images import Image, Mask
from suffice.imaging.limits import PROMPT_REGIONS
from suffice.runtime.priority import urgent
from suffice.runtime.threads import WORKERS
from suffice.segment import Engine, Segmentation
from suffice.segment.clicks import corrected
from suffice.tools import TOOLS
from suffice_label_studio import Json
from suffice_label_studio.api import drafts
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.remote import project_number
from suffice_label_studio.backend.click_targets import Target, TargetFinder
from suffice_label_studio.backend.image_cache import ImageCache
from suffice_label_studio.backend.recent_masks import RecentMasks
from suffice_label_studio.backend.unanswered import Request, Requests
from suffice_label_studio.labeling.config import BOX_TAG, LabelingConfig
from suffice_label_studio.results import advice, masks, prompts, versions
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt
from suffice_label_studio.results.prompts import live_clicks, live_prompts
from suffice_label_studio.results.saved_masks import SavedMask

log = logging.getLogger(__name__)

CLASS_PATIENCE = 2  # seconds for which a mask waits for its class, on an image that has not been encoded ahead


class PromptAnswerer:
    """Turns the boxes, rings and clicks that the editor sends into masks."""

    def __init__(self, images: ImageCache) -> None:
        self._images = images
        self._recent = RecentMasks()
        self._requests = Requests()
        # A few threads of its own, since PyTorch and the allocator keep memory for each thread that has run a model.
        self._segmenting = ThreadPoolExecutor(WORKERS)
        self._naming = ThreadPoolExecutor(WORKERS)

    def answer(self, context: ProjectContext, task: Json, sent: list[Json]) -> list[Json]:
        """Return the masks for the results that were `sent`, and a notice; or nothing, which leaves the prompts be."""
        with ExitStack() as stack:
            try:
                if len(sent) > PROMPT_REGIONS:
                    raise PromptError(
                        f"The prompt has {len(sent):,} points and boxes, and the limit is {PROMPT_REGIONS:,}."
                    )
                sent = prompts.without_leftovers(sent, drafts.callers(task).get("result") or [])
                newest = sent[-1].get("id", "") if sent else ""
                caller = drafts.Caller(context.client, project_number(context.key), task, newest)
                answering = self._requests.answering(context.key, task, sent, context.config, caller.is_alone)
                request = stack.enter_context(answering)
                wanted, targets = ([], []) if request.is_unheeded else self._wanted(context, caller, request.results)
            except PromptError:
                raise
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise PromptError(f"The prompt is not in Label Studio's result format ({error!r}).") from error
            if not (sent or request.is_unheeded) and context.config.notice is not None:
                return context.advice.notice("")  # without which the editor would say that no mask came
            if not (wanted or targets):
                request.is_unheeded = True
                return []
            return self._reply(context, task, request, wanted, targets)

    def _reply(
        self, context: ProjectContext, task: Json, request: Request, wanted: list[MaskOrigin], targets: list[Target]
    ) -> list[Json]:
        """Make the `wanted` masks and correct the targets, and return their results with a notice."""
        image, engine, config = self._images.image(context, task), context.models.engine, context.config
        made: list[tuple[list[Json], MaskOrigin]] = []
        for refined, saved in targets:
            if refined and saved:
                mask = self._segmenting.submit(_correct, saved, refined, image, engine).result()
                made.append(saved.corrected(refined, mask, config))
            elif refined:
                wanted = [*wanted, refined]
        segmented = self._segmenting.submit(_segment, wanted, image, engine, may_all_fail=bool(made)).result()
        classes = self._classes(context, task, image, segmented, _classless(request.results, config))
        for origin, segmentation in segmented:
            result, origin = masks.as_result(masks.with_class(origin, classes.get(origin.region)), segmentation, config)
            made.append(([result], origin))
            drawn_with = TOOLS[origin.prompt.kind].wording
            log.info("%s: a mask from %s, confidence %.2f.", context.task_name(task), drawn_with, result["score"])
        for (result, *_), origin in made:
            self._recent.remember(context.key, task, SavedMask(result, (), origin))
        opening = advice.shown_by(versions.opened_with(task))
        last = targets[-1].origin if targets else None
        said = context.advice.on_new_masks([mask for (mask, *_), _ in made], last, opening, request.is_hurried)
        return [result for results, _ in made for result in results] + said

    def _classes(
        self,
        context: ProjectContext,
        task: Json,
        image: Image,
        segmented: Sequence[tuple[MaskOrigin, Segmentation]],
        classless: Collection[str],
    ) -> dict[str, str | None]:
        """Return a class for each new mask that has none, by its region: the proposer's, or else the previous one."""
        unnamed = {
            origin.region: segmentation.mask
            for origin, segmentation in segmented
            if origin.prompt.id in classless and not origin.is_accepted
        }
        if not unnamed or context.settings.label:
            return {}
        predicted: dict[str, str | None] = {}
        if context.classifier:
            naming = self._naming.submit(lambda: {key: context.class_of(image, mask) for key, mask in unnamed.items()})
            predicted = naming.result() if wait([naming], CLASS_PATIENCE).done else {}
        previous = self._recent.previous_class(context.key, task, context.config)
        return {region: predicted.get(region) or previous for region in unnamed}

    def _wanted(
        self, context: ProjectContext, caller: drafts.Caller, sent: list[Json]
    ) -> tuple[list[MaskOrigin], list[Target]]:
        """Return the new masks to make, and those that clicks refine."""
        config, wanted = context.config, _asked_for(context, caller.task, sent)
        clicks, labels = live_clicks(sent, config)
        finder = TargetFinder(context, caller, self._recent, sent, wanted)
        targets: list[Target] = []
        while clicks:
            target = finder.find(clicks, labels)
            if (refined := target.origin) is None:
                if not any(click.positive for click in clicks):
                    raise PromptError(
                        "A negative click corrects a mask, and there is none here. Draw the object again."
                    )
                # The id follows from the first click alone, so later clicks replace the mask.
                new = context.origin_for(PercentPrompt(clicks[0].id, "clicks", (), labels))
                return [*wanted, replace(new, prompt=replace(new.prompt, clicks=clicks))], targets
            if config.advice is None and len(config.mask_labels) > 1 and not (labels or refined.is_accepted):
                raise PromptError("The mask's class is not saved yet, and a correction could change it. Click again.")
            targets.append(target)
            wanted = [origin for origin in wanted if origin.region != refined.region]
            clicks = tuple(click for click in clicks if click not in refined.prompt.clicks)
        return wanted, targets


def complaint(context: ProjectContext, error: SufficeError) -> list[Json]:
    """Return the advice that tells the annotator why there is no mask."""
    if isinstance(error, ImageError):
        return context.advice.notice(f"No mask: the image {error}.")
    return context.advice.notice(f"No mask. {error}")


def _asked_for(context: ProjectContext, task: Json, sent: list[Json]) -> list[MaskOrigin]:
    """Return the masks that the boxes and rings ask for.

    After a reload the editor never deletes a box, and sends it with every later one. So the mask of Suffice's own box
    takes its id and thereby its place, and any other box is passed over once the draft shows its mask.
    """
    ours = {result.get("id") for result in sent if result.get("from_name") == BOX_TAG}
    drafted = drafts.callers(task).get("result") or []
    masked = {prompts.prompt_id(result) for result in drafted if prompts.prompt_id(result) != result.get("id")}
    asked = live_prompts(sent, context.config)
    origins = (context.origin_for(prompt) for prompt in asked if prompt is asked[-1] or prompt.id not in masked)
    return [replace(each, region=each.prompt.id) if each.prompt.id in ours else each for each in origins]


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
