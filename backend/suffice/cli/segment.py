import io
import json
from pathlib import Path
from typing import Annotated

import PIL.Image
from typer import Argument, Option

from suffice.cli import console, options
from suffice.cli.prompts import parse_box, parse_points
from suffice.errors import SufficeError
from suffice.imaging.images import load_image
from suffice.imaging.shapes import Click, Contour, Prompt
from suffice.runtime.files import write_whole
from suffice.segment import load_engine
from suffice.settings import load_settings


def segment(
    image: Annotated[Path, Argument(help="The image file.")],
    output: Annotated[Path, Option("--output", "-o", help="The PNG to write: 255 on the object, else 0.")],
    box: options.Box = None,
    contour: Annotated[
        list[str] | None, Option(metavar="X,Y,X,Y,...", help="A rough ring, in pixels. Repeat it for more rings.")
    ] = None,
    click: Annotated[list[str] | None, Option(metavar="X,Y", help="A point on the object. Repeat it for more.")] = None,
    negative_click: Annotated[list[str] | None, Option(metavar="X,Y", help="A point off the object.")] = None,
    engine: options.Engine = None,
    as_json: options.Json = False,
) -> None:
    """Make one mask from a box or a rough contour, with or without clicks, or from clicks alone."""
    clicks = _clicks(click, "--click", positive=True) + _clicks(negative_click, "--negative-click", positive=False)
    prompt = None if clicks and box is None and not contour else _prompt(box, contour)
    options.require_png(output, image, "-o")
    result = load_engine(engine or load_settings().engine).segment(load_image(image), prompt, clicks)
    png = io.BytesIO()
    PIL.Image.fromarray(result.mask).convert("L").save(png, "PNG")
    write_whole(output, png.getvalue())

    pixels = int(result.mask.sum())
    if as_json:
        print(json.dumps({"mask": str(output), "pixels": pixels, "confidence": round(result.confidence, 3)}))
    else:
        console.say(f"{output}: {pixels} pixels, confidence {result.confidence:.2f}")


def _prompt(box: str | None, rings: list[str] | None) -> Prompt:
    if box is not None and not rings:
        return parse_box(box)
    if rings and box is None:
        return Contour(parse_points(ring, "--contour") for ring in rings)
    raise SufficeError("Give either --box X0,Y0,X1,Y1 or --contour X,Y,X,Y,X,Y, or else --click X,Y.")


def _clicks(texts: list[str] | None, flag: str, positive: bool) -> list[Click]:
    return [Click(x, y, positive) for text in texts or [] for x, y in parse_points(text, flag)]
