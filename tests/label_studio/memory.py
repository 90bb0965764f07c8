"""A Label Studio in memory, which takes the place of the network under the real plugin.

It has the rules of release 1.23 that Suffice relies on: the queue with its locks, overlaps, drafts, imports and the
check of a labeling config. Tests that take the fixture `site` run on it and on a real server, which keeps it honest.
"""

import email
import io
import json
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import parse_qsl, urlsplit
from xml.etree.ElementTree import fromstring

import requests
import urllib3
from requests.adapters import BaseAdapter

from suffice_label_studio.demo.studio import ANNOTATORS

PROJECT = {
    "maximum_annotations": 1,
    "overlap_cohort_percentage": 100,
    "model_version": "",
    "sampling": "Sequential sampling",
    "skip_queue": "REQUEUE_FOR_OTHERS",
    "show_overlap_first": False,
    "expert_instruction": "",
    "show_collab_predictions": True,
    "reveal_preannotations_interactively": False,
}
ANNOTATION = {"result": [], "lead_time": None, "was_cancelled": False, "ground_truth": False, "import_id": None}
ROUTES = []


class Refusal(Exception):
    """Its argument is the reply's status."""


def route(method, pattern):
    def register(handler):
        ROUTES.append((method, re.compile(pattern.replace("ID", r"(\d+)") + "/?"), handler))
        return handler

    return register


