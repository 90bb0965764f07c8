"""The SQLite store: forecasts, pre-labeled masks, and each project's settings, plan, findings and restore point.

Every call opens its own connection, so threads and processes may share a store.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from suffice.errors import SufficeError
from suffice.projects import Outlook

FORMAT = 4
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS outlooks (
    digest TEXT, model TEXT, json TEXT NOT NULL, PRIMARY KEY (digest, model)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS masks (digest TEXT, recipe TEXT, json TEXT NOT NULL, PRIMARY KEY (digest, recipe));
CREATE TABLE IF NOT EXISTS images (address TEXT PRIMARY KEY, digest TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS documents (project TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (project, name));
CREATE TABLE IF NOT EXISTS findings (project TEXT, task TEXT, json TEXT NOT NULL, PRIMARY KEY (project, task));
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Document = Literal["settings", "plan", "restore", "classes", "queue", "schedule", "status", "times"]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as database:
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise SufficeError(f"{path} has format {found}, from a newer Suffice. Upgrade Suffice.")
            if found < FORMAT:  # each format has only added tables
                database.executescript(SCHEMA)

    def outlook(self, digest: str, model: str) -> Outlook | None:
        row = self._run("SELECT json FROM outlooks WHERE digest = ? AND model = ?", digest, model)
        return Outlook(**json.loads(row[0])) if row else None

    def save_outlook(self, digest: str, model: str, outlook: Outlook) -> None:
        self._run("INSERT OR REPLACE INTO outlooks VALUES (?, ?, ?)", digest, model, json.dumps(asdict(outlook)))

    def masks(self, digest: str, recipe: str) -> dict[str, Any]:
        """Empty if none were saved."""
        row = self._run("SELECT json FROM masks WHERE digest = ? AND recipe = ?", digest, recipe)
        return json.loads(row[0]) if row else {}

    def save_masks(self, digest: str, recipe: str, masks: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO masks VALUES (?, ?, ?)", digest, recipe, json.dumps(masks))

    def digest_at(self, address: str) -> str | None:
        """The digest of the image last fetched from that address."""
        row = self._run("SELECT digest FROM images WHERE address = ?", address)
        return row[0] if row else None

    def save_digest(self, address: str, digest: str) -> None:
        self._run("INSERT OR REPLACE INTO images VALUES (?, ?)", address, digest)

    def document(self, project: str, name: Document) -> dict[str, Any]:
        """A project's JSON document; empty if none was saved."""
        row = self._run("SELECT json FROM documents WHERE project = ? AND name = ?", project, name)
        return json.loads(row[0]) if row else {}

    def save_document(self, project: str, name: Document, content: dict[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", project, name, json.dumps(content))

    def documents(self, name: Document) -> list[dict[str, Any]]:
        """Every project's."""
        with self._connect() as database:
            rows = database.execute("SELECT json FROM documents WHERE name = ? ORDER BY project", [name])
            return [json.loads(text) for (text,) in rows]

    def findings(self, project: str) -> dict[str, str]:
        """JSON, by task."""
        with self._connect() as database:
            return dict(database.execute("SELECT task, json FROM findings WHERE project = ?", [project]))

    def save_findings(self, project: str, task: str, text: str) -> None:
        self._run("INSERT OR REPLACE INTO findings VALUES (?, ?, ?)", project, task, text)

    def forget(self, project: str) -> None:
        self._run("DELETE FROM findings WHERE project = ?", project)
        self._run("DELETE FROM documents WHERE project = ?", project)

    def _run(self, query: str, *values: str | float) -> Any:
        with self._connect() as database:
            return database.execute(query, values).fetchone()

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
                yield database
        except sqlite3.Error as error:
            raise SufficeError(
                f"The store {self.path} cannot be used: {error}. Mend that, or set SUFFICE_HOME elsewhere."
            ) from error
