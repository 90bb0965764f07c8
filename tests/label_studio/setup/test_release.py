"""What `connect` and `doctor` say of a server's release and edition."""

import pytest

from tests.label_studio.helpers import Site, in_memory
from tests.label_studio.memory import MemoryStudio


@pytest.fixture
def project_on(photos, monkeypatch, tmp_path):
    monkeypatch.setenv("SUFFICE_HOME", str(tmp_path))

    def project_on(release):
        server.release = release
        return Site(server, [], photos).new_project("flower")

    with in_memory(server := MemoryStudio()):
        yield project_on


@pytest.mark.parametrize(
    ("release", "name", "limit"),
    [
        ({"release": "1.23.2", "edition": "Community"}, "Community 1.23.2", ""),
        ({"release": "1.13.1"}, "Community 1.13.1", "pre-signed URLs"),
        ({"release": "1.30.0.dev0", "edition": "Community"}, "Community 1.30.0.dev0", "tested up to 1.23"),
        (
            {"release": "2.20", "label-studio-os-package": {"version": "1.20.0"}, "label-studio-enterprise": {}},
            "Enterprise 1.20.0",
            "order holds only roughly",
        ),
    ],
)
def test_connect_names_the_release_and_its_limits(project_on, run, release, name, limit):
    outcome = run("connect", project_on(release).address)
    assert f"The server is Label Studio {name}." in outcome.out
    assert limit in outcome.err and ("Warning" in outcome.err) == bool(limit)


def test_a_release_that_is_too_old_is_left_untouched(project_on, run):
    project = project_on({"release": "1.12.1"})
    before = project.snapshot()
    assert "too old. Suffice needs 1.13" in run("connect", project.address, check=False).refusal
    assert project.snapshot() == before


def test_the_reminder_is_only_for_an_editor_that_can_still_submit_with_it(project_on, run):
    project = project_on({"release": "1.21.0"})
    run("connect", project.address)
    assert "suffice_reminder" in project.read()["label_config"]
    project_on({"release": "1.20.0"})
    assert "cannot hold Submit back" in run("connect", project.address).err
    assert "suffice_reminder" not in project.read()["label_config"]
