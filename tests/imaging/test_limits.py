import base64
import math
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest

import suffice
from suffice import SufficeError
from suffice.imaging import limits
from suffice.imaging.images import data_url
from suffice.prelabel.masks import PackedMasks
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats

pytestmark = pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")


@pytest.mark.parametrize("size", [(14_000, 12_500), (18_000, 14_000)])
def test_too_many_pixels_are_refused_from_the_header(size, monkeypatch):
    PIL.Image.new("1", size).save("blank.png", compress_level=1)
    monkeypatch.setattr(PIL.ImageFile.ImageFile, "load", lambda _: pytest.fail("It was decoded."))
    with pytest.raises(SufficeError, match=r"blank.png: is too large.*limit is 170 megapixels"):
        suffice.load_image("blank.png")
    painted = {"imageDataURL": data_url(Path("blank.png").read_bytes(), "image/png")}, {"rle": [0]}
    for value in painted:
        with pytest.raises(SufficeError, match="limit is 170 megapixels"):
            formats.decode({"value": value, "original_width": size[0], "original_height": size[1]}, 10, 10)


def test_a_huge_file_is_not_read():
    with Path("huge.jpg").open("wb") as file:
        file.truncate(limits.IMAGE_MEGABYTES * 10**6 + 1)
    with pytest.raises(SufficeError, match="limit is 256 MB"):
        suffice.load_image("huge.jpg")


def test_a_ring_may_have_as_many_points_as_the_limit():
    def ring(count):
        angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
        return suffice.Contour([np.column_stack([np.cos(angles), np.sin(angles)]) * 25 + 30])

    image, engine = np.pad(np.full((20, 20, 3), 255, np.uint8), ((20, 20), (20, 20), (0, 0))), suffice.load_engine()
    assert engine.segment(image, ring(limits.RING_POINTS)).mask.sum() == 400
    with pytest.raises(SufficeError, match="20,001 points, and the limit is 20,000"):
        engine.segment(image, ring(limits.RING_POINTS + 1))


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (f"<!--{' ' * 2_000_000}-->", "limit of 2 MB"),
        ('<!DOCTYPE View [<!ENTITY a "$image">]>', "not plain XML"),
        ('<!DOCTYPE View [<!ENTITY a SYSTEM "name.txt">]>', "not plain XML"),
    ],
    ids=["long", "entity", "file"],
)
def test_a_config_is_bounded_and_its_entities_are_not_expanded(start, message):
    Path("name.txt").write_text("$image")
    with pytest.raises(SufficeError, match=message):
        LabelingConfig.parse(f'{start}<View><Image name="image" value="$image"/>&a;</View>')


def test_a_large_image_within_the_limit_is_read_without_pillows_warning():
    PIL.Image.new("1", (10_000, 10_000)).save("blank.png", compress_level=1)
    script = "import suffice.imaging.images as i, pathlib; i.opened(pathlib.Path('blank.png').read_bytes()).__enter__()"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""


def test_a_prelabels_masks_are_unpacked_one_at_a_time():
    packed = base64.b64encode(zlib.compress(bytes(1000 * 1000 // 8))).decode()
    masks = PackedMasks(1000, 1000, [0.9] * 100, [packed] * 100)
    tracemalloc.start()
    assert sum(each.mask.size for each in masks.cutouts(range(100))) == 100 * 1000 * 1000
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 5 * 1000 * 1000
