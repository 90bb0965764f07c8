"""What each kind of work costs in actions, on six coins of three classes. What is saved is checked too."""

from contextlib import contextmanager

import numpy as np

from suffice.imaging.shapes import iou
from suffice_label_studio.results import formats
from tests.label_studio.helpers import class_of, data_url, mask_of, of_type, region
from tests.support.web import wait_until

CONFIG = """<View>
  <BrushLabels name="mask" toName="photo">
    <Label value="Obol" background="#2f9e44"/>
    <Label value="Drachm" background="#1c7ed6"/>
    <Label value="Stater" background="#cc5de8"/>
  </BrushLabels>
  <Image name="photo" value="$picture"/>
</View>"""
KEYS = {"Obol": "1", "Drachm": "2", "Stater": "3"}
# The top row of coins.png, which is 384 x 303: each coin's centre, radius and class.
COINS = [
    ((44, 54), 23, "Drachm"),
    ((100, 56), 20, "Drachm"),
    ((155, 51), 23, "Stater"),
    ((215, 51), 23, "Stater"),
    ((276, 52), 21, "Obol"),
    ((334, 44), 29, "Obol"),
]


def disc(centre, radius):
    rows, columns = np.indices((303, 384))
    return np.hypot(columns - centre[0], rows - centre[1]) <= radius


def box_around(centre, radius):
    (x, y), reach = centre, radius + 2
    return (x - reach, y - reach), (x + reach, y + reach)


def corners_around(centre, radius, count=6):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return (np.column_stack([np.cos(angles), np.sin(angles)]) * (radius + 6) + centre).tolist()


def proposed_task(photo, coins=COINS, cut=np.s_[:0]):
    """A task that opens with those coins as a model's masks, without the pixels that are `cut`."""
    results = []
    for number, (centre, radius, label) in enumerate(coins):
        mask = disc(centre, radius)
        mask[cut] = False
        value = formats.encode(mask, "brushlabels") | {"brushlabels": [label]}
        results.append(
            region("brushlabels", "mask", value, id=f"coin{number}", original_width=384, original_height=303)
        )
    return {"data": {"picture": data_url(photo)}, "predictions": [{"model_version": "theirs", "result": results}]}


def require_saved(project, index, coins=COINS):
    """Wait until a task's answer is those coins, as masks of their classes and nothing else."""

    def regions():
        (annotation,) = project.tasks()[index]["annotations"]
        return [result for result in annotation["result"] if result["type"] != "textarea"]

    wait_until(lambda: all("rle" in each["value"] for each in regions()))
    saved = regions()
    assert [class_of(each) for each in of_type(saved, "brushlabels")] == [label for *_, label in coins]
    assert len(saved) == len(coins)
    assert all(iou(mask_of(each), disc(*coin[:2])) > 0.8 for each, coin in zip(saved, coins, strict=True))


def count(project, photo, connect, open_editor):
    """Work through four tasks of a new project with one editor, and return the actions of each kind of work."""
    wrong = [*COINS[:2], (*COINS[2][:2], "Obol"), *COINS[3:], ((172, 262), 25, "Obol")]
    plain = {"data": {"picture": data_url(photo)}}
    project.add(proposed_task(photo), proposed_task(photo, wrong, np.s_[:, 352:]), plain, plain)
    connect()
    editor, counts = open_editor(), {}

    @contextmanager
    def counting(name):
        before = editor.actions
        yield
        counts[name] = max(counts.get(name, 0), editor.actions - before)

    def go_on():
        editor.submit()
        editor.page.wait_for_timeout(1500)
        editor.wait_for_image()

    with counting("setting up, once"):
        editor.set_up()
    with counting("an image whose proposals are right"):
        go_on()
    require_saved(project, 0)

    with counting("removing a proposal"):
        editor.select(wrong[-1][0])
        editor.press("Backspace")
    with counting("changing a proposal's class"):
        editor.select(COINS[2][0])
        editor.press("3")
    with counting("changing the tool"):
        editor.press("k")
    with counting("a corrective click"):
        editor.add((356, 44))
    editor.press("r")
    go_on()
    require_saved(project, 1)
    assert mask_of(of_type(project.tasks()[1]["annotations"][0]["result"], "brushlabels")[-1])[44, 356]

    with counting("six boxes of three classes"):
        previous = None
        for centre, radius, label in COINS:
            with counting("a box of the previous class" if label == previous else "a box of another class"):
                editor.press(*KEYS[label] * (label != previous))
                editor.drag(*box_around(centre, radius))
            previous = label
    go_on()
    require_saved(project, 2)

    with counting("a rough contour of six corners"):
        editor.press("8")
        editor.polygon(corners_around(*COINS[0][:2]))
    editor.submit()
    require_saved(project, 3, COINS[:1])
    return counts