class MemoryStudio(BaseAdapter):
    url, token = "http://studio.invalid", "lead@example.com"  # an account's token is its address

    def __init__(self):
        self.tables = defaultdict(dict)  # by kind, each row by its id
        self.files, self.users, self.locks = {}, [self.token, *ANNOTATORS], {}
        self.is_down = self.images_are_down = False
        self.release = {"release": "1.23.2", "edition": "Community"}
        self.after_write = lambda user: None
        self.gateway = lambda request, forward: forward()  # which may raise a `Refusal` before or after
        self._ids, self._writes = count(1), count()

    def log_in(self, address):
        session = requests.Session()
        session.trust_env, session.headers["Authorization"] = False, f"Token {address}"
        session.mount(self.url, self)
        return session

    def send(self, request, **_):
        address, place = request.headers["Authorization"].split()[1], urlsplit(request.url)
        if self.is_down and address == self.token:
            raise requests.ConnectionError
        self.users += [address] if address not in self.users else []
        self.user, self.query, self.request = self.users.index(address) + 1, dict(parse_qsl(place.query)), request
        response = requests.Response()
        try:
            content = self.gateway(request, lambda: self._dispatch(request.method, place.path))
            response.status_code = 204 if content is None else 200
        except Refusal as refusal:
            content, (response.status_code,) = {"detail": "Refused."}, refusal.args
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        response.raw = urllib3.HTTPResponse(io.BytesIO(body), preload_content=False)
        if request.method != "GET":
            self.after_write(address)
        return response

    def close(self):
        pass

    def load(self, kind, rows, **more):
        """Take over rows that a real server had, with their ids."""
        self.tables[kind] |= {row["id"]: row | more for row in rows}
        self._ids = count(1 + max(key for table in self.tables.values() for key in table))

    def rows(self, kind, **wanted):
        return [row for row in self.tables[kind].values() if wanted.items() <= row.items()]

    def places_left(self, task):
        """Count the answers that the queue would still hand out for a task."""
        taken = self.rows("annotations", task=task["id"], was_cancelled=False, ground_truth=False)
        return 0 if task["is_labeled"] else max(0, task["overlap"] - len(taken))

    def shown(self, task):
        version = self._get("projects", task["project"])["model_version"]
        return self.rows("predictions", task=task["id"], model_version=version)

    def _dispatch(self, method, path):
        for verb, pattern, handler in ROUTES:
            if verb == method and (found := pattern.fullmatch(path)):
                return handler(self, *(int(part) if part.isdecimal() else part for part in found.groups()))
        raise NotImplementedError(f"{method} {path}")

    @property
    def _body(self):
        return json.loads(self.request.body)

    def _now(self):
        """Every write takes a second, and the clock keeps running between writes."""
        return (datetime.now(UTC) + timedelta(seconds=next(self._writes))).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def _get(self, kind, number):
        if number not in self.tables[kind]:
            raise Refusal(404)
        return self.tables[kind][number]

    def _add(self, kind, row):
        number, now = next(self._ids), self._now()
        self.tables[kind][number] = row | {"id": number, "created_at": now, "updated_at": now}
        return self.tables[kind][number]

    def _remove(self, kind, **wanted):
        for row in self.rows(kind, **wanted):
            del self.tables[kind][row["id"]]

    def _recount(self, task):
        people = {each["completed_by"] for each in self.rows("annotations", task=task["id"], was_cancelled=False)}
        task |= {"is_labeled": len(people) >= task["overlap"], "updated_at": self._now()}

    def _whole(self, task):
        parts = {kind: self.rows(kind, task=task["id"]) for kind in ("annotations", "predictions")}
        return task | parts | {"total_annotations": len(parts["annotations"])}

    @route("GET", "/health")
    def _health(self):
        return {"status": "UP"}

    @route("GET", "/api/version")
    def _version(self):
        return self.release

    @route("GET", "(/data/upload/.*)")
    def _file(self, path):
        if self.images_are_down or path not in self.files:
            raise Refusal(404)
        return self.files[path]

    @route("POST", "/api/projects")
    def _create_project(self):
        return self._add("projects", PROJECT | self._body)

    @route("GET", "/api/projects/ID")
    def _project(self, number):
        tasks = {task["id"] for task in self.rows("tasks", project=number)}
        predictions = sum(each["task"] in tasks for each in self.rows("predictions"))
        return self._get("projects", number) | {"task_number": len(tasks), "total_predictions_number": predictions}

    @route("PATCH", "/api/projects/ID")
    def _change_project(self, number):
        project, changes, tasks = self._get("projects", number), self._body, self.rows("tasks", project=number)
        if "label_config" in changes:
            self._validate(number)
        known = {"", project["model_version"], *(each["title"] for each in self.rows("ml", project=number))}
        known |= {each["model_version"] for task in tasks for each in self.rows("predictions", task=task["id"])}
        if changes.get("model_version", "") not in known:
            raise Refusal(400)
        if (overlap := changes.get("maximum_annotations")) not in (None, project["maximum_annotations"]):
            for task in tasks:
                task["overlap"], stamp = overlap, task["updated_at"]
                self._recount(task)
                task["updated_at"] = stamp
        project |= changes
        return project

    @route("POST", "/api/projects/ID/validate")
    def _validate(self, number):
        names = {tag.get("name") for tag in fromstring(self._body["label_config"]).iter()}
        saved = (
            each for task in self.rows("tasks", project=number) for each in self.rows("annotations", task=task["id"])
        )
        if any(r["type"] != "textarea" and r["from_name"] not in names for each in saved for r in each["result"]):
            raise Refusal(400)

    @route("GET", "/api/users")
    def _users(self):
        accounts = enumerate(self.users, start=1)
        return [{"id": number, "email": address, "first_name": "", "last_name": ""} for number, address in accounts]

    @route("POST", "/api/projects/ID/import")
    def _import(self, number):
        project, added = self._get("projects", number), []
        for entry in self._body if "json" in self.request.headers["Content-Type"] else self._uploaded(project):
            entry = entry if "data" in entry else {"data": entry}
            fields = {"data": entry["data"], "meta": entry.get("meta") or {}, "overlap": project["maximum_annotations"]}
            task = self._add("tasks", fields | {"project": number})
            for each in entry.get("annotations") or []:
                defaults = ANNOTATION | {"completed_by": self.user, "ground_truth": True}
                kept = {name: each.get(name, value) for name, value in defaults.items()}
                self._add("annotations", kept | {"task": task["id"], "import_id": each.get("id")})
            for each in (each for each in entry.get("predictions") or [] if isinstance(each, dict)):
                self._add("predictions", each | {"task": task["id"]})
                project["model_version"] = project["model_version"] or each.get("model_version", "")
            self._recount(task)
            added.append(task["id"])
        return {"task_count": len(added), "task_ids": added}

    def _uploaded(self, project):
        header = f"Content-Type: {self.request.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = email.message_from_bytes(header + self.request.body).get_payload()
        path = f"/data/upload/{project['id']}/{len(self.files):08x}-{part.get_filename()}"
        self.files[path] = part.get_payload(decode=True)
        return [{re.search(r'<Image[^>]*"\$(\w+)', project["label_config"])[1]: path}]

    @route("GET", "/api/projects/ID/export")
    def _export(self, number):
        tasks = map(self._whole, self.rows("tasks", project=number))
        return [task | {"predictions": [each["id"] for each in task["predictions"]]} for task in tasks]

    @route("GET", "/api/tasks")
    def _tasks(self):
        among, tasks = json.loads(self.query.get("query", "{}")), self.rows("tasks", project=int(self.query["project"]))
        if "selectedItems" in among:
            tasks = [task for task in tasks if task["id"] in among["selectedItems"]["included"]]
        for item in among.get("filters", {}).get("items", []):
            test = {
                "filter:tasks:id": lambda task, value: value["min"] <= task["id"] <= value["max"],
                "filter:tasks:updated_at": lambda task, value: task["updated_at"] > value,
                "filter:tasks:draft_exists": lambda task, value: bool(self.rows("drafts", task=task["id"])) == value,
            }[item["filter"]]
            tasks = [task for task in tasks if test(task, item["value"])]
        size, fields = int(self.query["page_size"]), self.query["include"].split(",")
        page = [self._whole(task) for task in tasks[(int(self.query.get("page", 1)) - 1) * size :][:size]]
        for task in page:  # in no promised order, and with the same fields as the task
            task["annotations"] = [_among(each, fields) for each in reversed(task["annotations"])]
        numbers = {task["id"] for task in tasks}
        predictions = sum(each["task"] in numbers for each in self.rows("predictions"))
        return {"total": len(tasks), "total_predictions": predictions, "tasks": [_among(task, fields) for task in page]}

    @route("POST", "/api/tasks")
    def _create_task(self):
        return self._add("tasks", self._body)

    @route("PATCH", "/api/tasks/ID")
    def _change_task(self, number):
        self._get("tasks", number).update(self._body, updated_at=self._now())
        return {}

    @route("DELETE", "/api/tasks/ID")
    def _delete_task(self, number):
        self._remove("tasks", id=self._get("tasks", number)["id"])
        for kind in "annotations", "predictions", "drafts":
            self._remove(kind, task=number)

    @route("POST", "/api/dm/actions")
    def _action(self):
        if self.query["id"] == "next_task":
            return self._next_task()
        assert self.query["id"] == "delete_tasks_predictions"
        for task in self._body["selectedItems"]["included"]:
            self._remove("predictions", task=task)
        return {}

    def _next_task(self):
        project = self._get("projects", int(self.query["project"]))

        def is_free(task):
            holders = sum(held == task["id"] and user != self.user for (user, _), held in self.locks.items())
            is_new = not self.rows("annotations", task=task["id"], completed_by=self.user)
            return is_new and self.places_left(task) > holders

        def place(task):
            scores = [each["score"] for each in self.shown(task) if project["sampling"] == "Uncertainty sampling"]
            return task["id"] != self.locks.get((self.user, project["id"])), min(scores, default=2), task["id"]

        if not (free := list(filter(is_free, self.rows("tasks", project=project["id"])))):
            raise Refusal(404)
        task = min(free, key=place)
        self.locks[self.user, project["id"]] = task["id"]
        return task | {"annotations": [], "predictions": self.shown(task)}

    @route("POST", "/api/tasks/ID/annotations")
    def _submit(self, number):
        task = self._get("tasks", number)
        annotation = self._add("annotations", ANNOTATION | self._body | {"task": number, "completed_by": self.user})
        self.tables["drafts"].pop(annotation.pop("draft_id", None), None)
        self.locks = {key: held for key, held in self.locks.items() if (key[0], held) != (self.user, number)}
        self._recount(task)
        return annotation

    @route("GET", "/api/annotations/ID")
    def _annotation(self, number):
        return self._get("annotations", number)

    @route("PATCH", "/api/annotations/ID")
    def _change_annotation(self, number):
        (annotation := self._get("annotations", number)).update(self._body, updated_at=self._now())
        self._remove("drafts", annotation=number)
        self._recount(self._get("tasks", annotation["task"]))
        return annotation

    @route("DELETE", "/api/annotations/ID")
    def _delete_annotation(self, number):
        task = self._get("tasks", self._get("annotations", number)["task"])
        self._remove("annotations", id=number)
        self._remove("drafts", annotation=number)
        self._recount(task)

    @route("GET", "/api/tasks/ID/drafts")
    def _drafts(self, number):
        return self.rows("drafts", task=number)

    @route("POST", "/api/tasks/ID/drafts")
    @route("POST", "/api/tasks/ID/annotations/ID/drafts")
    def _save_draft(self, number, annotation=None):
        owner = {"task": self._get("tasks", number)["id"], "annotation": annotation, "user": self.users[self.user - 1]}
        return self._add("drafts", self._body | owner)

    @route("POST", "/api/projects/ID/import/predictions")
    def _import_predictions(self, _):
        return {"created": len([self._add("predictions", each) for each in self._body])}

    @route("GET", "/api/predictions")
    def _predictions(self):
        return self.rows("predictions", task=int(self.query["task"]))

    @route("POST", "/api/predictions")
    def _create_prediction(self):
        self._get("tasks", self._body["task"])["updated_at"] = self._now()
        return self._add("predictions", self._body)

    @route("PATCH", "/api/predictions/ID")
    def _change_prediction(self, number):
        (prediction := self._get("predictions", number)).update(self._body)
        self._get("tasks", prediction["task"])["updated_at"] = self._now()
        return prediction

    @route("DELETE", "/api/projects/ID/model-versions")
    def _delete_version(self, number):
        for task in self.rows("tasks", project=number):
            self._remove("predictions", task=task["id"], **self._body)

    @route("POST", "/api/ml")
    def _create_backend(self):
        backend = self._add("ml", self._body | {"state": "CO"})
        project, hook = self._get("projects", backend["project"]), f"{backend['url']}/webhook"
        project["model_version"] = project["model_version"] or backend["title"]
        if not self.rows("webhooks", project=project["id"], url=hook):
            self._add("webhooks", {"project": project["id"], "url": hook, "headers": {}, "actions": []})
        return backend

    @route("GET", "/api/(ml|webhooks)")
    def _list(self, kind):
        return self.rows(kind, project=int(self.query["project"]))

    @route("PATCH", "/api/(ml|webhooks)/ID")
    def _change(self, kind, number):
        self._get(kind, number).update(self._body)
        return {}

    @route("DELETE", "/api/(ml|webhooks|drafts|projects|predictions)/ID")
    def _delete(self, kind, number):
        self._remove(kind, id=self._get(kind, number)["id"])


def _among(row, fields):
    return {name: value for name, value in row.items() if name in fields}
