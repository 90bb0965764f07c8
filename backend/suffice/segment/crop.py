"""The part of an image that matters to one prompt, at any scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from suffice.errors import ImageError, PromptError
from suffice.imaging.images import Image, Mask, resize
from suffice.imaging.limits import RING_POINTS
from suffice.imaging.shapes import Box, Click, Contour, Prompt, bounding_box, box_area, fill, whole_pixels
from suffice.segment.grid import Grid

# Lengths are shares of the prompt's size, which is the root of its area.
MARGIN = 0.2  # background kept on each side
CLICK_RADIUS = 0.015  # within which a click is beyond doubt
CLICK_REACH = 0.15  # how far the prompt grows past a positive click outside it
SPARSEST = 6  # a level has at most this many times its prompt's pixels, however thin or scattered the prompt


@dataclass(frozen=True)
class CropLevel:
    """The crop at one scale. Pixels are `certain` to be the object, `free` to be either, or else background."""

    grid: Grid
    image: Image
    drawn: Mask  # what the prompt encloses, whatever the clicks say
    free: Mask
    certain: Mask
    clicks: list[tuple[int, int, bool]]  # row, column, positive

    @property
    def region(self) -> Mask:
        return self.free | self.certain


class PromptCrop:
    """A prompt with its surroundings, cut out of the image. The prompt grows to take in positive clicks outside it."""

    def __init__(self, image: Image, prompt: Prompt, clicks: Sequence[Click] = ()) -> None:
        height, width = self._shape = image.shape[:2]
        self.bounds, inside = _enclosed(prompt, height, width)
        self.size = math.sqrt(np.count_nonzero(inside))
        pixels = [(min(int(click.y), height - 1), min(int(click.x), width - 1), click.positive) for click in clicks]
        for row, column, positive in pixels:
            if positive and not fill(prompt, height, width)[row, column]:
                prompt = _grown(prompt, column + 0.5, row + 0.5, CLICK_REACH * self.size + 1)
                self.bounds, inside = _enclosed(prompt, height, width)

        self.prompt = prompt
        margin = int(MARGIN * self.size) + 3
        left, top = max(0, int(self.bounds.x0) - margin), max(0, int(self.bounds.y0) - margin)
        right, bottom = min(width, int(self.bounds.x1) + margin), min(height, int(self.bounds.y1) + margin)
        self.place, self._slices = Box(left, top, right, bottom), np.s_[top:bottom, left:right]
        self._region, self._images = np.zeros((bottom - top, right - left), bool), [image[self._slices]]
        row, column = int(self.bounds.y0) - top, int(self.bounds.x0) - left
        self._region[row : row + inside.shape[0], column : column + inside.shape[1]] = inside
        self._clicks = [(r - top, c - left, on) for r, c, on in pixels if top <= r < bottom and left <= c < right]

    @property
    def suits_box_network(self) -> bool:
        """Tell whether the prompt is a box with surroundings. One around the whole image says nothing of its object."""
        return isinstance(self.prompt, Box) and box_area(self.bounds) < math.prod(self._shape)

    def scale_for(self, pixels: int) -> float:
        """Return the scale, at most 1, at which the prompt covers that many pixels."""
        return min(1, math.sqrt(pixels / max(self.size**2, self._region.size / SPARSEST)))

    def at(self, scale: float) -> CropLevel:
        """Return the crop, its prompt and its clicks at that scale."""
        full_height, full_width = self._region.shape
        height, width = max(1, round(full_height * scale)), max(1, round(full_width * scale))
        while min(self._images[-1].shape[0] // height, self._images[-1].shape[1] // width) >= 2:
            smallest = self._images[-1]
            self._images.append(resize(smallest, height=smallest.shape[0] // 2, width=smallest.shape[1] // 2))
        source = next(copy for copy in reversed(self._images) if copy.shape[0] >= height and copy.shape[1] >= width)

        drawn = self._region
        if drawn.shape != (height, width):
            drawn = cv2.resize(drawn.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
            if not drawn.any():  # a sliver fell between the pixels
                rows, columns = np.nonzero(self._region)
                drawn[rows * height // full_height, columns * width // full_width] = True
        free, certain = drawn.astype(np.uint8), np.zeros(drawn.shape, np.uint8)
        clicks = [(r * height // full_height, c * width // full_width, on) for r, c, on in self._clicks]
        for radius in round(CLICK_RADIUS * self.size * scale), 0:  # so that no click's disc hides another's pixel
            for row, column, positive in clicks:
                cv2.circle(free, (column, row), radius, (0,), cv2.FILLED)
                cv2.circle(certain, (column, row), radius, (int(positive),), cv2.FILLED)
        if clicks and not (free.any() or certain.any()):
            raise PromptError("The negative clicks leave nothing of the prompt. Draw it again.")
        grid = Grid(self.place, height, width)
        return CropLevel(
            grid, resize(source, height=height, width=width), drawn, free.view(bool), certain.view(bool), clicks
        )

    def paste(self, mask: Mask) -> Mask:
        """Turn a full-scale mask of the crop into a mask of the whole image."""
        whole = np.zeros(self._shape, bool)
        whole[self._slices] = mask
        return whole


def check_input(image: Image, prompt: Prompt | None, clicks: Sequence[Click]) -> None:
    """Refuse what no engine can answer."""
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise ImageError(f"Expected H x W x 3 uint8 as load_image gives, not {image.shape} {image.dtype}.")
    if isinstance(prompt, Contour) and (points := sum(map(len, prompt.rings))) > RING_POINTS:
        raise PromptError(f"The contour has {points:,} points, and the limit is {RING_POINTS:,}. A rough one will do.")
    check_clicks(image, clicks)
    if prompt is None and not any(click.positive for click in clicks):
        raise PromptError("Nothing marks an object. Give a box, a contour or a positive click.")


def check_clicks(image: Image, clicks: Sequence[Click]) -> None:
    height, width = image.shape[:2]
    for click in clicks:
        if not (0 <= click.x <= width and 0 <= click.y <= height):
            raise PromptError(f"The click at {click.x:g},{click.y:g} is outside this {width} x {height} image.")


def _enclosed(prompt: Prompt, height: int, width: int) -> tuple[Box, Mask]:
    """Return the box around the pixels that the prompt encloses, and those pixels within that box."""
    if isinstance(prompt, Box):
        if box_area(box := whole_pixels(prompt, height, width)):
            return box, np.ones((int(box.y1 - box.y0), int(box.x1 - box.x0)), bool)
    elif (region := fill(prompt, height, width)).any():
        box = bounding_box(region)
        return box, region[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)]
    raise PromptError(f"The prompt encloses no pixel of this {width} x {height} image. Draw it again.")


def _grown(prompt: Prompt, x: float, y: float, reach: float) -> Prompt:
    """Return the prompt, grown to hold everything within `reach` of a point."""
    if isinstance(prompt, Box):
        left, right, top, bottom = *sorted((prompt.x0, prompt.x1)), *sorted((prompt.y0, prompt.y1))
        return Box(min(left, x - reach), min(top, y - reach), max(right, x + reach), max(bottom, y + reach))
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    return Contour([*prompt.rings, zip(x + reach * np.cos(angles), y + reach * np.sin(angles), strict=True)])
