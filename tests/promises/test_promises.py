import asyncio
import json
import sqlite3
from contextlib import aclosing, closing
from pathlib import Path

from bridge.settings.file import load_settings
from bridge.store.sqlite import SqliteStore
from tests.promises.surface import FILE, surface
from tests.virtual_desk import Desk, standing, virtual

HERE = Path(__file__).parent


def test_no_public_name_has_gone_and_none_was_added_by_accident():
    assert surface() == json.loads(FILE.read_text("utf-8"))


def test_settings_of_version_1_load():
    settings = load_settings(HERE / "settings-1.toml", {})
    assert (settings.backend.wsdl, settings.tools.approve) == (str(HERE / "orders.wsdl"), ["Post*"])
    assert settings.operations["PostInvoice"].failure_when.values == ["E", 4, False]
    assert settings.http.tokens["agent"].secret.env == "AGENT_TOKEN"


def test_a_journal_of_version_1_opens_whole_and_its_writes_carry_on(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db:
        db.executescript((HERE / "journal-1.sql").read_text("utf-8"))

    async def entries():
        async with aclosing(SqliteStore(tmp_path / "journal.db", "orders", durable=True)) as store:
            return dict(await store.scan("", 1000))

    @virtual
    async def carry_on(stored):
        desk = Desk()
        desk.stores[0].entries.update(stored)
        rows = {row.write.key: row.write for row in await desk.journal.latest(9)}
        desk.system.query("INSERT INTO T_ORD_H VALUES (?, 1, 'I', 20300317, 0, ?)", rows["k"].draft_id, rows["k"].id)
        assert (await desk.order(idempotency_key="placed"))["replayed"]
        assert (await desk.order())["error"] == "possible_duplicate"
        assert [entry.what for entry in await desk.journal.history(rows["placed"].id)] == ["sending", "applied"] * 4
        await asyncio.sleep(120)
        statuses = {key: standing(await desk.call("get_write_status", idempotency_key=key)) for key in rows}
        assert statuses == {
            "placed": ("applied", "none"),
            "refused": ("not_applied", "done"),
            "doubtful": ("unknown", "needs_person"),
            "k": ("not_applied", "done"),
        }
        assert desk.orders() == []

    carry_on(asyncio.run(entries()))
