"""The order desk's tools and prompts, from its toolset."""

import inspect
import re
from collections.abc import Callable

from bridge.toolset.declaration import declared_prompts, declared_tools
from docs.generators.markdown import code_list, table
from tools import toolset


def order_desk() -> str:
    # A tool's first parameter is its handle on the backend, and no argument of the agent's.
    rows = [
        [
            f"`{name}`",
            "write" if tool.plan else "read",
            code_list(_parameters(tool.function)[1:]),
            _summary(tool.function),
        ]
        for name, tool in declared_tools(toolset).items()
    ]
    rows += [
        [f"`{name}`", "prompt", code_list(_parameters(prompt)), _summary(prompt)]
        for name, prompt in declared_prompts(toolset).items()
    ]
    return table(
        ["Name", "Kind", "Arguments", "What it does"],
        sorted(rows, key=lambda row: (row[1] == "prompt", row[1], row[0])),
    )


def _parameters(function: Callable[..., object]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _summary(function: Callable[..., object]) -> str:
    return re.split(r"(?<=\.)\s", inspect.getdoc(function) or "")[0]
