"""An annotator's actions in Label Studio's real editor, on six coins of three classes. It needs Chromium.

Usage: python -m benchmarks.editor
"""

import shutil
import statistics
import time

from playwright.sync_api import sync_playwright

from benchmarks.stage import staged, suffice
from suffice_label_studio.demo import studio
from suffice_label_studio.demo.project import photographs
from tests.label_studio import gestures
from tests.label_studio.editor import Editor
from tests.label_studio.gestures import COINS, CONFIG, KEYS, box_around
from tests.label_studio.helpers import Annotator, Site, as_first_released

LABELS = "".join(f'<Label value="{name}"/>' for name in KEYS)
# Its tags are those of the example that Label Studio gives for SAM.
SAM_EXAMPLE = CONFIG.replace(
    "</View>",
    f'<KeyPointLabels name="points" toName="photo" smart="true">{LABELS}</KeyPointLabels>'
    f'<RectangleLabels name="boxes" toName="photo" smart="true">{LABELS}</RectangleLabels></View>',
)


def boxes_in_the_first_release(editor):
    editor.set_up(auto_accept=False).actions = 0
    for number, (centre, radius, label) in enumerate(COINS):
        editor.press(*"m" * bool(number))
        editor.drag(*box_around(centre, radius))
        editor.press(KEYS[label])
        editor.accept()


def boxes_in_the_sam_example(editor):
    editor.set_up().press("v", "r")
    editor.actions = 0
    for centre, radius, label in COINS:
        editor.press(str(int(KEYS[label]) + 2 * len(KEYS)))
        editor.drag(*box_around(centre, radius))


def click_seconds(editor):
    """Draw each coin's box short, click on what is missing, and time each click until the line names its class."""
    editor.set_up()
    waits = []
    for (x, y), radius, label in COINS:
        editor.press("r", KEYS[label])
        editor.drag((x - radius, y - radius), (x + radius / 2, y + radius))
        editor.press("k")
        editor.page.mouse.move(*editor.point(x + radius * 0.75, y))
        start = time.perf_counter()
        editor.page.mouse.click(*editor.point(x + radius * 0.75, y))
        editor.page.get_by_text(f"class is {label}").wait_for()
        waits.append(time.perf_counter() - start)
    return waits


def main():
    photos = {path.stem: path for path in photographs()}
    with staged(photos["coins"].parent) as stage, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        person = Annotator(stage.server, studio.ANNOTATORS[0])
        site = Site(stage.server, [person], photos)

        def connect(project):
            suffice(f"connect {project.address} --kind instances --yes")

        def opened(config):
            project = site.new_project("coins", config=CONFIG)
            connect(project)
            if config:
                project.update(label_config=config)
            return project, Editor(browser, stage.server, person, project)

        project = site.new_project(config=CONFIG)
        counts = gestures.count(
            project, photos["coins"], lambda: connect(project), lambda: Editor(browser, stage.server, person, project)
        )
        for name, config, draw in (
            ("the first release's config", as_first_released(CONFIG), boxes_in_the_first_release),
            ("the SAM example's config", SAM_EXAMPLE, boxes_in_the_sam_example),
        ):
            project, editor = opened(config)
            draw(editor)
            counts[f"six boxes with {name}"] = editor.actions
            editor.submit()
            gestures.require_saved(project, 0)
        waits = click_seconds(opened(None)[1])
    for name, actions in counts.items():
        print(f"{actions:3}  {name}")
    print(f"A click's mask comes after {statistics.median(waits):.2f} s, and at worst {max(waits):.2f} s.")


if __name__ == "__main__":
    main()
