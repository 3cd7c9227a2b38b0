"""Two logins on one endpoint and one journal, and a write that outlives its login session."""

import asyncio
from dataclasses import replace

import pytest

from bridge.backends.interface import SessionEnded
from bridge.settings import Settings
from bridge.testing.loop import now
from bridge.writes.approval.decision import decide
from bridge.writes.lease import RETENTION
from tests.virtual_desk import DELETE, FINALIZE, GET_ORDER, HEADER, LINE, Desk, standing, virtual
from tests.writes.cases import GARBLED, IGNORED, toolset_of, verdict
from tools.ordering import ORDER as PLAN
from tools.ordering import place_order

NORTH, SOUTH = ({"headers": {"X-Tenant": name}} for name in ("north", "south"))


def start_as(desk, auth):
    return desk.start(desk.settings.model_copy(update={"auth": Settings.model_validate({"auth": auth}).auth}))


def account(username, variable="PASSWORD"):
    return {"basic": {"username": username, "password": {"env": variable}}}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NORTH, SOUTH),
        (NORTH, {}),
        (account("ann"), account("bob")),
        ({"hidden": {"company": "1000"}}, {"hidden": {"company": "2000"}}),
    ],
)
@virtual
async def test_each_login_has_its_own_keys_and_sees_only_its_own_writes(ours, theirs):
    desk = Desk(auth=ours)
    hosts = desk.host, start_as(desk, theirs)
    first, second = [await desk.order(idempotency_key="k", on=host) for host in hosts]
    assert (first["order_id"], second["order_id"]) == (2, 3)
    for host, own, foreign in zip(hosts, (first, second), (second, first), strict=True):
        assert await desk.order(idempotency_key="k", on=host) == {**own, "replayed": True}
        assert (await desk.order(on=host))["write_id"] == own["write_id"]
        assert (await desk.call("get_write_status", idempotency_key="k", on=host))["write_id"] == own["write_id"]
        assert (await desk.status(foreign, on=host))["error"] == "write_not_found"


@virtual
async def test_a_generated_write_is_scoped_by_login_too():
    desk = Desk(auth=NORTH)
    for host in (desk.host, start_as(desk, SOUTH)):
        assert "replayed" not in await desk.write_operation(HEADER, {"P1": 1}, idempotency_key="k", on=host)
    assert desk.orders() == ["I", "I"]


@pytest.mark.parametrize(
    ("ours", "theirs", "backend"),
    [(account("ann", "OLD"), account("ann", "NEW"), {}), (NORTH, SOUTH, {"name": "orders"})],
)
@virtual
async def test_a_new_password_or_a_named_backend_keeps_the_same_writes(ours, theirs, backend):
    desk = Desk(auth=ours, backend=backend)
    await desk.order(idempotency_key="k")
    assert (await desk.order(idempotency_key="k", on=start_as(desk, theirs)))["replayed"]


@virtual
async def test_another_logins_write_is_listed_but_only_its_own_login_recovers_it():
    desk = Desk(auth=NORTH)
    await desk.die_during(LINE)
    desk.host.kill()
    south, calls = start_as(desk, SOUTH), len(desk.sent)
    await asyncio.sleep(60)
    assert ([row.write.key for row in await south.engine.journal.unresolved()], len(desk.sent)) == (["k"], calls)
    start_as(desk, NORTH)
    await asyncio.sleep(5)
    assert (await desk.journal.unresolved(), desk.orders()) == ([], [])


@virtual
async def test_an_approval_cannot_be_spent_under_another_login():
    desk = Desk(auth=NORTH, approve={"place_order"})
    waiting = await desk.order()
    desk.host.kill()
    await decide(desk.journal, await desk.journal.get(waiting["write_id"]), True, "ops", now)
    assert ((await desk.order(on=start_as(desk, SOUTH)))["reason"], desk.orders()) == ("awaiting_approval", [])
    placed = await desk.order(on=start_as(desk, NORTH))
    assert (placed["outcome"], placed["write_id"]) == ("applied", waiting["write_id"])


@virtual
async def test_forgetting_one_logins_write_leaves_the_same_key_to_the_other():
    desk = Desk(auth=NORTH)
    south = start_as(desk, SOUTH)
    desk.host.stop_sweeping()
    south.stop_sweeping()
    first = await desk.order(idempotency_key="k")
    await asyncio.sleep(RETENTION - 10)
    await desk.order(idempotency_key="k", on=south)
    await asyncio.sleep(20)
    await south.engine.runner.recovery.sweep()
    assert await desk.journal.get(first["write_id"]) is None
    assert (await desk.order(idempotency_key="k", on=south))["replayed"]


class SessionDesk(Desk):
    """Its login session ends before the commit, and the bridge logs in again."""

    def connect(self):
        backend = super().connect()
        call = backend.call

        async def call_in_session(operation, arguments, deadline):
            session = "first" if operation in (HEADER, LINE) else "second"
            if deadline.session not in (None, session):
                raise SessionEnded("The login session has ended.")
            return replace(await call(operation, arguments, deadline), session=session)

        backend.call = call_in_session
        return backend


@virtual
async def test_a_plan_that_cannot_verify_does_not_commit_in_another_session():
    desk = SessionDesk(toolset_of(place_order, replace(PLAN, state=None)))
    answer = await desk.order()
    assert (standing(answer), desk.orders()) == (("not_applied", "done"), [])
    assert (desk.count(FINALIZE), desk.count(DELETE)) == (0, 1)


@virtual
async def test_a_plan_that_can_verify_goes_on_in_another_session():
    assert verdict(await SessionDesk().order()) == ("applied", "read_back")


@virtual
async def test_a_commit_of_work_that_ended_with_its_session_is_not_applied():
    desk = SessionDesk()
    desk.script(FINALIZE, lambda: desk.system.run(DELETE, {"P1": 2}) and IGNORED)
    answer = await desk.order()
    await asyncio.sleep(60)
    assert (answer["outcome"], verdict(await desk.status(answer))) == ("unknown", ("not_applied", "read_back"))


@virtual
async def test_an_ok_from_another_session_is_not_believed_when_the_check_fails():
    desk = SessionDesk()
    desk.script(FINALIZE, IGNORED)
    desk.script(GET_ORDER, GARBLED)
    assert ((await desk.order())["outcome"], desk.orders()) == ("not_applied", [])
