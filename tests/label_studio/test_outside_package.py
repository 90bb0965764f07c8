"""A made-up package adds a fourth tool and an engine. Each command is a process that finds them by entry points."""

import json
import os
import subprocess
import sys

import pytest

from suffice_label_studio.results import versions
from tests.contract import FLOWER
from tests.label_studio.helpers import TWO_CLASSES, advice_in, drawn, mask_of, masks_in

MODULE = """
from suffice.imaging.shapes import Box, fill
from suffice.segment import Segmentation
from suffice.segment.engines import EngineSpec
from suffice.tools import ToolSpec

LASSO = ToolSpec(name="lasso", wording="the lasso", seconds=12, shape="contour", may_start=True, may_correct=True)


class Stencil:
    def segment(self, image, prompt=None, clicks=()):
        return Segmentation(fill(prompt, *image.shape[:2]), 0.31 if isinstance(prompt, Box) else 0.95)


STENCIL = EngineSpec(build=lambda settings: Stencil())
"""
ENTRY_POINTS = "[suffice.tools]\nlasso = made_up:LASSO\n[suffice.engines]\nstencil = made_up:STENCIL\n"


@pytest.fixture
def suffice(tmp_path):
    """Runs a command with the package installed, and returns what it prints."""
    (record := tmp_path / "site" / "made_up-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: made-up\nVersion: 1\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    (record.parent / "made_up.py").write_text(MODULE)
    path = os.pathsep.join(filter(None, [str(record.parent), os.environ.get("PYTHONPATH")]))

    def command(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "suffice", *arguments],
            env=os.environ | {"PYTHONPATH": path, "SUFFICE_HOME": str(tmp_path / "home")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return command


def test_a_project_is_planned_and_run_with_a_tool_and_an_engine_from_outside(new_project, team, suffice):
    project = new_project("flower", "rocket", config=TWO_CLASSES)
    suffice("connect", project.address, "--engine", "stencil")

    # The lasso is as good as a contour and quicker, and the budget buys two.
    plan = json.loads(suffice("plan", project.address, "--budget", "24s", "--strategy", "tools", "--apply", "--json"))
    assert plan["tools"] == {"box": 0, "lasso": 2, "contour": 0, "polygon": 0}
    flower, rocket = project.tasks()
    shown = versions.planned(flower)["result"]
    assert advice_in(shown).startswith("Use the lasso for")

    team[0].submit(flower["id"], [*shown, *drawn(flower, "contour", FLOWER)], 12)
    team[0].submit(rocket["id"], drawn(rocket, "box", FLOWER), 7)
    status = json.loads(suffice("run", project.address, "--once", "--json", "--budget", "35s"))
    assert (status["spent"], status["committed"]) == (19, 12)

    flower, rocket, follow_up = project.tasks()
    (mask,) = masks_in(rocket["annotations"][0]["result"])
    assert mask["meta"]["confidence"] == 0.31
    assert mask_of(mask).mean() == pytest.approx(FLOWER[2] * FLOWER[3] / 100**2, abs=0.005)
    assert "with the lasso" in advice_in(versions.planned(follow_up)["result"])
