"""The demo's story. Each scene prints real replies, and checks that they bear out what it says."""

import asyncio
import json
import re
import string
import time
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import httpx2
from lxml import etree
from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from bridge.cli.escaping import escape_controls
from bridge.cli.terminal import console, grid
from bridge.errors import Json

if TYPE_CHECKING:
    from bridge.workbench.rehearsal.mcp_client import Agent

_WIDTH = 110
_CEILING = 5
_BURST = 3 * _CEILING
_GOOD_CUSTOMER = 1001
_BLOCKED_CUSTOMER = 1004
_LINES = [{"item_id": "ROPE-12", "quantity": 4}]
_HEADERS = {"Content-Type": "text/xml; charset=utf-8"}
_ENVELOPE = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{}</s:Body></s:Envelope>'


class DemoFailed(Exception):
    """A reply was not what the story says."""


class Narrator:
    """Prints the scenes."""

    def __init__(self) -> None:
        self._console = console()
        self._console.width = min(self._console.width, _WIDTH)
        self._scenes = 0

    def scene(self, title: str, setting: str) -> None:
        self._scenes += 1
        self._console.print(Text(f"\n{self._scenes}. {title}", "bold"))
        self._indented(Text(setting), 3)

    def sent(self, request: str) -> None:
        self._indented(Text(f"> {escape_controls(request)}", "cyan"), 3)

    def quote(self, text: str) -> None:
        self._indented(Text(escape_controls(text), "yellow"), 5)

    def table(self, rows: Iterable[Sequence[object]], heads: Sequence[str] = ()) -> None:
        self._indented(grid(rows, heads), 5)

    def fields(self, reply: dict[str, Json], *names: str) -> None:
        self.table((name, _as_text(reply.get(name))) for name in names)

    def confirm(self, holds: object, claim: str) -> None:
        """Print `claim`, or raise `DemoFailed` if the replies do not support it."""
        if not holds:
            raise DemoFailed(f'the replies do not bear out "{escape_controls(claim)}"')
        self._indented(Text(escape_controls(claim), "green"), 3)

    def farewell(self, text: str) -> None:
        self._console.print(f"\n{text}")

    def _indented(self, content: RenderableType, columns: int) -> None:
        self._console.print(Padding(content, (0, 0, 0, columns), expand=False))


class Desk:
    """The agent's calls, each shown as it is made."""

    def __init__(self, narrator: Narrator, agent: "Agent") -> None:
        self._narrator = narrator
        self.agent = agent

    async def call(self, tool: str, *, refused_as: str | None = None, **arguments: Json) -> dict[str, Json]:
        self._narrator.sent(f"{tool} {json.dumps(arguments)}")
        result = await self.agent.call(tool, arguments)
        error = result.data["error"] if result.is_error else None
        if error != refused_as:
            wanted = f"be refused as {refused_as}" if refused_as else "succeed"
            raise DemoFailed(f"{tool} should {wanted}, but answered {json.dumps(result.data)}")
        return result.data


def without_the_bridge(tell: Narrator, endpoint: str) -> None:
    def send(operation: str, *values: object) -> etree._Element:
        tell.sent(_request(operation, values))
        return _post(endpoint, operation, values)

    tell.scene(
        "The service as it is", "A wholesaler's order system, invented but typical. An order is three SOAP calls."
    )
    order = send("PROC_INS_41", _BLOCKED_CUSTOMER).findtext("{*}F1")
    send("PROC_INS_42", order, *_LINES[0].values())
    fault = send("PROC_UPD_43", order)
    etree.indent(fault)
    tell.quote(etree.tostring(fault, encoding="unicode"))
    tell.confirm(fault.findtext(".//{*}CD") == "ERR-3007", "The last one is refused, and that is all the explanation.")
    status = _post(endpoint, "PROC_QRY_31", [order]).findtext("{*}F3")
    tell.confirm(status == "I", f"Half an order stays behind: number {order}, in status {status}.")
    time.sleep(1)  # so that the calls above do not count against the burst
    faults = [_post(endpoint, "PROC_QRY_22", []).findtext("faultstring") for _ in range(_BURST)]
    busy = [fault for fault in faults if fault and "BUSY" in fault]
    tell.confirm(busy, f"And of {_BURST} quick reads, {len(busy)} get only {', '.join(set(busy))}.")


