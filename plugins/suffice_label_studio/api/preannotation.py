"""What a task opens with, besides advice: proposals, or the team's pre-annotations with masks for their boxes."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from suffice.domain.proposals import Offer
from suffice.domain.submissions import MarkedObject
from suffice.domain.tasks import Task
from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import decode_image
from suffice_label_studio import Json
from suffice_label_studio.annotations import timing
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.api import media
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.labeling.config import PREFIX
from suffice_label_studio.results import proposals, versions
from suffice_label_studio.results.origins import origins_in
from suffice_label_studio.results.percent_prompts import PercentPrompt
from suffice_label_studio.results.prompts import bare_prompts, confidence, is_proposal

log = logging.getLogger(__name__)

DAMAGE = (SufficeError, KeyError, TypeError, ValueError)  # what a malformed region raises
WHOLE_IMAGE_TYPES = ("choices", "taxonomy", "textarea", "number", "rating", "datetime")


def opening_results(context: ProjectContext, task: Json, several_annotators: bool) -> list[Json]:
    """Return the results that a task opens with, having made the masks that they need."""
    masks = []
    if not several_annotators:
        try:
            masks = _masks(context, task)
        except DAMAGE as error:
            log.warning("%s gets no masks: %s", context.task_name(task), error)
    return with_masks(context, task, masks, several_annotators)


def with_masks(context: ProjectContext, task: Json, masks: Sequence[Json], several_annotators: bool) -> list[Json]:
    """Return the team's pre-annotations together with those masks.

    Where several people are to answer, no region is proposed, so that opinions stay independent.
    """
    results = _teams_results(context, task)
    if several_annotators:
        regions = {result.get("id", "") for result in results if result.get("type") not in WHOLE_IMAGE_TYPES}
        return [
            result for result in results if result.get("type") in WHOLE_IMAGE_TYPES and result.get("id") not in regions
        ]
    if masks:  # our own prompts have served now. The team's boxes stay
        results = [result for result in results if not _is_our_prompt(result)]
    return [*results, *masks]


def with_proposals(context: ProjectContext, task: Json, offer: Offer | None) -> list[Json]:
    """Return the team's pre-annotations with an offer's objects in place of their own, or with no object at all."""
    config, results = context.config, _teams_results(context, task)
    try:
        replaced = proposals.predicted_ids(results, config)
    except DAMAGE:
        replaced = set()
    results = [result for result in results if result.get("id", id(result)) not in replaced]
    if not (offer and offer.proposals):
        return results
    stored = {result.get("id", ""): result for result in (versions.planned(task) or {}).get("result") or []}
    return results + proposals.as_results(offer.proposals, config, context.settings, stored)


def predicted_objects(context: ProjectContext, task: Json, height: int, width: int) -> list[MarkedObject]:
    """Return the objects in the team's own prediction for the task."""
    try:
        return proposals.predicted_objects(_teams_results(context, task), context.config, height, width)
    except DAMAGE as error:
        raise ImageError(f"has a prediction that cannot be read ({error!r})") from error


def prompts_to_mask(context: ProjectContext, task: Json) -> list[PercentPrompt]:
    """Return the bare prompts whose class a mask can have: the last answer's, or else the team's prediction's."""
    if answers := sorted(submitted(task), key=timing.saved_at):
        results = answers[-1]["result"] or []
    else:
        results = _teams_results(context, task)
    bare = bare_prompts(results, context.config) if results else []
    return [prompt for prompt in bare if context.config.can_mask(prompt.labels)]


def as_task(context: ProjectContext, task: Json) -> Task:
    """Return the core's task with its boxes and pre-labels, and without its answers."""
    prompts: list[PercentPrompt] = []
    regions: frozenset[str] = frozenset()
    prelabels = predicted = None
    with suppress(*DAMAGE):  # `opening_results` reports what cannot be read
        prompts, results = prompts_to_mask(context, task), _teams_results(context, task)
        if versions.prelabel(task) and not any(map(is_proposal, results)):
            masks = [result for result in results if confidence(result) is not None]
            regions = frozenset(mask["id"] for mask in masks)
            if not prompts:
                prompts = _doubtful_prompts(masks, context.settings.low_confidence)
                prelabels = _confidences(task, masks)
        if prelabels is None and versions.teams_own(task, context.team_version):
            predicted = proposals.predicted_scores(results, context.config)
    boxes = [prompt.bounds_in_percent for prompt in prompts if prompt.kind == "box" and not prompt.rotation]
    return Task(
        str(task["id"]),
        context.task_name(task),
        context.image_address(task),
        boxes_in_shares=tuple(box.scaled(0.01, 0.01) for box in boxes),
        prelabels=prelabels,
        prelabel_regions=regions,
        files=media.file_names(task["id"], context.image_address(task), task["data"].get(media.FILE)),
        predicted=predicted,
    )


def _doubtful_prompts(masks: Sequence[Json], low_confidence: float) -> list[PercentPrompt]:
    doubtful = [mask for mask in masks if mask["meta"]["confidence"] < low_confidence]
    return [origin.prompt for origin in origins_in(doubtful, is_accepted=False)]


def _confidences(task: Json, masks: Sequence[Json]) -> tuple[float, ...] | None:
    """Return each pre-label's confidence, or None if nothing is pre-labeled, not even that the image is empty."""
    if not masks and not versions.came_settled(task):
        return None
    return tuple(float(mask["meta"]["confidence"]) for mask in masks)


def _teams_results(context: ProjectContext, task: Json) -> list[Json]:
    """Return the results of the team's own prediction or of the pre-label, without advice."""
    if not (prediction := versions.teams_own(task, context.team_version)):
        return []
    advice_tag = None if context.config.advice is None else context.config.advice.get("name")
    return [result for result in prediction.get("result") or [] if result.get("from_name", "") != advice_tag]


def _is_our_prompt(result: Json) -> bool:
    return bool(result.get("from_name", "").startswith(PREFIX)) and confidence(result) is None


def _masks(context: ProjectContext, task: Json) -> list[Json]:
    """Return a mask for each bare prompt. One that a prediction of the task holds already is not made again."""
    stored = {result.get("id"): result for prediction in versions.predictions(task) for result in prediction["result"]}
    prompts = prompts_to_mask(context, task)
    masks = {prompt: mask for prompt in prompts if (mask := stored.get(context.origin_for(prompt).region))}
    missing = [prompt for prompt in prompts if prompt not in masks]
    masks |= context.masks_for(task, missing, lambda: decode_image(context.read_image(task)))
    return [masks[prompt] for prompt in prompts if prompt in masks]
