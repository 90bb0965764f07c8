"""A small CVAT that keeps its state in memory. Every request and reply is checked against the SDK's models."""

import csv
import io
import itertools
import secrets
import threading
import traceback
import zipfile
from collections import defaultdict
from datetime import UTC, datetime

import PIL.ExifTags
import PIL.Image
import PIL.ImageOps
from cvat_sdk import models
from flask import Flask, Response, abort, jsonify, request

from tests.cvat import schema

PAGE = 4  # so that every list has several
ROLES = {"admin": None, "worker1": "worker", "worker2": "worker", "worker3": "worker"}  # in the one organization
ROLES |= {"owner": "owner", "maintainer": "maintainer", "supervisor": "supervisor", "outsider": None}
USERS = {n: {"id": n, "username": name} for n, name in enumerate(ROLES, start=1)}
ORGANIZATION = {"id": 7, "slug": "team"}
ROUTES = []


def route(method, rule):
    return lambda view: ROUTES.append((method, rule, view.__name__)) or view


def now():
    return datetime.now(UTC).isoformat()


def refuse(status, detail):
    abort(Response(jsonify(detail=detail).data, status, mimetype="application/json"))


class StandIn:
    """`faults` lists what broke the SDK's schema. `interfere(method, path)` may return a status to fail with.

    It behaves as a real 2.54 does, or else as the SDK describes 2.80. Only the latter's replies fit the SDK's models.
    """

    def __init__(self, version):
        self.version, self.is_old = version, version < "2.80"
        self.tokens, self.faults, self.calls, self.interfere = {}, [], [], lambda method, path: None
        self.issues, self.comments, self.replicas = {}, {}, {}
        self.projects, self.tasks, self.jobs, self.labels, self.requests = {}, {}, {}, {}, {}
        self.files, self.frames, self.deleted = defaultdict(dict), {}, defaultdict(list)  # by task
        self.drawn = defaultdict(lambda: {"tags": {}, "shapes": {}})  # by job
        self.events, self.has_analytics, self.fails_uploads = [], True, False
        self.functions, self.prompts, self.interactions = [], [], []
        self.ids, self.lock, self.app = itertools.count(1), threading.Lock(), Flask(__name__)
        for method, rule, name in ROUTES:
            self.app.add_url_rule(rule, name, self._checked(getattr(self, name)), methods=[method])

    def token_for(self, name, read_only=False):
        token = secrets.token_hex(8)
        self.tokens[f"Bearer {token}"] = next(user for user in USERS.values() if user["username"] == name), read_only
        return token

    @property
    def user(self):
        return self.tokens[request.headers["Authorization"]][0]

    def _checked(self, view):
        def answer(**arguments):
            self.calls.append((request.method, request.path))
            user, read_only = self.tokens.get(request.headers.get("Authorization"), (None, True))
            if user is None and view != self.about:
                refuse(401, "Invalid token.")
            if read_only and request.method != "GET":
                refuse(403, "You do not have permission to perform this action.")
            if status := self.interfere(request.method, request.path):
                refuse(status, "Not now.")
            endpoint = schema.endpoint_for(request.method, request.url_rule.rule)
            with self.lock:
                try:
                    if endpoint:
                        schema.check_request(endpoint, request.args, request.get_json(silent=True))
                    reply = self.app.make_response(view(**arguments))
                    if endpoint and endpoint.settings["response_schema"] and reply.is_json and not self.is_old:
                        schema.check(reply.json, endpoint.settings["response_schema"])
                    return reply
                except (AssertionError, AttributeError, KeyError, TypeError, ValueError):
                    self.faults.append(traceback.format_exc())
                    refuse(500, self.faults[-1][-250:])

        return answer

    def _page(self, items, *filters):
        wanted = {name: request.args[name] for name in filters if name in request.args}
        found = [item for item in items if all(str(item.get(name)) == value for name, value in wanted.items())]
        found = found if request.args.get("sort") == "id" else found[::-1]
        end = PAGE * request.args.get("page", 1, int)
        following = f"{request.base_url}?page={end // PAGE + 1}" if end < len(found) else None
        return {"count": len(found), "next": following, "previous": None, "results": found[end - PAGE : end]}

    def _one(self, table, number):
        return table.get(number) or refuse(404, "Not found.")

    def _organization(self):
        slug = request.headers.get("X-Organization") or request.args.get("org")
        is_named = slug == ORGANIZATION["slug"] or request.args.get("org_id")
        return ORGANIZATION["id"] if is_named else None

    def _in_background(self, work, **operation):
        """It is done when it is asked about for the second time."""
        key = f"action={operation['type']}&n={next(self.ids)}"
        record = {"id": key, "status": "queued", "created_date": now(), "operation": operation, "message": ""}
        self.requests[key] = record, work
        return {"rq_id": key}, 202

    @route("GET", "/api/server/about")
    def about(self):
        return {"name": "CVAT", "description": "", "version": self.version, "logo_url": "", "subtitle": ""}

    @route("GET", "/api/users/self")
    def myself(self):
        return self.user | {"groups": ["admin" if self.user == USERS[1] else "user"]}

    @route("GET", "/api/auth/access_tokens/self")
    def own_token(self):
        return {"id": 1, "name": "Suffice", "read_only": self.tokens[request.headers["Authorization"]][1]}

    @route("GET", "/api/organizations")
    def organizations(self):
        return self._page([ORGANIZATION] if ROLES[self.user["username"]] else [])

    @route("GET", "/api/users")
    def users(self):
        if self._organization():
            return self._page([user for user in USERS.values() if ROLES[user["username"]]], "username")
        return self._page(list(USERS.values()) if self.user == USERS[1] else [self.user], "username")

    @route("GET", "/api/memberships")
    def memberships(self):
        users = [user for user in USERS.values() if request.args.get("user") in (None, user["username"])]
        members = [{"id": user["id"], "user": user, "role": ROLES[user["username"]]} for user in users]
        return self._page([member | {"is_active": True} for member in members if member["role"]], "role")

    @route("POST", "/api/projects")
    def create_project(self):
        record = {"id": (number := next(self.ids)), "name": request.json["name"], "created_date": now()}
        self.projects[number] = record | {"tasks": {}, "labels": {}, "organization": self._organization()}
        return self.update_project(number), 201

    @route("GET", "/api/projects/<int:number>")
    def project(self, number):
        return self._one(self.projects, number)

    @route("PATCH", "/api/projects/<int:number>")
    def update_project(self, number):
        for given in request.json.get("labels", ()):
            key = given.get("id") or next(self.ids)
            blank = {"id": key, "project_id": number, "type": "any", "attributes": [], "sublabels": []}
            label = self.labels.setdefault(key, blank)
            specs = {spec["id"]: spec for spec in label["attributes"]}
            specs |= {(n := spec.get("id") or next(self.ids)): spec | {"id": n} for spec in given.get("attributes", ())}
            label |= {"color": f"#{next(self.ids):06}", **given}
            kept = [spec for spec in specs.values() if self.is_old or not spec.get("deleted")]
            label["attributes"] = [{name: spec[name] for name in spec if name != "deleted"} for spec in kept]
            if given.get("deleted"):
                del self.labels[key]
                for kinds in self.drawn.values():
                    kinds |= {
                        kind: {n: drawn for n, drawn in kinds[kind].items() if drawn["label_id"] != key}
                        for kind in kinds
                    }
        return self.projects[number]

    @route("DELETE", "/api/projects/<int:number>")
    def delete_project(self, number):
        del self.projects[number]
        return "", 204

    @route("GET", "/api/labels")
    def list_labels(self):
        task = self.tasks.get(request.args.get("task_id", type=int))
        found = [label for label in self.labels.values() if not task or label["project_id"] == task["project_id"]]
        return self._page(found, "project_id")

    @route("POST", "/api/tasks")
    def create_task(self):
        given, number = dict(request.json), next(self.ids)
        by_name = [given.pop(name, 0) for name in ("consensus_replicas", "initial_replicas")]
        self.replicas[number] = replicas = by_name[0] if self.is_old else max(by_name)
        if ROLES[self.user["username"]] == "worker":
            refuse(403, "You do not have permission to perform this action.")
        if replicas == 1:
            refuse(400, "Replicas must be 0 or more than 1.")
        if (organization := self._organization()) != self.projects[given["project_id"]]["organization"]:
            refuse(400, "The task and its project should be in the same organization.")
        record = {"id": number, "subset": "", "segment_size": 0, "dimension": "2d", "mode": ""}
        record |= {"consensus_enabled": replicas > 0} if self.is_old else {"initial_replicas": replicas}
        record |= {"owner": self.user, "updated_date": now(), "organization": organization, "labels": {}}
        self.tasks[number] = record | {"jobs": {"completed": 0, "validation": 0}} | given
        return self.tasks[number], 201

    @route("GET", "/api/tasks")
    def list_tasks(self):
        return self._page(self.tasks.values(), "project_id")

    @route("GET", "/api/tasks/<int:number>")
    def task(self, number):
        return self._one(self.tasks, number)

    @route("DELETE", "/api/tasks/<int:number>")
    def delete_task(self, number):
        del self.tasks[number]
        self.jobs = {key: job for key, job in self.jobs.items() if job["task_id"] != number}
        return "", 204

    @route("POST", "/api/tasks/<int:number>/data/")
    def upload(self, number):
        for file in request.files.values():
            self.files[number][file.filename.rpartition("/")[2]] = file.read()
        if "Upload-Finish" not in request.headers:
            return "", 200 if request.files else 202
        settings = request.json
        return self._in_background(
            lambda: self._make_jobs(number, settings), type="create", target="task", task_id=number
        )

    def _make_jobs(self, number, settings):
        task, names, mapping = self.tasks[number], sorted(self.files[number]), settings.get("job_file_mapping")
        if self.fails_uploads or (mapping and (task["segment_size"] or sorted(itertools.chain(*mapping)) != names)):
            raise OSError("Traceback (most recent call last):\nOSError: No space left on device")
        names = settings.get("upload_file_order") or names
        size, is_video = task["segment_size"] or len(names), names[0].endswith(".mp4")
        segments = mapping or [names[start : start + size] for start in range(0, len(names), size)]
        self.frames[number], start = [], 0
        for name in itertools.chain(*segments):
            width, height = (64, 48) if is_video else _upright_size(self.files[number][name])
            self.frames[number].append({"name": name, "width": width, "height": height, "related_files": 0})
        task |= {"size": len(names), "data_chunk_size": 2, "mode": "interpolation" if is_video else "annotation"}
        task |= {"data_original_chunk_type": "video" if is_video else "imageset", "updated_date": now()}
        for segment in segments:
            job = {"task_id": number, "project_id": task["project_id"], "stage": "annotation", "state": "new"}
            job |= {"start_frame": start, "stop_frame": (start := start + len(segment)) - 1, "assignee": None}
            job |= {"created_date": now(), "updated_date": now(), "issues": {}, "labels": {}}
            self.jobs[parent] = job | {"id": (parent := next(self.ids)), "type": "annotation", "parent_job_id": None}
            for key in itertools.islice(self.ids, self.replicas[number]):
                kind = "consensus_replica" if self.is_old else "replica"
                self.jobs[key] = job | {"id": key, "type": kind, "parent_job_id": parent}

    @route("GET", "/api/tasks/<int:number>/data/")
    def data(self, number):
        assert request.args["quality"] == "original"
        files, at = [self.files[number][frame["name"]] for frame in self.frames[number]], int(request.args["number"])
        if request.args["type"] == "frame":
            return Response(_upright(files[at]), mimetype="image/jpeg")
        with zipfile.ZipFile(chunk := io.BytesIO(), "w") as archive:
            for place, content in enumerate(files[2 * at : 2 * at + 2]):
                archive.writestr(f"{place}.jpg", content)
        return Response(chunk.getvalue(), mimetype="application/zip")

    @route("GET", "/api/tasks/<int:number>/data/meta")
    def meta(self, number):
        return {"chunks_updated_date": now(), "frames": self.frames[number], "deleted_frames": self.deleted[number]}

    @route("PATCH", "/api/tasks/<int:number>/data/meta")
    def delete_frames(self, number):
        self.deleted[number], self.tasks[number]["updated_date"] = request.json["deleted_frames"], now()
        return self.meta(number)

    @route("PATCH", "/api/jobs/<int:number>/data/meta")
    def delete_frames_by_job(self, number):
        """Which deletes them in the whole task."""
        job = self.jobs[number]
        others = [n for n in self.deleted[job["task_id"]] if not job["start_frame"] <= n <= job["stop_frame"]]
        self.deleted[job["task_id"]] = sorted(others + request.json["deleted_frames"])
        self.tasks[job["task_id"]]["updated_date"] = now()
        return self.meta(job["task_id"])

    @route("POST", "/api/issues")
    def create_issue(self):
        given, number = dict(request.json), next(self.ids)
        self.comments[key] = {"id": (key := next(self.ids)), "issue": number, "message": given.pop("message")}
        self.issues[number] = given | {"id": number, "comments": {}}
        return self.issues[number], 201

    @route("GET", "/api/issues")
    def list_issues(self):
        return self._page([issue for issue in self.issues.values() if issue["job"] == int(request.args["job_id"])])

    @route("GET", "/api/comments")
    def list_comments(self):
        job = int(request.args["job_id"])
        return self._page([each for each in self.comments.values() if self.issues[each["issue"]]["job"] == job])

    @route("PATCH", "/api/comments/<int:number>")
    def update_comment(self, number):
        self.comments[number] |= request.json
        return self.comments[number]

    @route("GET", "/api/requests")
    def list_requests(self):
        task = request.args.get("task_id", type=int)
        return self._page(
            [started for started, _ in self.requests.values() if started["operation"].get("task_id") == task]
        )

    @route("GET", "/api/requests/<key>")
    def background(self, key):
        record, work = self._one(self.requests, key)
        if record["status"] == "queued":
            record["status"] = "started"
        elif record["status"] == "started":
            try:
                record |= {"status": "finished", "result_url": work()}
            except OSError as error:
                record |= {"status": "failed", "message": str(error)}
        return record

    @route("GET", "/api/jobs")
    def list_jobs(self):
        return self._page(self.jobs.values(), "project_id", "task_id")

    @route("GET", "/api/jobs/<int:number>")
    def job(self, number):
        return self._one(self.jobs, number)

    @route("PATCH", "/api/jobs/<int:number>")
    def update_job(self, number):
        job = self._one(self.jobs, number)
        job |= request.json | {"updated_date": now()}
        if "assignee" in request.json:
            job["assignee"] = job["assignee"] and USERS[job["assignee"]]
        return job

    @route("GET", "/api/jobs/<int:number>/annotations/")
    def annotations(self, number):
        return {
            "version": 0,
            "tracks": [],
            **{kind: list(saved.values()) for kind, saved in self.drawn[number].items()},
        }

    @route("PATCH", "/api/jobs/<int:number>/annotations/")
    def annotate(self, number):
        for kind, saved in self.drawn[number].items():
            for given in request.json.get(kind, ()):
                self._save(self.jobs[number], saved, given)
        return self.annotations(number)

    @route("PATCH", "/api/tasks/<int:number>/annotations/")
    def annotate_task(self, number):
        for job in (job for job in self.jobs.values() if job["task_id"] == number and job["type"] == "annotation"):
            for kind, saved in self.drawn[job["id"]].items():
                for given in request.json.get(kind, ()):
                    if job["start_frame"] <= given["frame"] <= job["stop_frame"]:
                        self._save(job, saved, given)
        return {"version": 0}

    def _save(self, job, saved, given):
        label, action = self.labels[given["label_id"]], request.args["action"]
        assert label["project_id"] == job["project_id"] and job["start_frame"] <= given["frame"] <= job["stop_frame"]
        assert label["type"] in ("any", given.get("type", "tag")) and ("id" in given) == (action != "create")
        values = {spec["id"]: spec.get("default_value", "") for spec in label["attributes"]}
        values |= {attribute["spec_id"]: attribute["value"] for attribute in given.get("attributes", ())}
        assert len(values) == len(label["attributes"])
        key, attributes = given.get("id") or next(self.ids), [{"spec_id": k, "value": v} for k, v in values.items()]
        saved[key] = {"source": "manual", "group": 0, **given, "id": key, "attributes": attributes}
        schema.check(saved[key], (models.LabeledShape if "type" in given else models.LabeledImage,))
        if action == "delete":
            del saved[key]
        job["updated_date"] = self.tasks[job["task_id"]]["updated_date"] = now()

    @route("POST", "/api/events/export")
    def export_events(self):
        is_lead = self._organization() and ROLES[self.user["username"]] in ("owner", "maintainer")
        only = "" if is_lead or self.user == USERS[1] else self.user["username"]
        project = request.args["project_id"]

        def work():
            if not self.has_analytics:
                raise OSError("OperationalError: the events database cannot be reached")
            return f"http://inner.invalid/api/events/download?rq_id={project}-{only}"  # as from behind a proxy

        return self._in_background(work, type="export", target="events")

    @route("GET", "/api/events/download")
    def download_events(self):
        rows = csv.writer(text := io.StringIO())
        rows.writerow(["scope", "timestamp", "duration", "job_id", "payload"])
        project, _, only = request.args["rq_id"].partition("-")
        for in_project, job, person, seconds in self.events:
            if in_project != int(project) or only not in ("", person):
                continue
            rows.writerow(["save:job", now(), 900, job, '{"note": "two\nlines"}'])
            rows.writerows([["send:working_time", now(), round(500 * seconds), job, ""]] * 2)
        return Response(text.getvalue(), mimetype="text/csv")

    @route("POST", "/api/functions")
    def create_function(self):
        self.functions.append({"id": len(self.functions), "startswith_box": False} | request.json)
        return self.functions[-1], 201

    @route("GET", "/api/functions/<int:number>")
    def function(self, number):
        return self.functions[number]

    @route("POST", "/api/functions/queues/<queue>/requests/acquire")
    def acquire(self, queue):
        return {"ar_assignment": {"ar_id": "1", "ar_params": self.prompts.pop(0)} if self.prompts else None}

    @route("POST", "/api/functions/queues/<queue>/requests/<key>/<outcome>")
    def conclude(self, queue, key, outcome):
        self.interactions.append(request.json)
        return {}


def _upright_size(content):
    return PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(content))).size


def _upright(content):
    picture = PIL.Image.open(io.BytesIO(content))
    if picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) == 1:
        return content
    PIL.ImageOps.exif_transpose(picture).save(file := io.BytesIO(), "JPEG", quality=100)
    return file.getvalue()
