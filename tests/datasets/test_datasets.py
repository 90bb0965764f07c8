import json
import shutil
from itertools import groupby
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice import Box, SufficeError
from suffice.datasets import agreement, opinions, read_examples
from suffice.domain.submissions import Drawing, Judgment
from suffice.imaging.shapes import fill
from suffice.sources import runs
from tests.support.discs import make_set


def packed(counts):
    text = ""
    for index, count in enumerate(counts):
        rest = count - (counts[index - 2] if index > 2 else 0)
        while not -16 <= rest < 16:
            text, rest = text + chr(80 + rest % 32), rest // 32
        text += chr(48 + rest % 32)
    return text


def write_coco(segmentations, **image):
    Path("export/images").mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", (8, 6)).save("export/images/a.png")
    images = [{"id": 1, "file_name": "/data/upload/3/a.png", "width": 8, "height": 6} | image]
    annotations = [{"image_id": 1, "segmentation": each} for each in segmentations]
    Path("export/result.json").write_text(json.dumps({"images": images, "annotations": annotations}), "utf-8-sig")
    (example,) = read_examples(["export/result.json"])
    return example


def drawing(*boxes):
    return Drawing([fill(Box(*box), 20, 20) for box in boxes], exact=False)


@given(st.lists(st.integers(0, 10**7)))
def test_packed_run_lengths_come_back(counts):
    assert runs.unpack(packed(counts)) == counts and runs.pack(counts) == packed(counts)


def test_a_coco_files_three_forms_of_mask_agree():
    wanted = fill(Box(2, 1, 5, 4), 6, 8)
    counts = [len(list(run)) for _, run in groupby(wanted.T.ravel())]
    forms = [[[2, 1, 5, 1, 5, 4, 2, 4]], *({"size": [6, 8], "counts": each} for each in (counts, packed(counts)))]
    _, marks = write_coco([*forms, []]).load()
    assert [np.array_equal(truth.mask, wanted) for truth in marks.truths] == [True] * 3


def test_a_coco_file_that_does_not_fit_is_refused():
    with pytest.raises(SufficeError, match="its masks are for 9 x 6"):
        write_coco([[[2, 1, 5, 1, 5, 4]]], width=9).load()
    with pytest.raises(SufficeError, match="do not add up"):
        write_coco([{"size": [6, 8], "counts": [3, 4]}]).load()
    with pytest.raises(SufficeError, match=r"At images\.0\.file_name"):
        write_coco([], file_name=None)


def test_images_may_lie_beside_their_masks_folder(photos):
    make_set(photos, 3)
    shutil.copytree("data/discs/images", "flat")
    shutil.copytree("data/discs/masks", "flat/masks")
    assert [(each.id, each.has_mask) for each in read_examples(["flat"])] == [("0", True), ("1", True), ("2", True)]
    Path("flat/labels.csv").write_text("id,ambiguous\n0.png,1\n")
    with pytest.raises(SufficeError, match=r"labels\.csv names none of the images"):
        read_examples(["flat"])


def test_a_group_stays_on_one_side_of_the_split(photos):
    make_set(photos, 40)
    Path("data/discs/split.csv").unlink()
    Path("data/discs/groups.csv").write_text("id,group\n" + "".join(f"{n},g{n // 2}\n" for n in range(40)))
    sides = {(example.group, example.is_test) for example in read_examples(["data"])}
    assert len(sides) == 20 and {is_test for _, is_test in sides} == {True, False}


@pytest.mark.parametrize(
    ("drawings", "ambiguous"),
    [
        ([[(0, 0, 10, 10)]], None),
        ([[(0, 0, 10, 10)], [(0, 0, 10, 5)]], False),
        ([[(0, 0, 10, 10)], [(0, 0, 10, 10)], [(0, 0, 10, 4)]], True),
        ([[(0, 0, 10, 10)], [(0, 0, 10, 10), (15, 15, 18, 18)]], True),
    ],
)
def test_drawings_are_ambiguous_when_they_differ_or_hold_several_objects(drawings, ambiguous):
    assert opinions.drawn_ambiguous([drawing(*boxes) for boxes in drawings]) is ambiguous


def test_a_majority_settles_an_image_and_a_judge_counts_once():
    votes = {"clear": "yyynn", "unclear": "nnnyy", "tied": "yynn", "early": "nn"}
    judgments = [Judgment(image, str(n), v == "y") for image, each in votes.items() for n, v in enumerate(each)]
    assert opinions.judged_ambiguous(judgments) == {"clear": False, "unclear": True}
    assert opinions.judged_ambiguous([*judgments, Judgment("clear", "0", False)])["clear"] is True


def test_judgments_are_matched_by_id_and_compared_with_drawings(photos):
    make_set(photos, 4, labels=False)
    boxes = "0,a,0,0,50,50\n0,b,0,0,50,52\n1,a,0,0,50,50\n1,b,60,0,99,50\n2,a,0,0,50,50\n2,b,0,0,50,50\n"
    Path("data/discs/boxes.csv").write_text("id,annotator,x0,y0,x1,y1\n" + boxes)
    votes = Path("votes.csv")
    votes.write_text(opinions.format_judgments(Judgment(str(n), j, n == 0) for n in range(4) for j in "abc"))
    assert agreement(read_examples(["data"], votes)) == opinions.Agreement(1, 1, 0, 1)

    shutil.copytree("data/discs", "data/twin")
    with pytest.raises(SufficeError, match="discs/0 and twin/0 have the same id"):
        read_examples(["data"], votes)
    votes.write_text("id,judge,same_object\n0,a,maybe\n")
    with pytest.raises(SufficeError, match="line 2: same_object is 'maybe'"):
        read_examples(["data"], votes)
