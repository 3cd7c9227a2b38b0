"""The backend that calls a Python repository's functions in worker processes."""

import asyncio
import base64
import io
import json
import pickle
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Literal

from bridge.backends.interface import Deadline, Fault, Observer, Reply, ReplyTooLarge, SentTooLate
from bridge.backends.python.calls.binder import Binder, BoundCall, DeferredObject, strings_in
from bridge.backends.python.calls.worker_pool import Worker, WorkerDied, WorkerOutOfMemory, WorkerPool, WorkerTimeout
from bridge.backends.python.contract_builder import contract_of
from bridge.backends.python.repository import Function, Repository
from bridge.errors import InvalidArguments, Json, ToolError

_THREADS = 64
_IMPORT_SECONDS = 40.0
_RESTART_NOTE = "Other calls are not affected, but whatever the code kept in memory is lost."


class PythonBackend:
    """Implements the backend interface: each public function is an operation."""

    def __init__(self, repository: Repository, endpoint: str, binder: Binder, workers: WorkerPool) -> None:
        self.contract = contract_of(repository)
        self.endpoint = endpoint
        self.warnings = ()
        self.observer: Observer | None = None
        self._functions = {function.name: function for function in repository.functions}
        self._binder = binder
        self._workers = workers
        self._hung_at_import: set[str] = set()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="python")

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        return self._binder.bind(self._functions[operation].parameters, arguments).normal

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        """Call a function.

        A hang or a crash is a `ToolError`, which the breaker does not count, as other functions may work.
        """
        function = self._functions[operation]
        try:
            return await asyncio.wrap_future(self._threads.submit(self._call, function, arguments, deadline))
        except WorkerTimeout:
            meaning = f"{operation} did not return in {deadline.timeout:g} s, and was stopped. {_RESTART_NOTE}"
            raise ToolError(
                "backend_timeout", meaning, "Ask for less, or have --timeout raised.", "after_fix"
            ) from None
        except WorkerOutOfMemory as error:
            meaning = f"{operation} was stopped: {error}. {_RESTART_NOTE}"
            remediation = "Ask for less, or have `memory` under [python] raised."
            raise ToolError("backend_fault", meaning, remediation, "after_fix") from None
        except WorkerDied as error:
            meaning = f"{operation} crashed its process: {error}. {_RESTART_NOTE}"
            raise ToolError("backend_fault", meaning, "Try other arguments, or tell the user.", "after_fix") from None

    def addresses(self) -> list[str]:
        return [self.endpoint]

    def serving(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()

    def _call(self, function: Function, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        is_write = deadline.send_by is not None
        harmless = function.harmless and not is_write
        with self._workers.borrow(harmless, deadline.timeout) as worker:
            if function.name not in worker.loaded:
                self._load(worker, function, deadline.timeout, is_write)
            try:
                call = self._binder.bind(function.parameters, arguments)
            except InvalidArguments as error:  # a path has become a link while the call waited
                raise _before_running("InvalidArguments", error.meaning) from None
            if is_write and call.steps:  # they could fail after the effect, or leave a generator unfinished
                raise _before_running("InvalidArguments", f"{function.then_key}: is only for reads; leave it out")
            _require_clearance(deadline)
            self._notify_observer(
                "request", {"function": f"{function.module}.{function.attribute}", "arguments": call.normal}
            )
            reply = worker.exchange(_request(function, call, harmless, is_write), deadline.timeout)
        self._notify_observer("reply", reply)
        if "failed" in reply:
            raise _failure(function, reply, is_write)
        if not is_write and reply.get("unrepresentable"):
            meaning = (
                f"{function.name} returned, but the bridge cannot pass on its result. {' '.join(reply['warnings'])}"
            )
            raise ToolError(
                "unconvertible_result", meaning, "Ask for a part of it if you can, or use another function."
            )
        return Reply(reply["result"], reply["warnings"])

    def _load(self, worker: Worker, function: Function, timeout: float, is_write: bool) -> None:
        """Import the function, with a longer time-out than a call's, since large packages are slow to import.

        A module whose import has hung before gets only the call's time-out.
        """
        seconds = timeout if function.module in self._hung_at_import else max(timeout, _IMPORT_SECONDS)
        try:
            reply = worker.exchange({"target": _target(function), "awaits": function.awaits}, seconds)
        except WorkerTimeout:
            self._hung_at_import.add(function.module)
            reply = {"class": "TimeoutError", "text": f"it took more than {seconds:g} s"}
        except WorkerDied as error:
            reply = {
                "class": "MemoryError" if isinstance(error, WorkerOutOfMemory) else "SystemExit",
                "text": str(error),
            }
        if reply:
            text = f"{function.module} cannot be imported: {_error_text(reply)}"
            raise _before_running(reply["class"], text) if is_write else Fault(reply["class"], text, blame="server")
        worker.loaded.add(function.name)

    def _notify_observer(self, direction: Literal["request", "reply"], message: Json) -> None:
        if self.observer:
            self.observer(direction, json.dumps(message).encode())


class _ArgumentPickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> object:
        return (obj.target, obj.positional, obj.named) if isinstance(obj, DeferredObject) else None


def _require_clearance(deadline: Deadline) -> None:
    """Raise `NotSent` if the call, having waited for its worker, may no longer be made."""
    try:
        if deadline.final_check:
            deadline.final_check().result(deadline.timeout)
    except TimeoutError:
        raise SentTooLate("The function was not called, because the bridge's store did not answer in time.") from None
    if deadline.send_by is not None and time.time() > deadline.send_by:
        raise SentTooLate("The Python code was busy with other calls for too long.")


def _target(function: Function) -> str:
    return f"{function.module}:{function.attribute}"


def _request(function: Function, call: BoundCall, harmless: bool, is_write: bool) -> Json:
    pickled = io.BytesIO()
    arguments = call.constructor if function.needs_instance else None, (call.positional, call.named), call.steps
    _ArgumentPickler(pickled, protocol=4).dump(arguments)
    return {
        "target": _target(function),
        "arguments": base64.b64encode(pickled.getvalue()).decode(),
        "harmless": harmless,
        "write": is_write,
        "then": "" if is_write else function.then_key,
        "texts": list(strings_in(arguments)),
    }


def _before_running(code: str, text: str) -> Fault:
    """The function never began, so a write is known not to have happened."""
    fault = Fault(code, text, blame="client")
    fault.is_certain = True
    return fault


def _failure(function: Function, reply: dict[str, Json], is_write: bool) -> Exception:
    if reply["failed"] == "size":
        return ReplyTooLarge("The result holds too many values.")
    if reply["failed"] == "step":
        return InvalidArguments([f"{function.then_key}: {reply['text']}"])
    if reply["failed"] == "stopped":
        meaning = f"{function.name} was stopped: it tried to {reply['text']}, though its source gave no sign of that."
        return ToolError("not_allowed", meaning, "Tell the user, who can open it with --write if that is meant.")
    # "arguments" only names the kind of exception, such as ValueError, and a write may raise one after its effect.
    is_refusal = reply["failed"] == "arguments" and not is_write
    return Fault(reply["class"], _error_text(reply), blame="client" if is_refusal else "server")


def _error_text(reply: dict[str, Json]) -> str:
    return ": ".join(filter(None, (reply["class"], reply["text"])))
