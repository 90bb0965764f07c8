"""What one process shares between commands, requests and plugins."""

import threading
from functools import cached_property
from pathlib import Path

from suffice.errors import SufficeError
from suffice.forecast.library import ModelLibrary
from suffice.forecast.model_set import ModelSet
from suffice.propose import trained
from suffice.propose.encoder import Encoder
from suffice.propose.proposer import Proposer
from suffice.propose.trained import TrainedModel
from suffice.runtime import plugins
from suffice.runtime.cache import SharedCache
from suffice.runtime.metrics import Metrics
from suffice.segment.fingerprints import short_digest, stamp
from suffice.servers.protocol import Project, Server
from suffice.settings import Settings, load_settings
from suffice.store import Store

PROPOSERS = 16  # that stay loaded, of about 3 MB each


class Workspace:
    """Holds a process's settings, store and loaded models, and opens servers and projects by their names."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        self.is_stopping = False
        self.metrics = Metrics()
        self.addresses: dict[str, str] = {}  # of the projects that it has opened, by their keys
        self._library = ModelLibrary(lambda: self.store)
        self._trained: SharedCache[TrainedModel] = SharedCache(PROPOSERS)
        self._wake_events: dict[str, threading.Event] = {}

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.home / "store.sqlite3")

    def settings_for(self, project: str) -> Settings:
        """Return the process's settings, overlaid with those that are stored for the project with that key."""
        return self.settings.updated(self.store.document(project, "settings"), "the project's settings")

    def models(self, settings: Settings) -> ModelSet:
        """Return the models that those settings name, as their files are now.

        This is cheap. Call it once for each request or round and keep the result, so that all of that work is done
        with the same models.
        """
        return self._library.models(settings)

    def encoder(self, settings: Settings) -> Encoder:
        """Return what turns images into a proposer's features, and keeps those in the home folder."""
        return Encoder(self.models(settings).networks, keeps=True)

    def proposer_file(self, project: str) -> Path:
        """Return where the proposer lies that the project with that key has learned."""
        return self.settings.home / "proposers" / f"{short_digest(project.encode())}.safetensors"

    def proposer(self, project: str | None, settings: Settings) -> Proposer | None:
        """Return the proposer that the project has learned, or else that in the folder `models`, if there is one.

        This is cheap. A file that is damaged, or that was learned for other settings, raises a `SufficeError`.
        """
        if settings.propose is False:
            return None
        own = self.proposer_file(project) if project and settings.propose else None
        shared = settings.models / trained.FILE if settings.models else None
        path = next((path for path in (own, shared) if path and path.exists()), None)
        if path is None:
            return None
        model = self._trained.get((path, stamp(path)), lambda: TrainedModel.read(path))
        encoder = self.encoder(settings)
        model.require_fit(settings.kind, encoder.version)
        return Proposer(model, encoder)

    def wake_event(self, project: str) -> threading.Event:
        """Return the event for which that project's scheduler waits between rounds, if this process runs it."""
        return self._wake_events.setdefault(project, threading.Event())

    def wake(self, project: str) -> None:
        """Have that project's scheduler start its next round now, if this process runs it."""
        if project in self._wake_events:
            self._wake_events[project].set()

    def stop(self) -> None:
        """Ask all long work to end at its next step."""
        self.is_stopping = True
        for event in list(self._wake_events.values()):
            event.set()

    def server(self, name: str) -> Server:
        """Open the installed server plugin of that name."""
        server: Server = plugins.load("server", name)(self)
        return server

    @staticmethod
    def is_project(address: str) -> bool:
        """Tell whether the text is a project's address, such as `label-studio:3`, and not a path."""
        return ":" in address and address.partition(":")[0] in plugins.installed("server")

    def project(self, address: str) -> Project:
        """Open the project at an address such as `label-studio:3`."""
        project = self.server(self.server_name(address)).project(address.partition(":")[2])
        self.addresses[project.key] = address
        return project

    def server_name(self, address: str) -> str:
        """Return the server's part of a project's address. Refuse any other text."""
        if not self.is_project(address):
            forms = " or ".join(f"{server}:ID" for server in plugins.installed("server"))
            raise SufficeError(f"{address!r} is not a project. Write {forms}.")
        return address.partition(":")[0]
