"""The SQLite store: forecasts, masks, and each project's settings, plan, findings, proposals and restore point.

A connection lasts for one call or one block, and belongs to one thread. So threads and processes may share a store.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

from suffice.domain.forecasts import RawForecast
from suffice.domain.proposals import Proposals
from suffice.errors import DamagedRecord, StoreError
from suffice.schemas import Schema

FORMAT = 6
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS outlooks (
    digest TEXT, model TEXT, json TEXT NOT NULL, PRIMARY KEY (digest, model)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS masks (digest TEXT, recipe TEXT, json TEXT NOT NULL, PRIMARY KEY (digest, recipe));
CREATE TABLE IF NOT EXISTS images (address TEXT PRIMARY KEY, digest TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (project TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (project, name));
CREATE TABLE IF NOT EXISTS findings (project TEXT, task TEXT, json TEXT NOT NULL, PRIMARY KEY (project, task));
CREATE TABLE IF NOT EXISTS proposals (project TEXT, task TEXT, json TEXT NOT NULL, PRIMARY KEY (project, task));
-- Format 5 keeps the follow-ups that were sent apart from the rest of a scheduler's memory.
INSERT OR IGNORE INTO documents
    SELECT project, 'follow_ups', json_object('sent', json_extract(json, '$.sent')) FROM documents
    WHERE name = 'schedule' AND iif(json_valid(json), json_type(json, '$.sent'), '') = 'object';
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Document = Literal[
    "settings",
    "plan",
    "restore",
    "classes",
    "queue",
    "schedule",
    "follow_ups",
    "labels",
    "status",
    "times",
    "learning",
    "roster",
    "split",
    "failure",
]
RAW_FORECAST = Schema(RawForecast, "A stored forecast")
PROPOSALS = Schema(Proposals, "An image's proposals")

T = TypeVar("T")


class Store:
    """One SQLite file. Opening it creates it, or brings an older format up to date."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as database:
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise StoreError(f"{path} has format {found}, from a newer Suffice. Upgrade Suffice.")
            if found < FORMAT:
                database.executescript(SCHEMA)

    def raw_forecast(self, digest: str, model: str) -> RawForecast | None:
        """Return the forecast that those models made of the image with that digest, if one was saved."""
        found = self._read("SELECT json FROM outlooks WHERE digest = ? AND model = ?", digest, model)
        return RAW_FORECAST.load(found[0]) if found else None

    def save_raw_forecast(self, digest: str, model: str, raw_forecast: RawForecast) -> None:
        self._run(
            "INSERT OR REPLACE INTO outlooks VALUES (?, ?, ?)",
            digest,
            model,
            json.dumps(RAW_FORECAST.dump(raw_forecast)),
        )

    def masks(self, digest: str, recipe: str) -> dict[str, Any]:
        """Return what that recipe made of the image with that digest, or an empty dict if nothing was saved."""
        return next(iter(self._read("SELECT json FROM masks WHERE digest = ? AND recipe = ?", digest, recipe)), {})

    def save_masks(self, digest: str, recipe: str, masks: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO masks VALUES (?, ?, ?)", digest, recipe, json.dumps(masks))

    def image_proposals(self, digest: str, version: str) -> Proposals | None:
        """Return the proposals of that version for the image with that digest, if they were saved."""
        found = self.masks(digest, f"proposals/{version}")
        return PROPOSALS.load(found) if found else None

    def save_image_proposals(self, digest: str, proposals: Proposals) -> None:
        self.save_masks(digest, f"proposals/{proposals.version}", PROPOSALS.dump(proposals))

    def digest_at(self, address: str) -> str | None:
        """Return the digest of the image that was last fetched from that address."""
        row = self._run("SELECT digest FROM images WHERE address = ?", address)
        return row[0] if row else None

    def save_digest(self, address: str, digest: str) -> None:
        self._run("INSERT OR REPLACE INTO images VALUES (?, ?)", address, digest)

    def document(self, project: str, name: Document) -> dict[str, Any]:
        """Return a project's JSON document, or an empty one if none was saved."""
        return next(iter(self._read("SELECT json FROM documents WHERE project = ? AND name = ?", project, name)), {})

    def save_document(self, project: str, name: Document, content: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", project, name, json.dumps(content))

    @contextmanager
    def editing(self, project: str, name: Document) -> Iterator[dict[str, Any]]:
        """Yield a project's document to change in place. No other process writes to the store meanwhile."""
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            row = database.execute(
                "SELECT json FROM documents WHERE project = ? AND name = ?", [project, name]
            ).fetchone()
            content = json.loads(row[0]) if row else {}
            yield content
            database.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", [project, name, json.dumps(content)])
            database.execute("COMMIT")

    def record(self, project: str, name: Document, schema: Schema[T]) -> T:
        """Read a project's document as a record. If none was saved, the record has its defaults."""
        with self._explained():
            return schema.load(self.document(project, name))

    def records(self, name: Document, schema: Schema[T]) -> dict[str, T]:
        """Read that document of every project that has one, by the project's key."""
        with self._connect() as database:
            rows = database.execute("SELECT project, json FROM documents WHERE name = ? ORDER BY project", [name])
            return {project: schema.load(json.loads(text)) for project, text in rows}

    def projects(self) -> list[str]:
        """Return the keys of the projects that are connected."""
        with self._connect() as database:
            return sorted(key for (key,) in database.execute("SELECT project FROM documents WHERE name = 'settings'"))

    def findings(self, project: str) -> dict[str, str]:
        """Return the findings of a project's tasks as JSON, by task."""
        with self._connect() as database:
            return dict(database.execute("SELECT task, json FROM findings WHERE project = ?", [project]))

    def save_findings(self, project: str, task: str, text: str) -> None:
        self._run("INSERT OR REPLACE INTO findings VALUES (?, ?, ?)", project, task, text)

    def proposals(self, project: str) -> dict[str, Proposals]:
        """Return the proposals that have been made for a project's tasks, by task."""
        with self._connect() as database:
            rows = database.execute("SELECT task, json FROM proposals WHERE project = ?", [project])
            return {task: PROPOSALS.load(json.loads(text)) for task, text in rows}

    def save_proposals(self, project: str, task: str, proposals: Proposals) -> None:
        self._run(
            "INSERT OR REPLACE INTO proposals VALUES (?, ?, ?)", project, task, json.dumps(PROPOSALS.dump(proposals))
        )

    def forget_proposals(self, project: str, tasks: Iterable[str]) -> None:
        for task in tasks:
            self._run("DELETE FROM proposals WHERE project = ? AND task = ?", project, task)

    def forget(self, project: str, *names: Document) -> None:
        for name in names:
            self._run("DELETE FROM documents WHERE project = ? AND name = ?", project, name)

    def forget_findings(self, project: str) -> None:
        self._run("DELETE FROM findings WHERE project = ?", project)

    def check(self) -> None:
        """Raise `StoreError` unless every page and document can be read, and a page can be written."""
        with self._connect() as database:
            if (found := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(found.splitlines()[-1])
            database.execute(f"PRAGMA user_version = {FORMAT}")
        self._read("SELECT json FROM documents")

    def _read(self, query: str, *values: str) -> list[dict[str, Any]]:
        with self._connect() as database:
            return [json.loads(text) for (text,) in database.execute(query, values)]

    def _run(self, query: str, *values: str | float) -> Any:
        with self._connect() as database:
            return database.execute(query, values).fetchone()

    @contextmanager
    def one_connection(self) -> Iterator[None]:
        """Let this thread's calls within the block share a connection, which takes longer to open than to ask."""
        with self._connect() as self._local.shared:
            try:
                yield
            finally:
                self._local.shared = None

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            if shared := getattr(self._local, "shared", None):
                yield shared
                return
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                yield database

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a fault of the database or of a record into a `StoreError` that says what to do."""
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"The store {self.path} cannot be used: {error}. Check that its disk has room and that you may write "
                "to its folder, and try again."
            ) from error
        except (sqlite3.Error, json.JSONDecodeError, DamagedRecord) as error:
            raise StoreError(
                f"The store {self.path} is damaged: {str(error).rstrip('.')}. Put back a copy of it. Or move it away, "
                "and run `suffice connect` and `suffice plan --apply` for each project; the annotations are on the "
                "server."
            ) from error
