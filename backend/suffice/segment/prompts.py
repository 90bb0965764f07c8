"""Making a mask for each saved prompt of an image."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from suffice.errors import PromptError
from suffice.imaging.images import Image
from suffice.imaging.shapes import Prompt
from suffice.segment import Engine, Segmentation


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
    segmenter = engine()
    for saved in prompts:
        try:
            segmentation = segmenter.segment(pixels, saved.prompt(*pixels.shape[:2]))
        except PromptError as error:
            if on_skipped is not None:
                on_skipped(saved, error)
        else:
            yield saved, segmentation
