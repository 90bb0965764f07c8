import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from suffice import SufficeError
from suffice.projects import Forecast
from suffice.store import Store


def test_many_writers_may_create_and_share_one_store(tmp_path):
    def write(number):
        Store(tmp_path / "store").save_forecast(str(number), "model", Forecast(number / 100, 0.5, 0.5))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(40)))
    store = Store(tmp_path / "store")
    assert [store.forecast(str(number), "model").ambiguity for number in range(40)] == [n / 100 for n in range(40)]
    assert store.forecast("1", "another model") is None


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(SufficeError, match="newer Suffice"):
        Store(tmp_path / "store")


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "store").write_text("not a database " * 20)
    with pytest.raises(SufficeError, match="store cannot be used"):
        Store(tmp_path / "store")
    assert (tmp_path / "store").read_text() == "not a database " * 20
