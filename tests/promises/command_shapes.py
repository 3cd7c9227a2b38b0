"""What scripts rely on: the keys and types that each command prints with --json."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from bridge import Evidence
from harness.virtual.backend import OrderSystem
from tests.backends.soap.canned import XML, Endpoint, envelope
from tests.processes.session import command
from tests.promises.tool_shapes import keys_of
from tests.virtual_desk import DATA
from tests.workbench.prove.virtual_proof import CANCEL_IT, NEW_ORDER, answering, proved, with_plan
from tools import toolset

HERE = Path(__file__).parent

_REPLY = 200, XML, envelope("<t:Out><Amount>1</Amount></t:Out>", header="<t:Session>s</t:Session>")
_SCENARIO = 'version = 1\n[[scenario]]\ntask = "read an invoice"\ntool = "get_invoice"\narguments = { Id = 1 }\n'
_SEMANTICS = """from bridge import *
PROBE = Probe("Invoice", "", [Exchange("GetInvoice", {"Id": 1}, {})])
GIVES = {"Amount": Field("amount", "", Codes({}))}
DICTIONARY = Dictionary("Shop", procedures=[Procedure("GetInvoice", "", writes=False, gives=GIVES, probe=PROBE)])
"""


def command_shapes():
    endpoint = Endpoint()
    try:
        with TemporaryDirectory() as folder:
            return [
                *_on_a_backend(endpoint, Path(folder)),
                *_on_a_journal(Path(folder)),
                *_on_a_client(Path(folder)),
                *_of_a_proof(),
            ]
    finally:
        endpoint.stop()


def _on_a_backend(endpoint, folder):
    flags = ["--wsdl", HERE / "shop.wsdl", "--endpoint", endpoint.url, "--read", "Get*", "--state", folder / "shop"]
    (scenarios := folder / "scenarios.toml").write_text(_SCENARIO)
    endpoint.reply = _REPLY
    yield from _shape("inspect", "inspect", *flags)
    yield from _shape("inspect OPERATION", "inspect", "GetInvoice", "--envelopes", *flags)
    yield from _shape("doctor", "doctor", *flags)
    yield from _shape("check", "check", scenarios, *flags)
    yield from _shape("explore --dry-run", "explore", "--out", folder / "found", "--dry-run", *flags)
    yield from _shape("explore", "explore", "--out", folder / "found", "--calls", 1, *flags)
    (semantics := folder / "semantics.py").write_text(_SEMANTICS)
    yield from _shape("check", "check", semantics, *flags)
    endpoint.reply = (
        500,
        XML,
        envelope("<s:Fault><faultcode>s:Server</faultcode><faultstring>No</faultstring></s:Fault>"),
    )
    yield from _shape("prove", "prove", "post_invoice", "--args", '{"Id": 1}', "--test-system", "--write=Post*", *flags)
    # The first call, one at 1/s, and then distress.
    replies = iter([_REPLY, _REPLY])
    endpoint.reply = lambda _: next(replies, (503, {}, b""))
    with patch(
        "bridge.workbench.rehearsal.calibration._NOISE", 60
    ):  # a machine that stalls would pass for a slow backend
        yield from _shape("calibrate", "calibrate", "GetInvoice", "--args", '{"Id": 1}', "--hold", 1, *flags)


def _on_a_journal(folder):
    with closing(sqlite3.connect(folder / "journal.db")) as db:
        db.executescript((HERE / "journal-1.sql").read_text("utf-8"))
    listed = _printed("writes", "list", "--state", folder)
    yield from keys_of(listed, "writes list ")
    for write in listed["writes"]:
        shown = _printed("writes", "show", write["write_id"], "--state", folder)
        yield from keys_of(shown | {key: {} for key in ("result", "failure") if key in shown}, "writes show ")


def _on_a_client(folder):
    (file := folder / "mcp.json").write_text("{}")
    yield from _shape("connect", "connect", "cursor", "--demo", "--write", "--file", file)


def _of_a_proof():
    """On the virtual clock, since a killed bridge's lease takes ten real seconds to run out."""
    planted = with_plan(toolset, "cancel_order", lookup=answering(Evidence.APPLIED))
    return keys_of(proved(OrderSystem(DATA), planted, "cancel_order", CANCEL_IT, set_ups=NEW_ORDER), "prove ")


def _shape(name, *words):
    return keys_of(_printed(*words), f"{name} ")


def _printed(*words):
    ran = command(*words, "--json")
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)
