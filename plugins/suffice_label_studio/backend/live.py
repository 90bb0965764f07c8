"""Answers to an annotator's prompts, while they wait."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from suffice.errors import ImageError, PromptError, SufficeError
from suffice.imaging.images import Image
from suffice.imaging.limits import PROMPT_REGIONS
from suffice.runtime.priority import urgent
from suffice.runtime.threads import WORKERS
from suffice.segment import Engine
from suffice_label_studio import Json
from suffice_label_studio.api.drafts import Caller
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.api.remote import project_number
from suffice_label_studio.backend import recent_masks
from suffice_label_studio.backend.image_cache import ImageCache
from suffice_label_studio.backend.recent_masks import RecentMasks
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import advice, versions
from suffice_label_studio.results import masks as results
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt
from suffice_label_studio.results.prompts import live_clicks, live_prompts

log = logging.getLogger(__name__)


class PromptAnswerer:
    def __init__(self, pictures: ImageCache) -> None:
        self._pictures, self._masks = pictures, RecentMasks()
        # A few threads of its own, since PyTorch and the allocator keep memory for each thread that has run a model.
        self._cutting = ThreadPoolExecutor(WORKERS)

    def answer(self, project: str, source: Preannotator, task: Json, context: Json) -> list[Json]:
        """The masks and a sentence of advice; nothing while the prompt is unfinished."""
        config, settings = source.config, source.settings
        try:
            wanted, corrected = self._wanted(project, source, task, context.get("result") or [])
        except PromptError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise PromptError(f"The prompt is not in Label Studio's result format ({error!r}).") from error
        if not wanted:
            return []

        image = self._pictures.image(project, source, task)
        found = self._cutting.submit(_cut, wanted, image, source.models.engine, config).result()
        for mask, made in found:
            self._masks.remember(project, task, made)
            log.info(
                "%s: a mask from %s, confidence %.2f.", source.name(task), advice.NAMES[made.drawn.means], mask["score"]
            )
        masks = [mask for mask, _ in found]
        return masks + advice.on_masks(config, settings, masks, corrected, advice.standing(versions.standing(task)))

    def _wanted(
        self, project: str, source: Preannotator, task: Json, prompts: list[Json]
    ) -> tuple[list[MaskOrigin], MaskOrigin | None]:
        """The masks to make, and which of them is a correction."""
        config, settings = source.config, source.settings
        if len(prompts) > PROMPT_REGIONS:
            raise PromptError(f"The prompt has {len(prompts):,} points and boxes, and the limit is {PROMPT_REGIONS:,}.")
        wanted = [
            results.planned(each, config, settings, source.models.engine_key) for each in live_prompts(prompts, config)
        ]
        marks, labels = live_clicks(prompts, config)
        if not marks:
            return wanted, None
        sent = {each.region for each in wanted}

        def meant(task: Json, is_alone: bool) -> MaskOrigin | None:
            earlier = self._masks.on_screen(project, task, prompts, is_alone)
            return recent_masks.meant(marks, labels, [each for each in earlier if each.region not in sent] + wanted)

        corrected, unproven = meant(task, is_alone=False), meant(task, is_alone=True)
        if unproven and unproven != corrected:  # the click is on a mask that may be the caller's or a colleague's
            caller = Caller(source.client, project_number(project), task, marks[-1].id)
            is_recent = self._masks.is_recent(project, task, unproven.region)
            if is_recent and (settings.annotators > 1 or not caller.is_alone()) and (draft := caller.next_draft()):
                corrected = meant(task | {"drafts": [draft]}, is_alone=False)
            elif caller.is_alone():
                corrected = unproven
        if corrected is None:
            if not any(mark.positive for mark in marks):
                raise PromptError("A negative click corrects a mask, and there is none here. Draw the object again.")
            alone = results.planned(
                PercentPrompt(marks[0].id, "clicks", (), labels), config, settings, source.models.engine_key
            )
            return [*wanted, replace(alone, drawn=replace(alone.drawn, marks=marks))], None
        if config.advice is None and len(config.mask_labels) > 1 and not (labels or corrected.accepted):
            raise PromptError("The mask's class is not saved yet, and a correction could change it. Click again.")
        return [*(each for each in wanted if each.region != corrected.region), corrected], corrected


def _cut(
    wanted: list[MaskOrigin], image: Image, engine: Engine, config: LabelingConfig
) -> list[tuple[Json, MaskOrigin]]:
    found, refusals = [], []
    with urgent():
        for each in wanted:
            try:
                found.append(results.mask(each, image, engine, config))
            except PromptError as error:  # a stray box is sent again with each later one
                refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def complaint(config: LabelingConfig, error: SufficeError) -> list[Json]:
    text = f"No mask: the image {error}." if isinstance(error, ImageError) else f"No mask. {error}"
    return advice.message(config, text)
