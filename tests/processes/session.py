"""A bridge process and its MCP client, for tests that read from top to bottom and can share a process."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

from anyio.from_thread import BlockingPortal
from click.testing import CliRunner

from bridge.cli import main
from harness.mcp_process import Server, start
from harness.stand_in import Ending, Fault


@dataclass(frozen=True)
class Session:
    portal: BlockingPortal
    server: Server

    @classmethod
    @contextmanager
    def of(cls, portal, command, mode="legacy"):
        with portal.wrap_async_context_manager(start(command, mode)) as server:
            yield cls(portal, server)

    def begin(self, tool, arguments, progress=None):
        """A future; cancelling it cancels the request."""
        return self.portal.start_task_soon(self.server.call, tool, arguments, progress)

    def call(self, tool, arguments, progress=None):
        return self.begin(tool, arguments, progress).result()

    def begin_held(self, order, key, operation, progress=None):
        """Begin an order, and return once the backend has run `operation` and is keeping the reply back."""
        backend = order.backend
        held = _held(backend.arrivals())
        backend.arm(operation, Fault.HOLD, seconds=120)
        answer = self.begin("place_order", order.arguments(key), progress)
        backend.wait_until(lambda calls: _held(calls) > held)
        return answer

    def signal(self, number):
        self.portal.call(self.server.process.send_signal, number)

    def close_input(self):
        self.portal.call(self.server.process.stdin.close)

    def exit_code(self):
        return self.portal.call(self.server.process.wait)


def command(*words):
    """`legacy-bridge`, run in the test's own process to save a start-up."""
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def writes(*words):
    return command("writes", *words)


def writes_json(*words):
    return json.loads(writes(*words, "--json").stdout)


def assert_placed_once(order):
    [header] = order.headers()
    assert (header.is_draft, header.lines) == (False, order.lines)
    assert sum(order.stock_taken().values()) == sum(quantity for _, quantity in order.lines)
    return header


def _held(calls):
    return sum(call.ending == Ending.HELD for call in calls)
