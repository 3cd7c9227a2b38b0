"""Load the zeep plugins that the settings name, and describe what one of them raises."""

import importlib.util
import sys
import sysconfig
import traceback
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType

from bridge.contract.wording import clipped
from bridge.errors import did_you_mean
from bridge.settings import Settings
from bridge.settings.wire import plugin_file


class _NoPlugin(Exception):
    """The message says why, and what to do."""


def load_plugins(settings: Settings) -> list[object]:
    """Runs the user's code. Raises `UsageError`."""
    run_file = cache(_run_file)  # plugins of one file share its state
    plugins = []
    for entry in settings.wire.plugins:
        source, _, name = entry.rpartition(":")
        try:
            with redirect_stdout(sys.stderr):  # stdout may be the MCP connection
                module = run_file(source) if plugin_file(entry) else importlib.import_module(source)
                plugins.append(_plugin(vars(module), name))
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, _NoPlugin) else describe_error(error)
            raise settings.mistake(("wire", "plugins"), f"{entry} cannot be loaded: {cause}") from error
    return plugins


def describe_error(error: BaseException) -> str:
    """The error on one line, with the innermost place that is in neither a library nor the bridge."""
    not_the_users = (str(Path(__file__).parents[3]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(not_the_users)]
    where = f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
    return clipped(" ".join(f"{type(error).__name__}{where}: {error}".split()), 500)


def _run_file(source: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"legacy_bridge_plugin_{Path(source).stem}", source)
    if not (spec and spec.loader and Path(source).is_file()):
        raise _NoPlugin("there is no such .py file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _plugin(names: dict[str, object], name: str) -> object:
    """The object of this name or, if it is a class, a new instance of it."""
    if name not in names:
        raise _NoPlugin(f"it defines no {name}{did_you_mean(name, names)}")
    found = names[name]
    plugin = found() if isinstance(found, type) else found
    if not all(callable(getattr(plugin, method, None)) for method in ("egress", "ingress")):
        raise _NoPlugin(f"{name} lacks egress or ingress; derive it from zeep.Plugin")
    return plugin
