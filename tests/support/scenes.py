"""Pictures of balls and tiles on photographs, which a proposer learns from a few examples."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

import suffice
from suffice.domain.submissions import FinishedImage, MarkedObject
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import iou
from suffice.sources import runs

HEIGHT, WIDTH = 240, 320
CLASSES = "Ball", "Tile"
COLOURS = {"Ball": (235, 40, 40), "Tile": (40, 220, 90)}
PLACES = [(x, y) for y in (60, 175) for x in (55, 160, 265)]


@dataclass(frozen=True)
class Scene:
    name: str
    image: np.ndarray
    objects: list  # each one's class and mask

    def save(self, folder="images"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(self.image).save(Path(folder, self.name))
        return Path(folder, self.name)

    def finished(self, rename=lambda label: label):
        marked = [MarkedObject(Patch.of(mask), rename(label)) for label, mask in self.objects]
        return FinishedImage(self.name, lambda: self.image, lambda *_: marked, tuple(each.label for each in marked))

    def hits(self, found):
        """Count the objects that some of the `found` classes and masks get right."""
        return sum(
            any(name == label and iou(mask, other) > 0.7 for name, other in found) for label, mask in self.objects
        )


def scene(photos, number):
    """Every seventh is empty, and the others have two to four objects."""
    random, (rows, columns) = np.random.default_rng(number), np.indices((HEIGHT, WIDTH))
    photo = suffice.load_image(photos[("rocket", "china", "chelsea")[number % 3]])
    top, left = (random.integers(side - size) for side, size in zip(photo.shape, (HEIGHT, WIDTH), strict=False))
    image, objects = photo[top : top + HEIGHT, left : left + WIDTH].copy(), []
    for turn, place in enumerate(random.permutation(PLACES)[: 0 if number % 7 == 6 else 2 + number % 3]):
        (x, y), radius, label = place + random.integers(-12, 12, 2), random.integers(20, 32), CLASSES[turn % 2]
        distance = np.hypot if label == "Ball" else np.maximum
        mask = distance(abs(columns - x), abs(rows - y)) < radius
        image[mask] = COLOURS[label]
        objects.append((label, mask))
    return Scene(f"scene{number}.png", image, objects)


def write_coco(scenes, path, as_boxes=False, **more):
    """Write the scenes' objects, each with the keys in `more`, and their images beside the file."""
    images, annotations = [], []
    for number, each in enumerate(scenes):
        each.save(Path(path).parent / "images")
        images.append({"id": number, "file_name": each.name, "height": HEIGHT, "width": WIDTH})
        for label, mask in each.objects:
            patch = Patch.of(mask)
            found = {"bbox": [patch.left, patch.top, *patch.mask.shape[::-1]]}
            if not as_boxes:
                found["segmentation"] = {"size": [HEIGHT, WIDTH], "counts": runs.lengths(patch, HEIGHT, WIDTH)}
            annotations.append({"image_id": number, "category_id": CLASSES.index(label), **found, **more})
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES)]
    Path(path).write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path
