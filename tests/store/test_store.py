import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from suffice import SufficeError
from suffice.domain.forecasts import RawForecast
from suffice.store import Store


def test_many_writers_may_create_and_share_one_store(tmp_path):
    def write(number):
        Store(tmp_path / "store").save_raw_forecast(str(number), "model", RawForecast(number / 100, [[1, 2]], False))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(40)))
    store = Store(tmp_path / "store")
    assert [store.raw_forecast(str(number), "model").ambiguity for number in range(40)] == [n / 100 for n in range(40)]
    assert store.raw_forecast("1", "another model") is None


def test_a_store_of_format_1_keeps_its_projects(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.executescript("""
            CREATE TABLE documents (project TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (project, name));
            INSERT INTO documents VALUES ('p', 'settings', '{"engine": "sam2"}');
            PRAGMA user_version = 1;
        """)
    store = Store(tmp_path / "store")
    assert store.document("p", "settings") == {"engine": "sam2"} and store.raw_forecast("1", "model") is None


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(SufficeError, match="newer Suffice"):
        Store(tmp_path / "store")


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "store").write_text("not a database " * 20)
    with pytest.raises(SufficeError, match="store is damaged"):
        Store(tmp_path / "store")
    assert (tmp_path / "store").read_text() == "not a database " * 20
