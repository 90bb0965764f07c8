"""A task's annotations as masks, for training."""

from collections.abc import Sequence

from suffice.errors import ImageError, SufficeError
from suffice.forecast.foreground import scale_mask
from suffice.projects import Drawing
from suffice.shapes import fill
from suffice_label_studio import Json, formats
from suffice_label_studio.answers import author
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.prompts import bare_prompts, outlines, tools_used


def drawings(annotations: Sequence[Json], config: LabelingConfig, height: int, width: int) -> list[Drawing]:
    latest = {author(each): each for each in annotations}
    found = [_drawing(each, config, height, width) for each in annotations if each is latest[author(each)]]
    return [each for each in found if each.objects]


def _drawing(annotation: Json, config: LabelingConfig, height: int, width: int) -> Drawing:
    results = [each for each in annotation["result"] or [] if each.get("to_name") == config.image.get("name")]
    try:
        masks = [scale_mask(formats.decode(each, height, width), height, width) for each in outlines(results, config)]
        prompts = (each.prompt(height, width) for each in bare_prompts(results, config))
        masks += [fill(prompt, height, width) for prompt in prompts if prompt]
        return Drawing([mask for mask in masks if mask.any()], exact=set(tools_used(results, config)) == {"polygon"})
    except (SufficeError, KeyError, TypeError, ValueError) as error:
        raise ImageError(f"Annotation {annotation['id']} cannot be read ({error!r}).") from error
