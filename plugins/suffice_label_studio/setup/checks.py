"""What `suffice doctor` checks in a project."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import requests

from suffice.errors import SufficeError
from suffice.servers import checks
from suffice.servers.checks import Caution, Check
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api import classes, media
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.queue.writer import QUEUE_SETTINGS
from suffice_label_studio.results import versions
from suffice_label_studio.setup import connect, registration
from suffice_label_studio.setup.release import Release

# In a corner, where no annotator's click will be taken to correct its mask.
BOX = {"id": "doctor", "type": "rectangle", "value": {"x": 0, "y": 0, "width": 5, "height": 5}}


@dataclass
class ProjectChecks:
    """Checks one project. Each check returns a sentence, or raises an error or a caution that says what to do."""

    remote: RemoteProject
    settings: Settings
    workspace: Workspace

    def by_name(self) -> dict[str, Check]:
        return {
            "release": self._check_release,
            "config": self._check_config,
            "images": self._check_images,
            "backend": self._check_backend,
            "guards": self._check_guards,
            "prompt": self._check_prompt,
            "sampling": self._check_sampling,
            "model version": self._check_model_version,
        }

    def _check_release(self) -> str:
        release = self._release
        release.require_supported()
        if release.limits:
            raise Caution(" ".join([f"This is {release}.", *release.limits]))
        return f"This is {release}."

    def _check_config(self) -> str:
        current = self._project["label_config"]
        config, _ = tags.add(current, self._release.takes_reminder)
        lacking = set(tags.added_since(config, current))
        if essential := lacking & tags.ESSENTIAL:
            raise SufficeError(f"The labeling config lacks {len(essential)} of Suffice's tags. {self._connect_hint}")
        connect.require_label(classes.read_config(self.remote.store, self.remote.key, current), self.settings)
        if tags.with_present_classes(current) != current:
            raise Caution(f"Suffice's tools lack a class that has been added or renamed. {self._connect_hint}")
        if tags.REMINDER in lacking:
            raise Caution(f"A box can be submitted without its mask, which loses its class. {self._connect_hint}")
        if lacking:
            raise Caution(f"The editor lacks tags that save annotators' time. {self._connect_hint}")
        return "It has the tags for advice, prompts and masks."

    def _check_images(self) -> str:
        config = LabelingConfig.parse(self._project["label_config"])
        readers = {}
        for task in self._tasks:
            address = config.image_address(task["data"])
            name = media.image_name(task["id"], address, task["data"].get(media.FILE, ""))
            readers[name] = partial(media.read_image, self.remote.client, f"tasks/{task['id']}", address)
        return checks.images(readers)

    def _check_backend(self) -> str:
        url = self._our_backend["url"]
        state = self._our_backend["state"]
        if state == registration.SETUP_FAILED:
            raise SufficeError(
                f"The backend at {url} turns Label Studio away, as when its password has changed. {self._connect_hint} "
                "If that fails too, the backend's log says why."
            )
        if state != registration.CONNECTED:
            raise registration.unreachable(url)
        our_version = versions.for_models(self.workspace.models(self.settings), self.settings)
        if self._our_backend["model_version"] != our_version:
            raise Caution(f"The backend at {url} has other models. Restart it with this machine's SUFFICE_MODELS.")
        return f"Label Studio reaches it at {url}."

    def _check_guards(self) -> str:
        """Check the password and the webhook's secret."""
        url = self._our_backend["url"].rstrip("/")
        if not registration.has_password(self.remote, self._our_backend, self.settings):
            raise Caution(f"The project lacks this machine's password or webhook secret. {self._connect_hint}")
        if not any(hook["is_active"] for hook in registration.webhooks_to(self.remote, url)):
            is_off = "The webhook is off, so answers are noticed late. Switch it on under Settings > Webhooks."
            raise Caution(registration.lack_of_webhook(url) or is_off)
        with suppress(requests.RequestException):  # only the server need reach that address
            is_configured = url == registration.backend_url(self.settings)
            if is_configured and requests.get(f"{url}/versions", timeout=5, allow_redirects=False).status_code == 200:
                raise Caution(
                    "The backend answers without the password. Start it without --no-auth, and with this "
                    "machine's SUFFICE_HOME and SUFFICE_PASSWORD."
                )
        return "The project has the password and the webhook secret."

    def _check_prompt(self) -> str:
        """Send a box through the server, so that the backend's own token, settings and engine are tried."""
        first = next((backend for backend in self._backends if backend["is_interactive"]), None)
        if first is not self._our_backend:
            raise SufficeError(f"The editor does not send its prompts to Suffice. {self._connect_hint}")
        if self._our_backend["state"] != registration.CONNECTED or not self._tasks:
            raise Caution("Not tried: it needs the backend and a task.")
        body = {"task": self._tasks[0]["id"], "context": {"result": [BOX]}}
        reply = self.remote.client.call("POST", f"/api/ml/{self._our_backend['id']}/interactive-annotating", body)
        results = (reply.get("data") or {}).get("result") or []
        if all(result["type"] == "textarea" for result in results):
            said = " ".join(results[0]["value"]["text"] if results else reply.get("errors") or ["Nothing."])
            raise SufficeError(f"The backend said: {said} Check the variables and the log of `suffice serve`.")
        return "A box came back as a mask."

    def _check_sampling(self) -> str:
        if not self.remote.queue_versions():
            return f"{self._project['sampling']}. No plan has been applied yet."
        changed = [name for name, value in QUEUE_SETTINGS.items() if self._project[name] != value]
        if wrong := [f"{name} is {self._project[name]!r}" for name in changed]:
            raise SufficeError(f"The queue does not follow the plan, since {', '.join(wrong)}. {self._apply_hint}")
        return "Tasks are served in the plan's order."

    def _check_model_version(self) -> str:
        shown = self._project["model_version"]
        queue = next(reversed(self.remote.queue_versions()), None)
        if queue and shown != queue:
            raise SufficeError(
                f"The project shows the predictions {shown!r}, and the plan is in {queue!r}, so its order and "
                f"advice are not used. {self._apply_hint}"
            )
        if not queue and versions.queue_number(shown):
            raise Caution(f"{shown!r} was not written from {self.remote.store.path}. Check SUFFICE_HOME.")
        if not queue and shown not in (versions.TITLE, versions.PRELABEL):
            raise Caution(
                f"The project shows the predictions {shown!r}, so annotators get no advice. {self._apply_hint}"
            )
        return f"The project shows {shown!r}."

    @property
    def _connect_hint(self) -> str:
        return self.remote.connect_hint

    @property
    def _apply_hint(self) -> str:
        return f"Run `suffice run label-studio:{self.remote.id}`, or `suffice plan` with --apply."

    @property
    def _our_backend(self) -> Json:
        for backend in self._backends:
            if backend["title"] == versions.TITLE:
                return backend
        raise SufficeError(f"Suffice is not among the project's models. {self._connect_hint}")

    @cached_property
    def _release(self) -> Release:
        return Release.of(self.remote.client)

    @cached_property
    def _project(self) -> Json:
        return self.remote.read()

    @cached_property
    def _backends(self) -> list[Json]:
        return self.remote.backends()

    @cached_property
    def _tasks(self) -> list[Json]:
        """Return a sample of the tasks."""
        return list(islice(self.remote.client.each_task(self.remote.id, "id,data", checks.SAMPLE), checks.SAMPLE))
