import os
import shutil
import sys
import time
from dataclasses import dataclass
from types import SimpleNamespace

import hypothesis
import pytest
import urllib3
from playwright.sync_api import sync_playwright

import suffice
from suffice import cli
from suffice.runtime import priority
from suffice.train import networks, outlines
from suffice_label_studio.demo import studio
from suffice_label_studio.demo.project import photographs
from tests import released
from tests.support.web import LOGIN

pytest.register_assert_rewrite("tests.contract")
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("quick")
priority.lower_priority()  # all alike, or the other tests' processes would leave bulk work no time

# Two processes each start a Label Studio. These modules take about half of the time.
SECOND_STUDIO = (
    "test_tutorial",
    "test_contract",
    "test_export",
    "test_import",
    "test_queue",
    "test_rounds",
    "test_run",
    "test_final",
)
MARKERS = {"server": "server", "browser": "browser", "sam": "slow"}  # by the fixture that earns one


def pytest_addoption(parser):
    parser.addoption("--studio", default=studio.RELEASE, help="The release of Label Studio to test against.")
    choices = "postgresql", "s3", "nginx"
    parser.addoption("--with", dest="programs", action="append", default=[], choices=choices, help="Run it with this.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKERS.keys() & getattr(item, "fixturenames", ()):
            item.add_marker(MARKERS[fixture])
        if item.get_closest_marker("server"):
            item.add_marker(pytest.mark.xdist_group("second" if item.path.stem in SECOND_STUDIO else "first"))


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """Keeps the tests away from the developer's own settings, store and server."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SUFFICE_", "LABEL_STUDIO_", "CVAT_URL", "CVAT_ACCESS_TOKEN")):
                patch.delenv(name)
        patch.setenv("SUFFICE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("SUFFICE_PASSWORD", LOGIN[1])
        patch.setenv("SUFFICE_PROPOSE", "false")  # learning takes a while, so the tests of it ask for it
        patch.setenv("SUFFICE_IMAGE_HOSTS", "127.0.0.1")
        yield


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def photos():
    """Real photographs, by name: `photos["coffee"]` is a path."""
    return {path.stem: path for path in photographs()}


@pytest.fixture
def copies(photos, tmp_path):
    """Files of photographs, by name. "flower2" is the flower again."""

    def copy(name):
        (folder := tmp_path / "copies").mkdir(exist_ok=True)
        photo = photos[name.rstrip("0123456789")]
        return shutil.copyfile(photo, folder / f"{name}{photo.suffix}")

    return lambda *names: list(map(copy, names))


@pytest.fixture(scope="session")
def sam():
    return suffice.load_engine("sam2")


@pytest.fixture(scope="session", params=["grabcut", pytest.param("sam2", marks=pytest.mark.slow)])
def engine(request):
    return request.getfixturevalue("sam") if request.param == "sam2" else suffice.load_engine("grabcut")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--disable-gpu"])


@dataclass
class Outcome:
    failed: bool
    out: str
    err: str

    @property
    def refusal(self):
        """The one line with which the command gave up."""
        assert self.failed
        (line,) = [line for line in self.err.splitlines() if line.startswith("Error: ")]
        return line


@pytest.fixture
def run(capfd, monkeypatch):
    """Runs `suffice ARGUMENTS` as typed, and unless `check` is off insists that it succeeds."""

    def run(*arguments, check=True, width=10_000):
        """So that a test can look for a sentence, lines are only wrapped if it gives the `width`."""
        monkeypatch.setattr(cli.console, "WIDTH", width)
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["suffice", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capfd.readouterr()
        code = stop.value.code
        outcome = Outcome(bool(code), out, err + (code if isinstance(code, str) else ""))
        assert not (check and outcome.failed), outcome.err
        if "--json" in arguments and out:
            released.require_json_keys(sys.argv[1:], out)
        return outcome

    return run


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that retries would have waited."""
    waited = []
    monkeypatch.setattr(urllib3.util.retry, "time", SimpleNamespace(sleep=waited.append, time=time.time))
    return waited


@pytest.fixture
def short_training(monkeypatch):
    monkeypatch.setattr(networks, "FEWEST_STEPS", 12)
    monkeypatch.setattr(networks, "EPOCHS", 4)
    monkeypatch.setattr(outlines, "FEWEST_STEPS", 8)
    monkeypatch.setattr(outlines, "MOST_STEPS", 8)
