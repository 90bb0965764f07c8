"""A team's side of Label Studio: their configs, results, projects and annotators."""

import base64
import io
import json
import re
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from suffice_label_studio.api.client import Client
from suffice_label_studio.demo.project import create_project
from suffice_label_studio.results import formats
from tests.contract import SIZES
from tests.support.web import LOGIN

TEAM_CONFIG = """<View>
  <!-- Ask before adding a class -->
  <Image name="photo" value="$picture" maxHeight='560px'/>
  <PolygonLabels name="outline" toName="photo">
    <Label value="Plant"/><Label value="Cup" category="7"/><Label value="Spoon &amp; fork"/>
  </PolygonLabels>
</View>"""

TWO_CLASSES = """<View>
  <BrushLabels name="mask" toName="photo"><Label value="Sky"/><Label value="Cloud"/></BrushLabels>
  <Image name="photo" value="$picture" maxHeight="480px"/>
</View>"""

SAM_CONFIG = """<View>
  <Image name="image" value="$image" zoom="true"/>
  <BrushLabels name="tag" toName="image"><Label value="Leaf"/><Label value="Flower"/></BrushLabels>
  <KeyPointLabels name="tag2" toName="image" smart="true"><Label value="Leaf"/><Label value="Flower"/></KeyPointLabels>
  <RectangleLabels name="tag3" toName="image" smart="true" showInline="true">
    <Label value="Leaf"/><Label value="Flower"/>
  </RectangleLabels>
</View>"""


def with_classes(count, more=""):
    labels = "".join(f'<Label value="Class {number}"/>' for number in range(count))
    return re.sub("<Label .*/>", labels, TWO_CLASSES).replace("<View>", f"<View>{more}")


def as_first_released(config):
    """A config whose image is called "photo", as the first release connected it. Its rough contour is a ring."""
    first = """<View>
  <TextArea name="suffice_advice" toName="photo" maxSubmissions="1" editable="false" />
  <Rectangle name="suffice_box" toName="photo" smart="true" smartOnly="true" canRotate="false" />
  <KeyPoint name="suffice_contour" toName="photo" smart="true" smartOnly="true" strokeWidth="3" />
  <KeyPoint name="suffice_clicks" toName="photo" smart="true" smartOnly="true" strokeWidth="6" />"""
    last = f"""<Header name="suffice_polygon_caption" value="Draw a polygon" size="5" />
  <PolygonLabels name="suffice_polygon" toName="photo" smart="false">{"".join(re.findall("<Label .*?/>", config))}
  </PolygonLabels>"""
    return first + config.removeprefix("<View>").removesuffix("</View>") + last * ("<Polygon" not in config) + "</View>"


# In percent of flower.jpg, which is 640 x 427. The flower covers about 20 % of it.
FLOWER_BOX = {"x": 25, "y": 17.5, "width": 46, "height": 71.5}
FLOWER_RING = [(25, 50), (30, 24), (48, 16), (66, 26), (72, 52), (65, 80), (48, 91), (31, 79), (25.5, 52)]


def region(kind, tag, value, to="photo", **more):
    size = {"original_width": 640, "original_height": 427, "image_rotation": 0}
    return {"id": f"{tag}-1", "type": kind, "from_name": tag, "to_name": to, "value": value, **size, **more}


def points(ring, tag="suffice_contour"):
    return [region("keypoint", tag, {"x": x, "y": y, "width": 0.4}, id=f"p{x}-{y}") for x, y in ring]


def click(x, y, positive=True):
    return points([(x, y)], "suffice_clicks")[0] | {"is_positive": positive}


def polygon(label="Plant", **more):
    value = {"points": [list(point) for point in FLOWER_RING], "closed": True, "polygonlabels": [label]}
    return region("polygonlabels", "outline", value, **more)


def photo(task):
    address, _, in_storage = task["data"]["picture"].partition("?fileuri=")
    return next(name for name in SIZES if name in (base64.urlsafe_b64decode(in_storage).decode() or address))


def drawn(task, tool, place, label="Denarius"):
    """What the editor saves for an object that has no mask yet."""
    x, y, width, height = place
    size = dict(zip(("original_width", "original_height"), SIZES[photo(task)], strict=True))
    corners, name = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)], f"{tool}-{x}"
    if tool == "box":
        return [region("rectangle", "suffice_box", {"x": x, "y": y, "width": width, "height": height}, id=name, **size)]
    if tool == "ring":
        return [each | size for each in points([*corners, (x + 0.1, y + 0.1)])]
    tag = "suffice_rough" if tool == "contour" else "suffice_polygon"
    return [region("polygonlabels", tag, {"points": corners, "polygonlabels": [label]}, id=name, **size)]


def of_type(results, kind):
    return [result for result in results if result["type"] == kind]


def mask_of(result):
    return formats.decode(result, result["original_height"], result["original_width"])


def masks_in(results):
    """Those that Suffice made."""
    return [result for result in results if "confidence" in result.get("meta", {})]


def class_of(result):
    (label,) = result["value"][result["type"]]
    return label


def is_the_flower(result):
    mask = mask_of(result)
    return mask.shape == (427, 640) and mask[230, 310] and not mask[90, 170] and 0.16 < mask.mean() < 0.24


def advice_in(results):
    (area,) = of_type(results, "textarea")
    assert area["readonly"]
    return area["value"]["text"][0]


def data_url(path):
    return "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()


def once(run, project, *flags):
    """Make one round, and return its status."""
    return json.loads(run("run", project.address, "--once", "--json", *flags).out)


