"""The worker's main loop: answer requests, one line of JSON each way, until the bridge closes the pipe."""

from __future__ import annotations

import base64
import faulthandler
import importlib
import io
import json
import os
import pickle
import sys
import types
from contextlib import nullcontext
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from .results import Encoder, TooLarge
from .tripwire import ForbiddenEffect, Tripwire

_GRACE_SECONDS = 5.0
_MAX_MESSAGE_LENGTH = 2000
_ARGUMENT_ERRORS = (ValueError, TypeError, LookupError, ArithmeticError, FileNotFoundError)


def main() -> None:
    # The pipes move to descriptors of our own, so that neither a print nor an input() can touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def send(reply: dict[str, Any]) -> None:
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()

    runner, worker = _FunctionRunner(json.loads(requests.readline())), os.getpid()
    send({})
    for line in requests:
        request = json.loads(line)
        # The bridge kills a worker that hangs. This timer does so if the bridge itself has died.
        faulthandler.dump_traceback_later(request["timeout"] + _GRACE_SECONDS, exit=True, file=2)
        reply = runner.answer(request)
        if os.getpid() != worker:  # the function forked, and its child has returned here too
            break
        faulthandler.cancel_dump_traceback_later()
        send(reply)
    os._exit(0)  # the code may have left threads running


class _FunctionRunner:
    """Imports a function or calls it, and reports any exception as a reply."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._folder = Path.cwd()
        self._items = setup["items"]
        self._tripwire = Tripwire(self._folder)
        self._loop: Any = None
        sys.meta_path.append(_BuiltModuleFinder(list(sys.path)))
        sys.path[:0] = setup["roots"]
        sys.pycache_prefix = setup["bytecode"]
        del sys.argv[1:]

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            os.chdir(self._folder)
            return self._run(request) if "arguments" in request else self._load(request)
        except ForbiddenEffect as error:
            return _failure("stopped", error)
        except TooLarge as error:
            return _failure("size", error)
        except BaseException as error:
            return _failure("arguments" if isinstance(error, _ARGUMENT_ERRORS) else "call", error)

    def _load(self, request: dict[str, Any]) -> dict[str, Any]:
        _import_target(request["target"])
        if request["awaits"]:
            self._event_loop()  # on Windows it opens a socket, which the tripwire would stop
        return {}

    def _event_loop(self) -> Any:
        self._loop = self._loop or importlib.import_module("asyncio").new_event_loop()
        return self._loop

    def _run(self, request: dict[str, Any]) -> dict[str, Any]:
        encoder = Encoder(self._items)
        with self._tripwire.armed(request["texts"]) if request["harmless"] else nullcontext():
            result = encoder.encode(self._call(request))
        reply = {"result": result, "warnings": encoder.warnings}
        if encoder.met_unrepresentable and isinstance(result, dict) and list(result) == ["_type"]:
            reply["unrepresentable"] = True
        return reply

    def _call(self, request: dict[str, Any]) -> Any:
        positional, named = _ArgumentUnpickler(io.BytesIO(base64.b64decode(request["arguments"]))).load()
        if request["instance"]:
            owner, _, method = request["target"].rpartition(".")
            result = getattr(_import_target(owner)(), method)(*positional, **named)
        else:
            result = _import_target(request["target"])(*positional, **named)
        if isinstance(result, types.AsyncGeneratorType):
            result = _collect(result, self._items + 1)
        if isinstance(result, types.CoroutineType):
            return self._event_loop().run_until_complete(result)
        return result


class _ArgumentUnpickler(pickle.Unpickler):
    """Builds the arguments. Only requests are pickled: nothing that the repository's code sends is unpickled."""

    def persistent_load(self, pid: Any) -> Any:
        target, positional, named = pid
        found = _import_target(target)
        return found if positional is None else found(*positional, **named)


class _BuiltModuleFinder:
    """Finds modules that only a build makes, such as extensions, in the installed copy of a package."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package = name.split(".")[:-1]
        return PathFinder.find_spec(name, [str(Path(folder, *package)) for folder in self._folders])


async def _collect(generator: Any, limit: int) -> Any:
    items = []
    async for item in generator:
        items.append(item)
        if len(items) == limit:
            break
    return iter(items)


def _import_target(target: str) -> Any:
    module, _, name = target.partition(":")
    return reduce(getattr, name.split("."), importlib.import_module(module))


def _failure(stage: str, error: BaseException) -> dict[str, Any]:
    try:
        text = str(error)[:_MAX_MESSAGE_LENGTH].encode(errors="replace").decode()
    except Exception:
        text = ""
    return {"failed": stage, "class": type(error).__name__, "text": text}
