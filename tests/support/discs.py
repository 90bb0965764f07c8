"""A small data set whose labels can be learnt in seconds."""

from pathlib import Path

import numpy as np
import PIL.Image

import suffice


def make_set(photos, count, labels=True, name="discs", held_out=6, photo="rocket"):
    """Discs on a photograph. Odd images hold three, and count as ambiguous; their masks follow nothing."""
    random, (rows, columns), folder = np.random.default_rng(0), np.indices((96, 128)), Path("data", name)
    background = suffice.load_image(photos[photo])
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        image = background[number * 3 :, 100 + number :][:96, :128].copy()
        centres = [(48, 64)] if number % 2 == 0 else [(22, 22), (25, 104), (74, 64)]
        for y, x in centres + random.integers(-5, 5, (len(centres), 2)):
            mask = np.hypot(rows - y, columns - x) < (16 if number % 2 else 30)
            image[mask] = (30, 220, 60)
        if number % 2:
            mask = np.abs(rows - columns) < 3
        PIL.Image.fromarray(image).save(folder / f"images/{number}.png")
        PIL.Image.fromarray(mask).save(folder / f"masks/{number}.png")
    splits = "".join(f"{n},{'tune' if n < count - held_out else 'test'}\n" for n in range(count))
    (folder / "split.csv").write_text("id,split\n" + splits)
    if labels:
        (folder / "labels.csv").write_text("id,ambiguous\n" + "".join(f"{n},{n % 2}\n" for n in range(count)))
