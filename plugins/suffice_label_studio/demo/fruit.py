"""Generated pictures of fruit on a lawn, for the demo and the tutorial. A proposer learns them from a few answers."""

from pathlib import Path

import numpy as np
import PIL.Image
from skimage import data

from suffice.imaging.images import Image, Mask

PICTURES = 30
HEIGHT, WIDTH = 360, 480
FRUITS = {  # each one's colour, and its half length and half width in pixels
    "Orange": ((245, 135, 25), (44, 42)),
    "Lemon": ((245, 220, 50), (48, 31)),
    "Plum": ((125, 45, 150), (33, 28)),
}
PLACES = [(x, y) for y in (95, 265) for x in (85, 240, 395)]
LAWN = 0.5, 0.8, 0.4  # by which the grey photograph of grass is tinted

CONFIG = """<View>
  <BrushLabels name="mask" toName="image">
    <Label value="Orange" background="#1c64f2"/>
    <Label value="Lemon" background="#e0218a"/>
    <Label value="Plum" background="#00b8d9"/>
  </BrushLabels>
  <Image name="image" value="$image"/>
</View>"""


def picture(number: int) -> tuple[Image, list[tuple[str, Mask]]]:
    """Return the picture with that number, and the class and the mask of each fruit in it."""
    random, (rows, columns) = np.random.default_rng(number), np.indices((HEIGHT, WIDTH))
    grass = np.rot90(data.grass(), number)[random.integers(150) :][:HEIGHT, :WIDTH]  # type: ignore[no-untyped-call]
    image, fruits = (50 + 0.55 * grass[..., None]) * LAWN, []
    for turn, place in enumerate(random.permutation(PLACES)[: random.integers(3, 6)]):
        name = list(FRUITS)[(number + turn) % len(FRUITS)]
        (colour, radii), (x, y) = FRUITS[name], place + random.integers(-22, 22, 2)
        offsets = (columns - x + 1j * (rows - y)) / random.uniform(0.8, 1.15)
        turned = offsets * np.exp(1j * random.uniform(0, np.pi))
        mask = np.hypot(turned.real / radii[0], turned.imag / radii[1]) < 1
        light = 1.15 - 0.5 * (np.abs(offsets / radii[0] + 0.3 + 0.3j) / 1.4) ** 1.5  # from the top left
        image[mask] = (light[mask, None] + random.normal(0, 0.02, (mask.sum(), 1))) * colour
        fruits.append((name, mask))
    return image.clip(0, 255).astype(np.uint8), fruits


def save(folder: Path) -> list[Path]:
    """Write the pictures into the folder, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"fruit-{number:02}.jpg" for number in range(PICTURES)]
    for number, path in enumerate(paths):
        PIL.Image.fromarray(picture(number)[0]).save(path, quality=92)
    return paths
