"""Where the time of a small read goes: the same call, entered one layer further out each time."""

import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import replace
from itertools import count

from bridge.backends.interface import Deadline, Reply
from bridge.backends.soap.wire.transport import HttpClient
from bridge.settings import LimitSettings
from bridge.settings.file import load_settings
from bridge.toolset.call_context import CallContext
from bridge.wiring import open_bridge
from experiments.benchmark import contract
from experiments.benchmark.bench import CALLS_IN_A_TURN, Bench, Row, medians
from experiments.benchmark.callers import WrongAnswer
from experiments.benchmark.subjects import BRIDGE, THE_BRIDGE, bridge_settings

Layer = Callable[[dict[str, int]], Awaitable[object]]


async def layers(bench: Bench) -> list[Row]:
    identities, deadline = count(), Deadline(20)

    async def turn(_: str, layer: Layer) -> list[float]:
        times = []
        for _call in range(CALLS_IN_A_TURN):
            identity, began = next(identities), time.perf_counter()
            answer = await layer({"Id": identity, "DelayMs": 0})
            times.append((time.perf_counter() - began) * 1000)
            if contract.order_number(identity) not in str(answer):
                raise WrongAnswer(str(answer))
        return times

    async def post(arguments: dict[str, int]) -> bytes:
        request = contract.envelope("".join(f"<{name}>{value}</{name}>" for name, value in arguments.items()))
        return (await http.call(bench.backend.endpoint, request, {}, deadline)).body

    async def unguarded(arguments: dict[str, int]) -> Reply:
        return await bridge.backend.call("GetOrder", bridge.backend.check("GetOrder", arguments), deadline)

    settings = load_settings(bridge_settings(replace(bench.setup(THE_BRIDGE), folder=bench.folder / "layers")))
    with closing(HttpClient(LimitSettings())) as http:
        alone = replace(bench, subjects=[THE_BRIDGE])
        async with http.serving(), open_bridge(settings) as bridge, alone.warm_callers() as callers:
            entries: dict[str, Layer] = {
                "HTTP and the backend alone": post,
                "with argument checks, zeep and decoding": unguarded,
                "with guard, store and audit": lambda given: bridge.toolbox.call("get_order", given, CallContext("")),
                "with MCP over stdio": lambda given: callers[BRIDGE].exchange("GetOrder", given),
            }
            times = await medians(bench.rounds(40), entries, turn)
    return [Row(f"Small read: {name}", {BRIDGE: figure}, "ms") for name, figure in times.items()]
