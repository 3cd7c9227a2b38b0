"""The whole bridge in the test's own process, on real sockets and real files."""

import asyncio
from contextlib import contextmanager

from bridge.settings import Settings
from bridge.toolset.call_context import CallContext
from bridge.wiring import open_bridge


def settings_for(order_system, folder, **sections):
    base = {
        "backend": {"wsdl": order_system.wsdl},
        "tools": {"toolset": "tools"},
        "limits": {"rate": "off"},
        "state": {"location": str(folder)},
    }
    return Settings.model_validate(base | {name: base.get(name, {}) | values for name, values in sections.items()})


@contextmanager
def calling(settings):
    """A function that calls a tool, and gives the answer's data."""
    with asyncio.Runner() as runner:
        opening = open_bridge(settings)
        bridge = runner.run(opening.__aenter__())
        try:
            yield lambda tool, **arguments: runner.run(bridge.toolbox.call(tool, arguments, CallContext("agent"))).data
        finally:
            runner.run(opening.__aexit__(None, None, None))
