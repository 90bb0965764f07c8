from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.runtime import plugins
from suffice.settings import load_settings


def demo(
    images: Annotated[Path | None, Option(help="A folder of images. [default: sample photographs]")] = None,
    port: Annotated[int, Option(min=1, max=65535, help="Label Studio's port; another is taken if it is busy.")] = 8080,
) -> None:
    """Start Label Studio and Suffice on this machine, with a planned project to try."""
    plugins.load("demo", "label-studio")(load_settings(), images, port)
