from pathlib import Path
from unicodedata import normalize

import pytest

from suffice.errors import ImageError
from suffice.sources.finder import ImageFinder
from suffice.sources.names import file_names
from tests.support.labelled import write


def found(address, *files):
    for name in files:
        write(Path("set", name), "")
    match = ImageFinder(Path("set")).find(file_names(address))
    assert match is None or match.path.samefile(Path("set", match.name))
    return match and match.name


@pytest.mark.parametrize(
    "address",
    [
        "day one/Café.jpg",
        "day one\\Café.jpg",
        "./day%20one/Caf%C3%A9.jpg",
        normalize("NFD", "DAY ONE/café.JPG"),
        "C:\\Users\\data\\day one\\Café.jpg",
        "..\\..\\media\\day one\\Café.jpg",
        "file:///C:/data/day%20one/Caf%C3%A9.jpg",
        "/data/local-files/?d=day%20one%5CCaf%C3%A9.jpg",
        "https://studio.example/data/local-files?d=root/day%20one/Caf%C3%A9.jpg",
        "https://user:secret@host.example/static/day%20one/Caf%C3%A9.jpg?signature=a/b",
        "s3://bucket/2024/day one/Café.jpg",
    ],
)
def test_an_address_leads_to_its_file_and_not_to_its_namesake(address):
    assert found(address, "day one/Café.jpg", "day two/Café.jpg") == "day one/Café.jpg"


def test_an_upload_is_found_with_its_prefix_or_else_without():
    assert found("/data/upload/3/0a1b2c3d-cat.jpg", "deep/cat.jpg") == "deep/cat.jpg"
    assert found("images/3/0a1b2c3d-cat.jpg") == "deep/cat.jpg"
    assert found("/data/upload/3/0a1b2c3d-cat.jpg", "cat.jpg", "0a1b2c3d-cat.jpg") == "0a1b2c3d-cat.jpg"


def test_where_two_files_could_be_meant_both_are_named():
    with pytest.raises(ImageError, match=r"could be set/a/cat\.jpg or set/b/cat\.jpg"):
        found("/data/upload/3/0a1b2c3d-cat.jpg", "a/cat.jpg", "b/cat.jpg")


@pytest.mark.parametrize(
    "address", ["val/cat.jpg", "../outside.jpg", "a\0b.jpg", "x" * 5000, "", "data:image/png;base64,"]
)
def test_no_other_picture_stands_in_for_a_missing_one(address):
    write("outside.jpg", "")
    assert found(address, "train/cat.jpg") is None


def test_one_file_that_is_taken_for_two_images_gets_a_warning(caplog):
    finder = ImageFinder(write("set/cat.jpg", "").parent)
    assert finder.find(["a/cat.jpg"]) == finder.find(["b/cat.jpg"])
    assert "both a/cat.jpg and b/cat.jpg" in caplog.text
