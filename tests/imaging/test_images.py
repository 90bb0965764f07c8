import numpy as np
import PIL.Image
import pytest

import suffice


def saved(picture, name, **options):
    picture.save(name, **options)
    return suffice.load_image(name)


def test_exif_orientation_is_applied():
    pixels = np.zeros((20, 40, 3), np.uint8)
    pixels[:, :20] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    image = saved(PIL.Image.fromarray(pixels), "portrait.jpg", exif=exif)
    assert image.shape == (40, 20, 3)
    assert image[:15].min() > 240 and image[25:].max() < 15


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.tif"), ("RGB", "a.bmp"), ("P", "a.gif")]
)
def test_every_colour_mode_becomes_rgb(mode, name):
    image = saved(PIL.Image.new("RGB", (4, 3), (255, 0, 51)).convert(mode), name)
    assert image.dtype == np.uint8 and image.shape == (3, 4, 3)
    assert image[0, 0].tolist() == [255, 0, 51]


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_sixteen_bits_are_stretched_and_not_clipped(name):
    image = saved(PIL.Image.fromarray(np.array([[1000, 2000, 4000]], np.uint16)), name)
    assert image[0, :, 0].tolist() == [0, 85, 255]


def test_transparent_pixels_are_white():
    assert saved(PIL.Image.new("RGBA", (2, 2), (9, 9, 9, 0)), "clear.png").min() == 255


def test_bad_files_are_named_with_the_cause(tmp_path, photos):
    (tmp_path / "text.jpg").write_text("not an image")
    (tmp_path / "half.jpg").write_bytes(photos["rocket"].read_bytes()[:5000])
    causes = {"text.jpg": "not a JPEG", "half.jpg": "truncated", "no.jpg": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(suffice.SufficeError, match=f"{name}.*{cause}"):
            suffice.load_image(name)
