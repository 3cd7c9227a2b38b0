"""Each call of an order, crossed with each mishap, with a key and without."""

import asyncio
from dataclasses import dataclass
from itertools import product

from experiments.chaos.agent import Agent
from experiments.chaos.judge import Violation, violations
from experiments.chaos.subjects import Plain, fresh_backend
from harness.desk_bridge import Bridge
from harness.mcp_process import HUNG_UP, start
from harness.orders import FINALIZE, HEADER, LINE, Order
from harness.stand_in import Arrival, Ending, Fault, StandIn

Subject = Bridge | Plain

_TIMEOUT = 2.0
_AFTER_THE_TIMEOUT = 3.0
_AFTER_THE_LEASE = 13.0  # so that the call lands when recovery has already looked for it


@dataclass(frozen=True)
class Mishap:
    name: str
    fault: Fault
    seconds: float = 0.0
    kills: bool = False


MISHAPS = [
    Mishap("request lost", Fault.REQUEST_LOST),
    Mishap("reply lost", Fault.REPLY_LOST),
    Mishap("reply cut short", Fault.REPLY_CUT),
    Mishap("502 page after the commit", Fault.BAD_GATEWAY),
    Mishap("lands after the time-out", Fault.LATE, _AFTER_THE_TIMEOUT),
    Mishap("SIGKILL after it lands", Fault.HOLD, 60.0, kills=True),
    Mishap("SIGKILL before it lands", Fault.LATE, _AFTER_THE_LEASE, kills=True),
]
CALLS = {"header": (HEADER, 1), "line": (LINE, 2), "finalize": (FINALIZE, 1)}
"""The operation, and which of the order's calls of it is hit."""


@dataclass(frozen=True)
class Case:
    mishap: Mishap
    call: str
    keyed: bool

    def __str__(self) -> str:
        return f"{self.call}, {self.mishap.name}, {'with' if self.keyed else 'without'} a key"


CASES = [Case(*parts) for parts in product(MISHAPS, CALLS, (True, False))]


@dataclass(frozen=True)
class Verdict:
    violations: list[Violation]
    agent: Agent


async def run_matrix(kind: type[Subject]) -> dict[Case, Verdict]:
    async with fresh_backend() as first, fresh_backend() as second, asyncio.TaskGroup() as lanes:
        survived = lanes.create_task(_one_by_one(kind(*first), [case for case in CASES if not case.mishap.kills]))
        killed = lanes.create_task(_in_one_kill(kind(*second), [case for case in CASES if case.mishap.kills]))
    return survived.result() | killed.result()


async def _one_by_one(subject: Subject, cases: list[Case]) -> dict[Case, Verdict]:
    """A fault hits the next call of an operation, whoever makes it, so only late landings and clean-ups overlap."""
    agents = {}
    async with start(subject.command(timeout=_TIMEOUT, settle=_AFTER_THE_TIMEOUT + 1)) as server:
        for case in cases:
            agents[case] = _arm(subject.backend, case)
            await agents[case].persist(server)
            await _wait_for_faults(subject.backend, len(agents))
        return await _judge(subject, agents)


async def _in_one_kill(subject: Subject, cases: list[Case]) -> dict[Case, Verdict]:
    """Bring each order to its call, kill the server once, and have all the agents retry together on a new one."""
    agents, first_tries = {}, []
    command = subject.command(timeout=20, settle=_AFTER_THE_LEASE + 1)
    async with start(command) as server:
        for case in cases:
            agents[case] = _arm(subject.backend, case)
            first_tries.append(asyncio.create_task(agents[case].place(server)))
            await _wait_for_faults(subject.backend, len(agents))
        server.process.kill()
        if any(answer != {"error": HUNG_UP} for answer in await asyncio.gather(*first_tries)):
            raise RuntimeError("an order was answered before the kill: run this on a less busy machine")
    async with start(command) as server:
        await asyncio.gather(*(agent.persist(server) for agent in agents.values()))
        return await _judge(subject, agents)


def _arm(backend: StandIn, case: Case) -> Agent:
    operation, nth = CALLS[case.call]
    backend.arm(operation, case.mishap.fault, nth=nth, seconds=case.mishap.seconds)
    return Agent(Order.prepare(backend), str(case) if case.keyed else None)


async def _wait_for_faults(backend: StandIn, times: int) -> None:
    """Wait until this many faults have been injected. A run that missed its fault would prove nothing."""

    def was_injected(call: Arrival) -> bool:
        return call.ending == Ending.HELD if call.injected is Fault.HOLD else call.injected is not None

    await asyncio.to_thread(backend.wait_until, lambda calls: sum(map(was_injected, calls)) == times)


async def _judge(subject: Subject, agents: dict[Case, Agent]) -> dict[Case, Verdict]:
    subject.backend.release()
    await asyncio.to_thread(subject.backend.wait_until_idle)
    await subject.wait_until_settled()
    return {case: Verdict(violations(agent), agent) for case, agent in agents.items()}
