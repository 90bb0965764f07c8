"""Proposals as results, and a model's stored results as the core's objects."""

import hashlib
from collections.abc import Mapping, Sequence

from suffice.domain.proposals import Proposal, Proposals
from suffice.domain.submissions import MarkedObject
from suffice.imaging.masks import scale_mask
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import fill
from suffice.segment import Segmentation
from suffice.settings import Settings
from suffice.tools import BOX
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results import formats, masks, prompts
from suffice_label_studio.results.origins import MaskOrigin
from suffice_label_studio.results.percent_prompts import PercentPrompt


def as_results(
    proposals: Proposals, config: LabelingConfig, settings: Settings, stored: Mapping[str, Json] | None = None
) -> list[Json]:
    """Return each proposal as a mask in the project's mask tag. One that is `stored` by its id is not encoded again."""
    results = []
    for proposal in proposals.objects:
        named = config.mask_label(proposal.label) if proposal.label else None
        labels = (named,) if named else masks.default_labels(config, settings)
        mask_tag = None if config.mask is None else config.mask.get("name")
        recipe = repr((proposal.mask, proposal.chance, labels, mask_tag))
        region = PREFIX + hashlib.sha256(recipe.encode()).hexdigest()[:12]
        results.append((stored or {}).get(region) or _as_result(proposal, region, labels, proposals.size, config))
    return results


def predicted_scores(results: Sequence[Json], config: LabelingConfig) -> tuple[float | None, ...]:
    """Return the score of each object in a prediction, in the order of `predicted_objects`."""
    outlines, bare = _predicted(results, config)
    ids = [*(outline.get("id") for outline in outlines), *(prompt.id for prompt in bare)]
    return tuple(_score(region, results) for region in ids)


def predicted_ids(results: Sequence[Json], config: LabelingConfig) -> set[object]:
    """Return the ids of a prediction's masks and boxes that have a mask's class. A result without one is its own."""
    shapes = (result for result in prompts.on_image(results, config) if result.get("type") in prompts.SHAPES)
    return {shape.get("id", id(shape)) for shape in shapes if config.can_mask(prompts.labels(shape, results))}


def predicted_objects(results: Sequence[Json], config: LabelingConfig, height: int, width: int) -> list[MarkedObject]:
    """Return the masks in a prediction, and then its boxes that have no mask."""
    outlines, bare = _predicted(results, config)
    found = []
    for outline in outlines:
        mask = formats.decode(outline, height, width)
        patch = Patch.of(mask if mask.shape == (height, width) else scale_mask(mask, height, width))
        label = next(map(config.present_name, prompts.labels(outline, results)), None)
        found.append(MarkedObject(patch, label, score=_score(outline.get("id"), results)))
    for sketch in bare:
        if prompt := sketch.prompt(height, width):
            patch, label = Patch.of(fill(prompt, height, width)), next(iter(sketch.labels), None)
            found.append(MarkedObject(patch, label, is_box=True, score=_score(sketch.id, results)))
    return [predicted for predicted in found if predicted.patch.area]


def _as_result(
    proposal: Proposal, region: str, labels: tuple[str, ...], size: tuple[int, int], config: LabelingConfig
) -> Json:
    height, width = size
    mask = proposal.mask.unpack().whole(height, width)
    if proposal.confidence is None:
        result = {"id": region, **masks.in_mask_tag(mask, labels, config), "image_rotation": 0, "meta": {}}
    else:  # with its box for an origin, so that clicks can correct it
        box = proposal.box.scaled(100 / width, 100 / height)
        prompt = PercentPrompt(f"{region}-box", "box", ((box.x0, box.y0), (box.x1, box.y1)), labels)
        result, _ = masks.as_result(MaskOrigin(region, prompt), Segmentation(mask, proposal.confidence), config)
    note = f"Proposed by a model, with a chance of {proposal.chance:.2f} of being right"
    meta = result["meta"] | {"tool": BOX.name, "chance": proposal.chance, "text": [note]}
    return result | {"score": proposal.chance, "meta": meta}


def _predicted(results: Sequence[Json], config: LabelingConfig) -> tuple[list[Json], list[PercentPrompt]]:
    """Return the outlines and the bare prompts whose class a mask can have."""
    results = prompts.on_image(results, config)
    outlines = {outline.get("id", id(outline)): outline for outline in reversed(prompts.outlines(results, config))}
    return (
        [outline for outline in reversed(outlines.values()) if config.can_mask(prompts.labels(outline, results))],
        [prompt for prompt in prompts.bare_prompts(results, config) if config.can_mask(prompt.labels)],
    )


def _score(region: str | None, results: Sequence[Json]) -> float | None:
    scores = (result.get("score") for result in results if region and result.get("id") == region)
    return next((float(score) for score in scores if isinstance(score, int | float)), None)
