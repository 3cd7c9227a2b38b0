"""Opens the SQL dumps in this folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from bridge.settings import StateSettings
from bridge.store.state import backends_with_writes, open_state

HERE = Path(__file__).parent


def restore(dump, file):
    """Gives the rows of each table."""
    with closing(sqlite3.connect(file)) as db:
        db.executescript((HERE / dump).read_text("utf-8"))
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {table: db.execute(f"SELECT * FROM {table}").fetchall() for (table,) in tables}


async def journal_at(location):
    settings = StateSettings(location=str(location))
    [backend] = await backends_with_writes(settings)
    async with open_state(settings, backend) as state:
        return dict(await state.journal.scan("", 1000))