async def with_the_bridge(tell: Narrator, agent: "Agent") -> None:
    desk = Desk(tell, agent)
    await list_the_tools(tell, desk)
    order = await place_an_order(tell, desk)
    await retry_it(tell, desk, order)
    await explain_a_refusal(tell, desk)
    await look_for_debris(tell, desk)
    await cancel_the_order(tell, desk, order)
    await remove_the_stuck_order(tell, desk)
    await send_a_burst(tell, desk)
    tell.farewell(
        "Every step went as told. To give your own agent these tools, have it run: legacy-bridge serve --demo"
    )


async def list_the_tools(tell: Narrator, desk: Desk) -> None:
    tell.scene("The same service through the bridge", "An MCP client starts `legacy-bridge serve --demo`, and finds:")
    rows = []
    for tool in (await desk.agent.client.list_tools()).tools:
        kind = "reads" if tool.annotations and tool.annotations.read_only_hint else "writes"
        rows.append((tool.name, kind, _first_sentence(tool.description)))
    tell.table(rows)


async def place_an_order(tell: Narrator, desk: Desk) -> dict[str, Json]:
    tell.scene("Place an order", "One call makes the header, adds the lines and finalizes.")
    order = await desk.call("place_order", customer_id=_GOOD_CUSTOMER, lines=_LINES, idempotency_key="demo-1")
    tell.fields(order, "outcome", "order_id", "status", "date", "total")
    tell.confirm((order["outcome"], order["status"]) == ("applied", "open"), "Placed, and told in words and currency.")
    return order


async def retry_it(tell: Narrator, desk: Desk, order: dict[str, Json]) -> None:
    tell.scene("Retry it", "Say the agent missed that answer. It calls again, and then once more without its key.")
    again = await desk.call("place_order", customer_id=_GOOD_CUSTOMER, lines=_LINES, idempotency_key="demo-1")
    tell.fields(again, "order_id", "replayed")
    keyless = await desk.call("place_order", refused_as="possible_duplicate", customer_id=_GOOD_CUSTOMER, lines=_LINES)
    tell.fields(keyless, "error", "meaning")
    orders = (await desk.call("list_orders", customer_id=_GOOD_CUSTOMER, status="open"))["orders"]
    new = [each["order_id"] for each in orders if each["order_id"] >= order["order_id"]]
    tell.confirm(new == [again["order_id"]] == [order["order_id"]], f"Three calls, one order: {order['order_id']}.")


async def explain_a_refusal(tell: Narrator, desk: Desk) -> None:
    tell.scene("A blocked customer", "This is the order that got ERR-3007 above.")
    refusal = await desk.call("place_order", refused_as="customer_blocked", customer_id=_BLOCKED_CUSTOMER, lines=_LINES)
    tell.fields(
        refusal | {"raw.code": refusal["raw"]["code"]}, "raw.code", "meaning", "remediation", "outcome", "cleanup"
    )
    credit = refusal["credit"]
    both = {reason["code"] for reason in credit["reasons"]} == {"on_hold", "over_limit"}
    tell.confirm(both and not credit["release_would_help"], "One code hid two causes. Release the hold all the same:")
    released = await desk.call("release_hold", customer_id=_BLOCKED_CUSTOMER)
    tell.fields(released, "outcome", "status", "headroom", "can_order")
    tell.confirm(released["can_order"] is False, "As it said: the hold is gone, and the customer still cannot order.")


