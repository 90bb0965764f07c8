"""Making a mask for each saved prompt of an image."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from suffice.errors import PromptError
from suffice.imaging.images import Image
from suffice.imaging.shapes import Box, Prompt, box_area, whole_pixels
from suffice.runtime.priority import give_way
from suffice.segment import Engine, Segmentation
from suffice.segment.engines import Batching


class SavedPrompt(Protocol):
    """A prompt in a server's or a file's own coordinates."""

    def prompt(self, height: int, width: int) -> Prompt | None:
        """Return the prompt in the pixels of an image of that size."""


Saved = TypeVar("Saved", bound=SavedPrompt)


def segment_prompts(
    prompts: Iterable[Saved],
    image: Callable[[], Image],
    engine: Callable[[], Engine],
    on_skipped: Callable[[Saved, PromptError], None] | None = None,
) -> Iterator[tuple[Saved, Segmentation]]:
    """Yield each prompt with its mask, one at a time, since a mask is as large as the image.

    A prompt that cannot be used, such as a slip of the mouse that encloses no pixel, is skipped, and `on_skipped` is
    told in its turn. `image` and `engine` are called once, and not at all if there is no prompt.
    """
    prompts = list(prompts)
    if not prompts:
        return
    pixels = image()
    in_pixels = [_in_pixels(saved, pixels) for saved in prompts]
    usable = segment_each(engine(), pixels, [prompt for prompt in in_pixels if not isinstance(prompt, PromptError)])
    for saved, prompt in zip(prompts, in_pixels, strict=True):
        found = prompt if isinstance(prompt, PromptError) else next(usable)
        if not isinstance(found, PromptError):
            yield saved, found
        elif on_skipped is not None:
            on_skipped(saved, found)


def segment_each(
    engine: Engine, image: Image, prompts: Sequence[Prompt | None]
) -> Iterator[Segmentation | PromptError]:
    """Yield each prompt's mask, or else why it has none. The boxes go together, if the engine can take them so."""
    boxes: dict[int, Box] = {}
    if isinstance(engine, Batching):
        for place, prompt in enumerate(prompts):
            if isinstance(prompt, Box) and box_area(whole_pixels(prompt, *image.shape[:2])):
                boxes[place] = prompt
        together = engine.segment_boxes(image, list(boxes.values()))
    for place, prompt in enumerate(prompts):
        give_way()
        try:
            yield next(together) if place in boxes else engine.segment(image, prompt)
        except PromptError as error:
            yield error


def _in_pixels(saved: SavedPrompt, image: Image) -> Prompt | PromptError | None:
    try:
        return saved.prompt(*image.shape[:2])
    except PromptError as error:
        return error