@dataclass
class Exported:
    images: int
    classes: list
    objects: list  # each one's class and tool
    warnings: str


def exported(run, source):
    said = run("export", source, "-o", "coco.json", "--kind", "instances").err
    coco = json.loads(Path("coco.json").read_text())
    classes = [each["name"] for each in coco["categories"]]
    objects = [(classes[each["category_id"] - 1], each["tool"]) for each in coco["annotations"]]
    warnings = "\n".join(line for line in said.splitlines() if line.startswith("Warning: "))
    return Exported(len(coco["images"]), classes, objects, warnings)


@contextmanager
def in_memory(server):
    """Send the plugin's requests to that `MemoryStudio`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABEL_STUDIO_URL", server.url)
        patch.setenv("LABEL_STUDIO_API_KEY", server.token)
        # Looking for proxies would take longer than the request.
        patch.setattr(
            requests.Session, "merge_environment_settings", lambda *given: {"stream": given[3], "proxies": {}}
        )
        patch.setattr("suffice_label_studio.api.client.HTTPAdapter", lambda **_: server)
        yield


class Site:
    """A server with its lead's client and three annotators."""

    def __init__(self, server, team, photos, bucket=None):
        self.bucket = bucket
        self.server, self.client, self.team, self.photos = server, Client(server.url, server.token), team, photos

    def new_project(self, *names, config=TEAM_CONFIG, **settings):
        """Make a project from photographs, by name."""
        files = [self.photos[name] for name in names]
        project = Project(self.client, create_project(self.client, "Photos", [] if self.bucket else files, config))
        if self.bucket and files:
            addresses = [self.bucket.put(f"{number}/{file.name}", file) for number, file in enumerate(files)]
            self.bucket.attach(self.client, project.id, presign=False)
            project.add(*({"picture": address} for address in addresses))
        if settings:
            project.update(**settings)
        return project


class Project:
    def __init__(self, client, number):
        self.client, self.id = client, number
        self.address, self.path = f"label-studio:{number}", f"/api/projects/{number}"

    def read(self):
        return self.client.call("GET", f"{self.path}/")

    def update(self, **settings):
        self.client.call("PATCH", f"{self.path}/", settings)

    def add(self, *tasks):
        reply = self.client.call("POST", f"{self.path}/import", list(tasks), return_task_ids="true")
        return reply["task_ids"]

    def tasks(self):
        return self.client.tasks(self.id)

    def backends(self):
        return self.client.call("GET", "/api/ml/", project=self.id)

    def add_by_hand(self, backend):
        login = {"auth_method": "BASIC_AUTH", "basic_auth_user": LOGIN[0], "basic_auth_pass": LOGIN[1]}
        entry = {"project": self.id, "title": "Masks", "url": backend, "is_interactive": True}
        self.client.call("POST", "/api/ml/", entry | login)

    def prompt(self, task, results):
        """What the editor gets for a smart prompt."""
        (backend,) = [each for each in self.backends() if each["is_interactive"]]
        body = {"task": task, "context": {"result": results}}
        return self.client.call("POST", f"/api/ml/{backend['id']}/interactive-annotating", body)["data"]

    def snapshot(self):
        """Everything that `disconnect` must put back."""
        counters = ("queue_", "finished_", "num_", "total_", "useful_", "skipped_", "state", "config_")
        return {
            "settings": {name: value for name, value in self.read().items() if not name.startswith(counters)},
            "tasks": [(t["overlap"], t["is_labeled"], [p["id"] for p in t["predictions"]]) for t in self.tasks()],
            "backends": [(each["id"], each["is_interactive"]) for each in self.backends()],
            "webhooks": self.client.call("GET", "/api/webhooks/", project=self.id),
        }

    def own_export(self, kind="JSON"):
        """What Label Studio's Export button gives."""
        return self.client.send("GET", f"{self.client.url}{self.path}/export?exportType={kind}").content

    def own_archive(self, kind):
        return zipfile.ZipFile(io.BytesIO(self.own_export(kind)))

    def coco_classes(self):
        return json.loads(self.own_archive("COCO").read("result.json"))["categories"]


def judging_project(run, client, data):
    return Project(client, int(re.search(r"label-studio:(\d+)", run("judge", "start", data).out)[1]))


class Annotator:
    """An account that does what the editor's buttons do."""

    def __init__(self, server, email):
        self.url, self.email, self.session = server.url, email, server.log_in(email)

    def next_task(self, project):
        reply = self.session.post(f"{self.url}/api/dm/actions?id=next_task&project={project.id}", json={})
        assert reply.status_code in (200, 404)
        return reply.json() if reply.ok else None

    def submit(self, task, results, seconds=5, skip=False, **more):
        body = {"result": results, "lead_time": seconds, "was_cancelled": skip, **more}
        return self._call("POST", f"/api/tasks/{task}/annotations/", body)["id"]

    def update(self, annotation, **changes):
        self._call("PATCH", f"/api/annotations/{annotation}/", changes)

    def save_draft(self, task, results, annotation=None, **more):
        place = f"/annotations/{annotation}" if annotation else ""
        return self._call("POST", f"/api/tasks/{task}{place}/drafts", {"result": results, **more})["id"]

    def delete(self, kind, number):
        self.session.delete(f"{self.url}/api/{kind}/{number}/").raise_for_status()

    def _call(self, method, path, body):
        reply = self.session.request(method, self.url + path, json=body)
        reply.raise_for_status()
        return reply.json()
