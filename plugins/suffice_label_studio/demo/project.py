"""The demo's project: one such as a team would already have."""

import io
import logging
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import PIL.Image

from suffice.errors import ImageError, SufficeError
from suffice.imaging.images import load_image
from suffice_label_studio.api.client import Client

log = logging.getLogger(__name__)

CONFIG = """<View>
  <BrushLabels name="mask" toName="image">
    <Label value="Object" background="#e8590c"/>
    <Label value="Animal" background="#1c7ed6"/>
    <Label value="Person" background="#2f9e44"/>
  </BrushLabels>
  <Image name="image" value="$image" zoomControl="true" maxHeight="560px"/>
</View>"""
PHOTOGRAPHS = {
    ("skimage", "data"): "astronaut.png camera.png chelsea.png coffee.png coins.png motorcycle_left.png rocket.jpg",
    ("sklearn", "datasets/images"): "china.jpg flower.jpg",
}
UPLOADABLE = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif"}


def photographs() -> list[Path]:
    """Return the photographs that scikit-image and scikit-learn install with themselves."""
    return [
        Path(str(files(package)), folder, name)
        for (package, folder), names in PHOTOGRAPHS.items()
        for name in names.split()
    ]


def create_project(client: Client, title: str, images: Sequence[Path], config: str = CONFIG) -> int:
    """Make a project, upload the images that can be read, and return its number."""
    project: int = client.call("POST", "/api/projects/", {"title": title, "label_config": config})["id"]
    for path in images:
        try:
            upload = {"file": _as_upload(path)}
        except ImageError as error:
            log.warning("%s", error)
            continue
        reply = client.send("POST", f"{client.url}/api/projects/{project}/import", files=upload)
        if not reply.ok:
            raise SufficeError(f"Label Studio answered the upload of {path} with {reply.status_code}.")
    return project


def _as_upload(path: Path) -> tuple[str, bytes]:
    """Return an image's file name and content, as a PNG if the server does not take its format."""
    image = load_image(path)
    if path.suffix.lower() in UPLOADABLE:
        return path.stem + path.suffix.lower(), path.read_bytes()
    png = io.BytesIO()
    PIL.Image.fromarray(image).save(png, "PNG")
    return f"{path.stem}.png", png.getvalue()
