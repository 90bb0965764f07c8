"""Small data sets in other tools' formats. Each picture has a red disc, and each set says where it is."""

import json
from pathlib import Path

import numpy as np
import PIL.Image

HEIGHT, WIDTH = 64, 96
DISC = np.hypot(*(np.indices((HEIGHT, WIDTH)) - np.reshape([29.5, 39.5], (2, 1, 1)))) < 20
YOLO_BOX = f"{40 / WIDTH:.4f} {30 / HEIGHT:.4f} {44 / WIDTH:.4f} {44 / HEIGHT:.4f}"
VOC_BOX = "<bndbox><xmin>19</xmin><ymin>9</ymin><xmax>62.0</xmax><ymax>52</ymax></bndbox>"


def write(name, content):
    """Write text as it is, and anything else as JSON."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def picture(name, seed=None):
    """With a seed, its background is unlike that of any other seed."""
    pixels = np.full((HEIGHT, WIDTH, 3), (30, 120, 40), np.uint8)
    if seed is not None:
        coarse = np.random.default_rng(seed).integers(0, 256, (16, 16), np.uint8)
        pixels[..., 1] = PIL.Image.fromarray(coarse).resize((WIDTH, HEIGHT))
    pixels[DISC] = 220, 30, 30
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)
    return path


def coco(file_name, *changes, **more):
    """A COCO file's content with the disc's box once for each change to it."""
    plain = {"image_id": 1, "category_id": 1, "bbox": [18, 8, 44, 44]}
    annotations = [plain | change if isinstance(change, dict) else change for change in changes or [{}]]
    images = [{"id": 1, "file_name": file_name, "width": WIDTH, "height": HEIGHT}]
    return {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "ball"}]} | more


def voc(*objects, file_name="one.png"):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    listed = "".join(f"<object>{each}</object>" for each in objects or [f"<name>ball</name>{VOC_BOX}"])
    return f"<annotation><filename>{file_name}</filename>{size}{listed}</annotation>"


def result(kind, value, name="a", **more):
    """A region as Label Studio saves it."""
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": name, "type": kind, "from_name": kind, "to_name": "image", **size, "value": value, **more}


def square(label="ball", left=10, **more):
    corners = [[left, 25], [left + 25, 25], [left + 25, 75], [left, 75]]
    return result("polygonlabels", {"points": corners, "polygonlabels": [label]}, f"{label}{left}", **more)


def answered(number, data, *answers):
    """A task of a JSON export, with each list of results as another person's answer."""
    annotations = [
        {"id": 10 * number + person, "completed_by": person, "result": results}
        for person, results in enumerate(answers, start=1)
    ]
    return {"id": number, "data": data if isinstance(data, dict) else {"image": data}, "annotations": annotations}


def objects_in(name):
    """The classes of each image's objects in a COCO file, by the image's file."""
    content = json.loads(Path(name).read_text())
    classes = {each["id"]: each["name"] for each in content["categories"]}
    return {
        image["file_name"]: sorted(
            classes[each["category_id"]] for each in content["annotations"] if each["image_id"] == image["id"]
        )
        for image in content["images"]
    }
