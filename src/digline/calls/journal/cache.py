"""Replies kept between runs."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from digline.calls.journal.checksums import has_checksum, is_intact, with_checksum
from digline.calls.journal.packing import json_line
from digline.core import InputError


class Cache:
    """A SQLite file that several runs may share. The table's name carries the format's version."""

    def __init__(self, path: Path) -> None:
        import sqlite3  # It takes over a megabyte, which a run without a cache is spared.

        try:
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._db.executescript(
                "PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS replies_1 (key TEXT PRIMARY KEY, reply BLOB NOT NULL);"
                "PRAGMA journal_mode = TRUNCATE;"
            )
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise InputError(
                f"The cache {path} cannot be opened ({error}). Delete it, or run without --cache."
            ) from None

    def get(self, key: str) -> Any:
        """The reply's JSON data, or `None`. A row that is damaged is dropped, so that the call is made again."""
        row = self._execute("SELECT CAST(reply AS BLOB) FROM replies_1 WHERE key = ?", key)
        if row is None:
            return None
        with suppress(ValueError, TypeError, RecursionError):
            reply = json.loads(row[0])
            # Rows from earlier releases have no checksum.
            if reply and isinstance(reply, dict) and (is_intact(row[0], key.encode()) or not has_checksum(row[0])):
                return reply
        self.drop(key)
        return None

    def put(self, key: str, reply: Any) -> None:
        row = with_checksum(json_line(reply), key.encode()).rstrip()
        self._execute("INSERT OR REPLACE INTO replies_1 VALUES (?, ?)", key, row)

    def drop(self, key: str) -> None:
        self._execute("DELETE FROM replies_1 WHERE key = ?", key)

    def _execute(self, statement: str, *values: Any) -> Any:
        try:
            return self._db.execute(statement, values).fetchone()
        except (self._db.Error, UnicodeDecodeError) as error:
            raise OSError(f"the cache failed: {error}") from None

    def close(self) -> None:
        self._db.close()
