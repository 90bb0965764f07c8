"""A small COCO file of boxes on real photographs."""

import json
import shutil
from pathlib import Path

FLOWER, NOTHING_MUCH = [160, 75, 294, 305], [10, 170, 130, 210]  # in flower.jpg: a sure mask, and a doubtful one


def write_coco(photos, **changes):
    """sure.jpg needs nobody, mixed.jpg has one doubtful mask, and empty.jpg has no object."""
    Path("set/images").mkdir(parents=True, exist_ok=True)
    for name, photo in ("sure.jpg", "flower"), ("mixed.jpg", "flower"), ("empty.jpg", "rocket"):
        shutil.copy(photos[photo], f"set/images/{name}")
    content = {
        "images": [
            {"id": 1, "file_name": "sure.jpg", "width": 640, "height": 427},
            {"id": 2, "file_name": "mixed.jpg", "width": 640, "height": 427},
            {"id": 3, "file_name": "empty.jpg"},
        ],
        "categories": [{"id": 5, "name": " plant"}, {"id": 9, "name": "Spoon & fork"}],
        "annotations": [
            {"id": 10, "image_id": 1, "category_id": 5, "bbox": FLOWER},
            {"id": 11, "image_id": 2, "category_id": 5, "bbox": FLOWER},
            {"id": 12, "image_id": 2, "category_id": 9, "bbox": NOTHING_MUCH},
        ],
    }
    Path("set/boxes.json").write_text(json.dumps(content | changes))
    return "set/boxes.json"


def tasks_in(path="tasks.json"):
    return json.loads(Path(path).read_text())


def results_of(task):
    return task["predictions"][-1]["result"]
