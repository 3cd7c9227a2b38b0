import asyncio
from dataclasses import dataclass
from decimal import Decimal

import pytest

from bridge import Change, Legacy, OpenChange, ToolError
from bridge.telemetry.events import EventListener
from bridge.toolset.call_context import CallContext
from tests.virtual_desk import CANCEL, Desk, virtual
from tests.writes.cases import LOST, toolset_of
from tools.semantics import CANCEL_ORDER, GET_ORDER


@dataclass
class Cancellation:
    order_id: int
    refund: Decimal


async def what_is_cancelled(desk: Legacy, order_id: int, reason: str) -> Cancellation:
    order = await desk.call(GET_ORDER, order_id=order_id)
    if order["status"] != "open":
        raise ToolError("wrong_status", "It is not open.", "Leave it.")
    return Cancellation(order_id, order["total"])


async def cancel(change: OpenChange, order_id: int, reason: str = "none given") -> dict:
    """Cancels an order."""
    await change.send(order_id=order_id)
    return {}


def desk_of(preview=what_is_cancelled, tool=cancel, **wiring):
    return Desk(toolset_of(tool, Change(CANCEL_ORDER), preview=preview), **wiring)


async def dry_run(desk, **arguments):
    """Fails if the dry run changes the journal or sends the write."""
    before = dict(desk.stores[0].entries), desk.count(CANCEL)
    answer = await desk.call("cancel", {"order_id": 1, "dry_run": True, **arguments})
    assert (desk.stores[0].entries, desk.count(CANCEL)) == before
    assert answer["outcome"] == "dry_run" and not answer.keys() & {"write_id", "evidence", "cleanup"}
    return answer


@virtual
async def test_a_dry_run_gives_the_preview_and_leaves_its_key_free():
    desk = desk_of()
    answer = await dry_run(desk, idempotency_key="k", dry_run="true")
    assert (answer["preview"], answer["real_call"]) == ({"order_id": 1, "refund": "1.00"}, "would_run")
    real = await desk.call("cancel", order_id=1, reason="another", idempotency_key="k", dry_run=False)
    assert (real["outcome"], "replayed" in real, desk.count(CANCEL)) == ("applied", False, 1)


@virtual
async def test_without_a_preview_it_gives_the_checked_arguments():
    desk = desk_of(None)
    assert (await dry_run(desk, order_id="1"))["preview"] == {"order_id": 1, "reason": "none given"}
    assert (await dry_run(desk, order_id="one"))["error"] == "invalid_arguments"
    assert desk.sent == []


@virtual
async def test_an_operation_previews_its_request():
    desk = Desk()
    answer = await desk.write_operation(CANCEL, {"P1": 1}, dry_run=True)
    assert (answer["preview"], desk.sent) == ({"operation": CANCEL, "arguments": {"P1": 1}}, [])


@pytest.mark.parametrize("options", [{"dry_run": "perhaps"}, {"dry_run": [True]}, {"bridge_dry_run": True}])
@virtual
async def test_a_dry_run_that_is_not_understood_sends_nothing(options):
    desk = desk_of()
    assert ((await desk.call("cancel", order_id=1, **options))["error"], desk.sent) == ("invalid_arguments", [])


@virtual
async def test_a_token_that_only_reads_gets_no_dry_run():
    desk = desk_of()
    answer = await desk.call("cancel", order_id=1, dry_run=True, request=CallContext("agent", may_write=False))
    assert (answer["error"], desk.sent) == ("not_allowed", [])


@virtual
async def test_nobody_is_asked_to_approve_a_dry_run():
    desk = desk_of(approve={"cancel"})
    request = CallContext("agent", confirm=lambda _: pytest.fail("asked"))
    answer = await desk.call("cancel", order_id=1, dry_run=True, request=request)
    assert (answer["real_call"], desk.stores[0].entries) == ("would_need_approval", {})
    waiting = await desk.call("cancel", order_id=1)
    again = await dry_run(desk)
    assert (again["real_call"], again["earlier_write_id"]) == ("would_need_approval", waiting["write_id"])


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize(
    ("arguments", "forecast", "error"),
    [
        ({"idempotency_key": "first"}, "would_replay", None),
        ({"idempotency_key": "first", "reason": "another"}, "would_be_refused", "key_reused"),
        ({"idempotency_key": "second"}, "would_be_held_as_duplicate", "possible_duplicate"),
        ({}, "would_be_held_as_duplicate", "possible_duplicate"),
        ({"allow_duplicate": True}, "would_run", None),
        ({"reason": "another"}, "would_run", None),
    ],
)
@virtual
async def test_it_foretells_what_the_real_call_meets(arguments, forecast, error, is_lost):
    desk = desk_of(None)
    desk.script(CANCEL, *([LOST] if is_lost else []))
    first = await desk.call("cancel", order_id=1, idempotency_key="first")
    answer = await dry_run(desk, **arguments)
    assert answer["real_call"] == forecast
    real = await desk.call("cancel", order_id=1, **arguments)
    assert desk.count(CANCEL) == (2 if forecast == "would_run" else 1)
    assert error is None or real["error"] == error
    if forecast != "would_run":
        assert (answer["earlier_write_id"], answer["earlier_outcome"]) == (first["write_id"], first["outcome"])


@virtual
async def test_a_preview_that_fails_because_of_an_earlier_write_names_it():
    desk = desk_of()
    first = await desk.call("cancel", order_id=1)
    answer = await dry_run(desk)
    assert (answer["error"], answer["earlier_write_id"]) == ("wrong_status", first["write_id"])


@virtual
async def test_a_preview_cannot_write():
    async def writing(desk, **_):
        await desk.call(CANCEL_ORDER, order_id=1)

    assert (await dry_run(desk_of(writing)))["error"] == "internal_error"


@virtual
async def test_the_audit_log_and_the_metrics_see_a_dry_run_and_no_write():
    seen, listener = [], EventListener()
    listener.tool_call = lambda call: seen.append((call.outcome, call.error, call.write_id, len(call.calls)))
    desk = desk_of(listeners=[listener])
    await dry_run(desk)
    await desk.call("cancel", order_id=1)
    await dry_run(desk)
    await asyncio.sleep(5)
    assert (seen[0], seen[2:]) == (("dry_run", None, None, 1), [("dry_run", "wrong_status", None, 1)])


@virtual
async def test_a_tool_keeps_a_dry_run_parameter_of_its_own():
    async def cancel(change: OpenChange, order_id: int, dry_run: bool = False) -> dict:
        """Cancels an order."""
        await change.send(order_id=order_id)
        return {"got": dry_run}

    desk = desk_of(None, cancel)
    assert (await dry_run(desk, bridge_dry_run=True))["preview"] == {"order_id": 1, "dry_run": True}
    answer = await desk.call("cancel", order_id=1, dry_run=True)
    assert (answer["outcome"], answer["got"]) == ("applied", True)


def test_a_preview_that_could_never_be_called_is_refused_when_it_is_declared():
    async def lacking(desk, order_id): ...

    with pytest.raises(TypeError, match="preview of cancel must take a Legacy, order_id, reason"):
        toolset_of(cancel, Change(CANCEL_ORDER), preview=lacking)
    with pytest.raises(TypeError, match="must be an async function"):
        toolset_of(cancel, Change(CANCEL_ORDER), preview=lambda desk, **_: {})
