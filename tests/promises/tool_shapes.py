"""What agents rely on: each tool's arguments and hints, and the keys and types of its real answers."""

import asyncio
import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.settings import Settings
from bridge.testing.loop import run
from bridge.toolset.call_context import CallContext
from bridge.wiring import open_bridge
from harness.virtual.backend import Fate, Mishap
from tests.backends.soap.canned import XML, Endpoint, envelope
from tests.virtual_desk import ORDER, SET_STATUS, Desk

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
_FREE_FORM = ("input_schema", "example", "arguments", "preview")
_ABRIDGED = "list_writes gives writes.result"

_DESK_CALLS = [
    ("find_customers", {"limit": 1}),
    ("find_items", {"limit": 1}),
    ("get_customer_credit", {"customer_id": 2}),
    ("get_order", {"order_id": 1}),
    ("place_order", {**ORDER, "idempotency_key": "placed"}),
    ("place_order", {**ORDER, "idempotency_key": "placed"}),
    ("place_order", ORDER),
    ("place_order", {**ORDER, "dry_run": True}),
    ("place_order", {**ORDER, "customer_id": 2, "idempotency_key": "refused"}),
    ("place_order", {"customer_id": 1, "lines": [{"item_id": "A", "quantity": 5000}]}),
    ("list_orders", {"limit": 1}),
    ("cancel_order", {"order_id": 1}),
    ("cancel_order", {"order_id": 1, "allow_duplicate": True}),
    ("release_hold", {"customer_id": 2, "idempotency_key": "lost"}),
    ("get_write_status", {"idempotency_key": "lost"}),
    ("release_hold", {"customer_id": 2}),
    ("find_customers", {"credit": "near_limit", "near_percent": 0}),
    ("hold_customer", {"customer_id": 2}),
    ("hold_customer", {"customer_id": 2}),
    ("find_customers", {"credit": "blocked"}),
    ("list_orders", {"item_id": "A"}),
    *(("list_orders", {"item_id": "A", "totals_by": by}) for by in ("status", "customer", "month")),
    ("place_order", {**ORDER, "customer_id": 2, "dry_run": True}),
    ("cancel_order", {"order_id": 1, "dry_run": True}),
    ("cancel_order", {"order_id": 2, "dry_run": True}),
    ("hold_customer", {"customer_id": 2, "dry_run": True}),
    ("release_hold", {"customer_id": 1, "dry_run": True}),
    ("cleanup_incomplete_orders", {"order_ids": [90, 1], "dry_run": True}),
    ("cleanup_incomplete_orders", {}),
    ("cleanup_incomplete_orders", {"order_ids": [1]}),
    ("cleanup_incomplete_orders", {"order_ids": [90, 1]}),
    ("get_write_status", {"idempotency_key": "placed"}),
    ("get_write_status", {"idempotency_key": "refused"}),
    ("list_writes", {"limit": 3}),
]
_DRAFTS = "INSERT INTO T_ORD_H VALUES (90, 1, 'I', 20200101, 0, ''), (91, 1, 'I', 99990101, 0, '')"
_MANY_ORDERS = """WITH RECURSIVE N(N) AS (SELECT 100 UNION SELECT N + 1 FROM N WHERE N < 200)
    INSERT INTO T_ORD_H SELECT N, 1, 'C', 20200101, 0, '' FROM N"""

_READ, _WRITE = {"Id": 1}, {"Id": 1, "_headers": {"Session": "s"}}
_GENERATED_CALLS = {
    "operations": [("get_invoice", _READ), ("get_invoice", {}), ("post_invoice", _WRITE)],
    "catalog": [
        ("search_operations", {}),
        ("describe_operation", {"operation": "GetInvoice"}),
        ("describe_operation", {"operation": "GetInvoice", "path": "Line"}),
        ("call_read_operation", {"operation": "GetInvoice", "arguments": _READ}),
        ("call_write_operation", {"operation": "PostInvoice", "arguments": _WRITE}),
    ],
}


def tool_shapes():
    lines = run(_order_desk())
    endpoint = Endpoint()
    try:
        for surface in _GENERATED_CALLS:
            with TemporaryDirectory() as state:
                lines += asyncio.run(_generated(surface, endpoint, state))
    finally:
        endpoint.stop()
    return lines


async def _order_desk():
    desk = Desk()
    desk.system.query(_DRAFTS)
    desk.script(SET_STATUS, Fate(Mishap.REQUEST_LOST))
    lines = await _shapes(desk.host.toolbox, _DESK_CALLS)
    desk.system.query(_MANY_ORDERS)
    lines += await _shapes(desk.host.toolbox, [("list_orders", {"item_id": "A", "totals_by": "status"})])
    desk.weather = Fate(Mishap.REQUEST_LOST)
    lines += await _shapes(desk.host.toolbox, [("find_items", {})] * 2)
    return lines + await _shapes(Desk(approve=["place_order"]).host.toolbox, [("place_order", ORDER)])


async def _generated(surface, endpoint, state):
    settings = {
        "backend": {"wsdl": str(Path(__file__).with_name("shop.wsdl")), "endpoint": endpoint.url},
        "tools": {"read": ["Get*"], "write": ["Post*"], "surface": surface},
        "limits": {"rate": "off"},
        "state": {"location": state},
    }
    async with open_bridge(Settings.model_validate(settings), recovering=False) as bridge:
        endpoint.reply = _reply(amounts=1)
        lines = await _shapes(bridge.toolbox, _GENERATED_CALLS[surface])
        if surface == "operations":
            endpoint.reply = _reply(amounts=3000)
            first = await bridge.toolbox.call("get_invoice", _READ, CallContext("agent"))
            lines += await _shapes(bridge.toolbox, [("read_result", {"cursor": first.data["next_cursor"]})])
        return lines


def _reply(amounts):
    body = f"<t:Out>{'<Amount>12345678901234567890.50</Amount>' * amounts}</t:Out>"
    return 200, XML, envelope(body, header="<t:Session>s</t:Session>")


async def _shapes(toolbox, calls):
    lines = [f"resource {uri}" for uri in toolbox.documents]
    for tool in toolbox.tools.values():
        lines += [f"{tool.name} hints {hint}: {json.dumps(value)}" for hint, value in asdict(tool.hints).items()]
        lines += _arguments(tool.input_schema, tool.name)
    for name, arguments in calls:
        answer = await toolbox.call(name, arguments, CallContext("agent"))
        lines += keys_of(answer.data, f"{name} fails {answer.data['error']} " if answer.is_error else f"{name} gives ")
    return lines


def _arguments(schema, place):
    for name, part in schema.get("properties", {}).items():
        required = ", required" if name in schema.get("required", ()) else ""
        yield f"{place}.{name}: {part['type']}{required}"
        yield from (f"{place}.{name} may be {choice}" for choice in part.get("enum", ()))
        yield from _arguments(part.get("items", part), f"{place}.{name}")


def keys_of(record, prefix):
    """The path and type of each value in a JSON object that is not null."""
    for key, value in record.items():
        if value is not None:
            yield f"{prefix}{key}: {_TYPES[type(value)]}"
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and key not in _FREE_FORM and f"{prefix}{key}" != _ABRIDGED:
                yield from keys_of(item, f"{prefix}{key}.")
