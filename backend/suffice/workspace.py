"""What one process shares between commands, requests and plugins."""

import threading
from functools import cached_property

from suffice.errors import SufficeError
from suffice.forecast.forecaster import Forecaster
from suffice.forecast.model_set import ModelSet
from suffice.runtime import plugins
from suffice.runtime.cache import SharedCache
from suffice.segment import Engine, load_engine
from suffice.servers.protocol import Project, Server
from suffice.settings import Settings, load_settings
from suffice.store import Store


class Workspace:
    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        self._engines: SharedCache[Engine] = SharedCache(len(plugins.installed("engine")))
        self._news: dict[str, threading.Event] = {}
        self.is_stopping = False

    def models(self, settings: Settings) -> ModelSet:
        """Return the models that those settings name."""
        return ModelSet(self.forecaster, settings.engine, lambda: self.engine(settings.engine))

    def engine(self, name: str) -> Engine:
        return self._engines.get(name, lambda: load_engine(name))

    @cached_property
    def store(self) -> Store:
        return Store(self.settings.home / "store.sqlite3")

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster(self.settings, lambda: self.store, self.engine)

    def settings_for(self, project: str) -> Settings:
        return self.settings.updated(self.store.document(project, "settings"), "the project's settings")

    def wake_event(self, project: str) -> threading.Event:
        """What that project's scheduler waits for, if this process runs it."""
        return self._news.setdefault(project, threading.Event())

    def wake(self, project: str) -> None:
        if project in self._news:
            self._news[project].set()

    def stop(self) -> None:
        """Long work ends at its next step."""
        self.is_stopping = True
        for news in list(self._news.values()):
            news.set()

    def server(self, name: str) -> Server:
        server: Server = plugins.load("server", name)(self)
        return server

    @staticmethod
    def is_project(address: str) -> bool:
        return ":" in address and address.partition(":")[0] in plugins.installed("server")

    def project(self, address: str) -> Project:
        return self.server(self.server_name(address)).project(address.partition(":")[2])

    def server_name(self, address: str) -> str:
        if not self.is_project(address):
            forms = " or ".join(f"{each}:ID" for each in plugins.installed("server"))
            raise SufficeError(f"{address!r} is not a project. Write {forms}.")
        return address.partition(":")[0]
