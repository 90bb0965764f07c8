"""On the stand-in; or with CVAT_TEST_URL and CVAT_TEST_TOKEN on a live server, in projects that it then deletes."""

import os
from contextlib import nullcontext

import pytest

from tests.contract import PRICES, SIZES, Contract, Turn
from tests.cvat.helpers import Project, Server, stand_in

pytestmark = pytest.mark.slow


class Desk:
    """The token's user does each person's work, in the jobs that are assigned to that person."""

    replaced_by_masks = ()

    def __init__(self, server, copies, run):
        self.server, self.copies, self.run, self.project = server, copies, run, None
        self.url, self.is_untimed = server.url, server.state is None
        self.team = os.environ.get("CVAT_TEST_TEAM", "worker1,worker2,worker3").split(",")

    def open(self, names):
        self.project = Project(self.server, self.copies(*names))
        self.run("connect", self.project.address, "--team", ",".join(self.team))
        return self.project.address

    def take(self, person):
        if not (frame := next(iter(self.project.asked(self.team[person])), None)):
            return None

        def answer(tool, place):
            (x, y, across, down), (width, height) = place, (side / 100 for side in SIZES[frame.name])
            frame.job.save("delete", frame.shapes)
            frame.use(tool, [x * width, y * height, (x + across) * width, (y + down) * height])
            frame.job.complete(PRICES[tool])

        def saved():
            return sorted(frame.again().shapes, key=lambda shape: shape["id"])

        return Turn(frame.name, frame.advice["tool"], len(frame.shapes), answer, saved)


LIVE = os.environ.get("CVAT_TEST_URL")


@pytest.fixture(params=[None] if LIVE else [("2.54.0", "maintainer"), ("2.80.0", "admin")], ids=str)
def desk(request, copies, run, monkeypatch):
    live = LIVE and Server(LIVE, os.environ["CVAT_TEST_TOKEN"], organization=os.environ.get("CVAT_TEST_ORG"))
    with nullcontext(live) if live else stand_in(*request.param) as server:
        monkeypatch.setenv("CVAT_URL", server.url)
        monkeypatch.setenv("CVAT_ACCESS_TOKEN", server.token)
        monkeypatch.setenv("SUFFICE_JOB_IMAGES", "1")
        yield (desk := Desk(server, copies, run))
        if desk.project:
            desk.project.remote.remove()


class TestCvat(Contract):
    pass
