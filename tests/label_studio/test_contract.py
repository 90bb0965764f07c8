import pytest

from suffice_label_studio.annotations.links import Link
from suffice_label_studio.results import advice
from tests.contract import PRICES, Contract, Turn
from tests.label_studio.helpers import drawn, masks_in, photo

CONFIG = """<View>
  <BrushLabels name="mask" toName="photo"><Label value="Plant"/></BrushLabels>
  <Image name="photo" value="$picture"/>
</View>"""


class Desk:
    is_untimed = False
    replaced_by_masks = ("contour",)

    def __init__(self, site, run):
        self.url, self.new_project, self.team, self.run = site.server.url, site.new_project, site.team, run

    def open(self, names):
        self.project = self.new_project(*names, config=CONFIG)
        self.run("connect", self.project.address, "--annotators", "3")
        return self.project.address

    def take(self, person):
        if not (task := self.team[person].next_task(self.project)):
            return None

        def answer(tool, place):
            self.team[person].submit(task["id"], drawn(task, tool, place, "Plant"), PRICES[tool])

        def saved():
            (annotations,) = [each["annotations"] for each in self.project.tasks() if each["id"] == task["id"]]
            return max(annotations, key=lambda each: each["id"])["result"]

        opened = task["predictions"][0]
        tool = link.doubts[0].tool if (link := Link.of(task)) else advice.shown_by(opened)["meta"]["tool"]
        return Turn(photo(task), tool, len(masks_in(opened["result"])), answer, saved)


@pytest.fixture
def desk(site, run):
    return Desk(site, run)


class TestLabelStudio(Contract):
    pass
