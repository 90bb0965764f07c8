"""Reads a split export as its users would. `exports.py` runs it in each reader's own environment.

Usage: python export_readers.py READER FOLDER
"""

import os
import sys
from pathlib import Path

import numpy as np

SIDES = "train", "val"


def with_pycocotools(folder, side):
    from pycocotools.coco import COCO

    coco = COCO(folder / f"annotations/instances_{side}.json")
    for key, image in coco.imgs.items():
        annotations = coco.imgToAnns[key]
        classes = [coco.cats[each["category_id"]]["name"] for each in annotations]
        yield image["file_name"], classes, [coco.annToMask(each) for each in annotations]


def with_supervision(folder, side):
    from supervision import DetectionDataset

    images = folder / "images" / side
    if (folder / "data.yaml").exists():
        (inner,) = images.iterdir()  # it does not look into folders
        labels = folder / "labels" / side / inner.name
        read = DetectionDataset.from_yolo(str(inner), str(labels), str(folder / "data.yaml"), force_masks=True)
    else:
        read = DetectionDataset.from_coco(str(images), str(folder / f"annotations/instances_{side}.json"), True)
    for path, _, found in read:
        yield path, [read.classes[number] for number in found.class_id], found.mask


def train_ultralytics(folder):
    """Train one epoch from the untrained configuration, and print what the trainer found."""
    settings = Path("ultralytics-settings").absolute()
    (settings / "Ultralytics").mkdir(parents=True)
    (settings / "Ultralytics/Arial.ttf").touch()  # which it would otherwise try to download
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(settings), YOLO_VERBOSE="false")
    import ultralytics

    model = ultralytics.YOLO("yolo11n-seg.yaml")
    data, project = str((folder / "data.yaml").absolute()), str(settings)
    model.train(data=data, project=project, epochs=1, imgsz=160, workers=0, pretrained=False, amp=False, plots=False)
    for side, loader in zip(SIDES, (model.trainer.train_loader, model.trainer.test_loader), strict=True):
        labels = loader.dataset.labels
        outlines = sum(len(each["segments"]) for each in labels)
        print(f"Ultralytics {ultralytics.__version__}, {side}: {len(labels)} images with {outlines} outlines")
    print(f"Its losses: {model.trainer.tloss}")


def main(reader, folder):
    if reader == "ultralytics":
        train_ultralytics(Path(folder))
        return
    sys.stdout = sys.stderr  # pycocotools tells of its progress
    arrays = {}
    for side in SIDES:
        for file, classes, masks in READERS[reader](Path(folder), side):
            arrays |= {Path(file).stem: np.array(masks, bool), f"{Path(file).stem} classes": classes}
    np.savez_compressed("read.npz", **arrays)


READERS = {"pycocotools": with_pycocotools, "supervision": with_supervision}

if __name__ == "__main__":
    main(*sys.argv[1:])
