from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.runtime import plugins
from suffice.settings import load_settings


def demo(
    images: Annotated[Path | None, Option(help="A folder of images. [default: generated pictures of fruit]")] = None,
    port: Annotated[int, Option(min=1, max=65535, help="Label Studio's port; another is taken if it is busy.")] = 8080,
    save_images: Annotated[Path | None, Option(help="Only write the pictures of fruit into this folder.")] = None,
) -> None:
    """Start Label Studio and Suffice on this machine, with a scheduled project to try."""
    plugins.load("demo", "label-studio")(load_settings(), images, port, save_images)
