import re
from pathlib import Path

import pytest

from suffice import SufficeError
from suffice.settings import load_settings

EXAMPLE = Path(__file__).parents[1] / "config" / "suffice.example.toml"


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("suffice.toml").write_text("port = 1\r\nannotators = 2\r\nobjects = 3\r\n", encoding="utf-8-sig")
    monkeypatch.setenv("SUFFICE_ANNOTATORS", "4")
    monkeypatch.setenv("SUFFICE_OBJECTS", "5")
    settings = load_settings().updated({"objects": 6, "port": None})
    assert (settings.port, settings.annotators, settings.objects) == (1, 4, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("anotators = 2", "anotators in suffice.toml: there is no such setting"),
        ("annotators = 0", "annotators = 0 in suffice.toml.*greater than or equal to 1"),
        ("api_key = 'hush'", "^api_key in suffice.toml: there is no such setting.$"),
        ("backend_url = 'http://me:hush@host'", "^backend_url in suffice.toml: leave out the login"),
        ("image_hosts = ['minio', 'me:hush@host']", "^image_hosts in suffice.toml: write hosts such as"),
        ("kind = 'all'", "'foreground' or 'instances'"),
        ("kind = instances", "suffice.toml cannot be read.*line 1"),
    ],
)
def test_mistakes_are_named(text, message):
    Path("suffice.toml").write_text(text + "\n")
    with pytest.raises(SufficeError, match=message):
        load_settings()


def test_the_example_can_be_used_with_every_line_switched_on():
    Path("suffice.toml").write_text(re.sub(r"# (?=\w+ = )", "", EXAMPLE.read_text()))
    assert load_settings().engine == "sam2" and load_settings().backend_url