async def look_for_debris(tell: Narrator, desk: Desk) -> None:
    tell.scene("No debris", "That refusal came after the header and the line had been written.")
    drafts = await desk.call("list_orders", customer_id=_BLOCKED_CUSTOMER, status="incomplete")
    tell.fields(drafts, "orders")
    tell.confirm(not drafts["orders"], "This time, nothing stays behind.")


async def cancel_the_order(tell: Narrator, desk: Desk, order: dict[str, Json]) -> None:
    tell.scene("Cancel an order", "The bridge reads the stock before and after.")
    cancelled = await desk.call("cancel_order", order_id=order["order_id"])
    items = cancelled["restocked"]
    _print_rows(tell, items, "item_id", "quantity", "stock_before", "stock_after")
    back = [{"item_id": item["item_id"], "quantity": item["stock_after"] - item["stock_before"]} for item in items]
    tell.confirm(cancelled["status"] == "cancelled" and back == _LINES, "Cancelled, and the stock is back.")


async def remove_the_stuck_order(tell: Narrator, desk: Desk) -> None:
    tell.scene("A stuck order", "Months ago, someone's order entry died halfway.")
    drafts = (await desk.call("cleanup_incomplete_orders"))["incomplete_orders"]
    _print_rows(tell, drafts, "order_id", "customer_id", "status", "date", "removable")
    stuck = [draft["order_id"] for draft in drafts if draft["removable"]]
    tell.fields(await desk.call("cleanup_incomplete_orders", order_ids=stuck), "removed")
    left = (await desk.call("list_orders", status="incomplete"))["orders"]
    tell.confirm(stuck and not left, "Found and removed. No incomplete order is left.")


async def send_a_burst(tell: Narrator, desk: Desk) -> None:
    tell.scene("A burst", f"The service takes {_CEILING} calls a second. The agent sends {_BURST} at once.")
    await asyncio.sleep(1)  # so that the burst starts with a full bucket
    searches = [{"query": letter, "limit": 1} for letter in string.ascii_lowercase[:_BURST]]
    tell.sent(f"find_items {json.dumps(searches[0])} ... {json.dumps(searches[-1])}")
    started = time.monotonic()

    async def read(search: dict[str, Json]) -> float | None:
        result = await desk.agent.call("find_items", search)
        return None if result.is_error else time.monotonic() - started

    answered = sorted(filter(None, await asyncio.gather(*map(read, searches))))
    waves = [list(wave) for _, wave in groupby(answered, int)]
    tell.table([(len(wave), f"{wave[0]:.2f} to {wave[-1]:.2f} s") for wave in waves], ["answers", "after"])
    tell.confirm(len(answered) == _BURST, f"Paced: all {_BURST} were answered, and the agent saw no fault.")


def _print_rows(tell: Narrator, rows: list[dict[str, Json]], *names: str) -> None:
    tell.table([[_as_text(row[name]) for name in names] for row in rows], names)


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _first_sentence(description: str | None) -> str:
    return re.split(r"[.:;](?:\s|$)", description or "")[0] + "."


def _request(operation: str, values: Sequence[object]) -> str:
    request = etree.Element(operation, xmlns="urn:ordsys:v2")
    for number, value in enumerate(values, 1):
        etree.SubElement(request, f"P{number}").text = str(value)
    return etree.tostring(request, encoding="unicode")


def _post(endpoint: str, operation: str, values: Sequence[object]) -> etree._Element:
    """The content of the reply's body. Uses plain HTTP, to show the service without any help from the bridge."""
    envelope = _ENVELOPE.format(_request(operation, values)).encode()
    try:
        reply = httpx2.post(endpoint, content=envelope, headers=_HEADERS, timeout=30, trust_env=False, verify=False)
        (content,) = etree.fromstring(reply.content).iterfind("{*}Body/*")
    except (httpx2.HTTPError, etree.XMLSyntaxError) as error:
        raise DemoFailed(f"the stand-in did not answer {operation} ({error})") from error
    return content
