"""The starter toolset: a dictionary and one plain tool for each operation, for the user to curate."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bridge.contract.examples import Unsatisfiable
from bridge.contract.json_schema import shortened
from bridge.contract.permissions import Access
from bridge.errors import Json
from bridge.toolset.declaration import RESERVED
from bridge.workbench.onboard.backend_kind import Analysis, Opened, Proposal, Results
from bridge.workbench.onboard.starter.python_source import Brackets, Node, RawSource, call, docstring, source
from bridge.workbench.onboard.starter.tool_outline import Names, OutlineField, Sketch, sketch

MOST_TOOLS = 40 - len(RESERVED)

_INIT = '''"""A starter toolset. To serve it in place of the generated tools, set `toolset` in legacy-bridge.toml."""

from .tools import toolset

__all__ = ["toolset"]
'''
_SEMANTICS = '''"""What the service's operations and fields mean: only what the contract says, until you add to it.

UNCONFIRMED marks a guess, and no guess is acted on: each value passes as it is until you give its Field a kind, as in
Field("total", "The sum of the lines.", Money()). Where a list comes in pages, declare that with Pages.
"""'''
_TOOLS = '''"""One plain tool for each procedure. Rename them, join them, and tell agents more in each docstring.

A tool is live only with its decorator, and the decorator is commented out for each operation that you have not opened.
"""'''
_FOREIGN_LETTERS = "# ruff: noqa: RUF001, RUF002, RUF100 (the contract's text is not all ASCII)"


@dataclass(frozen=True, slots=True)
class StarterTool:
    name: str
    sketch: Sketch
    proposal: Proposal
    access: Access | None

    @property
    def writes(self) -> bool:
        return (self.access or self.proposal.access) != "read"

    @property
    def example(self) -> dict[str, Json]:
        return {each.entry.name: each.example for each in self.sketch.takes if each.example is not None}

    @property
    def suspicions(self) -> list[str]:
        entries = [*(parameter.entry for parameter in self.sketch.takes), *self.sketch.gives]
        return [clause for entry in entries for clause in entry.suspicions]


def starter_tools(analysis: Analysis, opened: Opened, results: Results) -> list[StarterTool]:
    """As many as clients have room for: the opened operations first, then the proposed reads."""
    contract, proposals = analysis.contract, analysis.proposals
    names = Names(*RESERVED, "dictionary", "semantics", "toolset", "bool", "float", "int", "list")

    def tools() -> Iterator[StarterTool]:
        for name in sorted(proposals, key=lambda name: (name not in opened, proposals[name].access != "read")):
            with suppress(Unsatisfiable):
                reads = opened.get(name, proposals[name].access) == "read"
                sketched = sketch(contract, contract.operations[name], results.get(name), paged=reads)
                yield StarterTool(names.new(name, "op"), sketched, proposals[name], opened.get(name))

    return list(islice(tools(), MOST_TOOLS))


def starter_files(name: str, title: str, tools: Sequence[StarterTool]) -> Mapping[str, str]:
    procedures = Brackets("[", [(None, RawSource(tool.name.upper())) for tool in tools], "]")
    dictionary = call("Dictionary", f"Data dictionary of {shortened(title, 100)}", procedures=procedures)
    entries = [source(_procedure(tool), f"{tool.name.upper()} = ") for tool in tools]
    entries.append(source(dictionary, "DICTIONARY = "))
    shapes = {"Dictionary": True, "Procedure": bool(tools)}
    shapes["Field"] = any(tool.sketch.takes or tool.sketch.gives for tool in tools)
    shapes["Pages"] = any(tool.sketch.rows for tool in tools)
    toolset = source(call("Toolset", name, RawSource("semantics.DICTIONARY")), "toolset = ")
    return {
        "__init__.py": _INIT,
        "semantics.py": _module(_SEMANTICS, _import(shapes), "\n\n".join(entries)),
        "tools.py": _module(_TOOLS, _tool_imports(tools), "\n\n\n".join([toolset, *map(_function, tools)])),
    }


def _module(about: str, imports: str, body: str) -> str:
    return "\n\n".join([about, *[_FOREIGN_LETTERS] * (not body.isascii()), imports, body]) + "\n"


def _import(used: Mapping[str, bool]) -> str:
    return f"from bridge import {', '.join(sorted(name for name in used if used[name]))}"


def _tool_imports(tools: Sequence[StarterTool]) -> str:
    writes = any(tool.writes for tool in tools)
    used = {"Change": writes, "OpenChange": writes, "Record": bool(tools), "Toolset": True}
    used["Legacy"] = not all(tool.writes for tool in tools)
    waiting = "  # noqa: F401" * (writes and not any(tool.access == "write" for tool in tools))
    literal = any("Literal[" in each.annotation for tool in tools for each in tool.sketch.takes)
    return "from typing import Literal\n\n" * literal + f"{_import(used)}{waiting}\n\nfrom . import semantics"


def _procedure(tool: StarterTool) -> Node:
    sketched = tool.sketch
    parts: dict[str, Node] = {"writes": RawSource(str(tool.writes))}
    for keyword, entries in (("takes", [each.entry for each in sketched.takes]), ("gives", sketched.gives)):
        if entries:
            parts[keyword] = Brackets("{", [(entry.place, _field(entry)) for entry in entries], "}")
    if sketched.rows:
        parts["pages"] = call("Pages", sketched.rows)
    meaning = _sentence(shortened(sketched.operation.documentation, 400) or "Not documented")
    if not tool.access:
        meaning += f" UNCONFIRMED: proposed as {tool.proposal.access}; {'; '.join(tool.proposal.evidence)}."
    return call("Procedure", sketched.operation.name, meaning, **parts)


def _field(entry: OutlineField) -> Node:
    guesses = "".join(f" UNCONFIRMED: {clause}." for clause in entry.suspicions)
    return call("Field", entry.name, _sentence(entry.meaning) + guesses)


def _function(tool: StarterTool) -> str:
    sketched, procedure = tool.sketch, f"semantics.{tool.name.upper()}"
    decorator = f"@toolset.write(Change({procedure}))" if tool.writes else "@toolset.read"
    parameters = ["change: OpenChange" if tool.writes else "desk: Legacy"] + [
        f"{each.entry.name}: {each.annotation}{' | None = None' * (each.example is None)}" for each in sketched.takes
    ]
    heading = call(tool.name, *map(RawSource, parameters))
    named = [(RawSource(f"{each.entry.name}="), RawSource(each.entry.name)) for each in sketched.takes]
    if tool.writes:
        step, ending = Brackets("await change.send(", named), "return given or {}"
    else:
        method = "rows" if sketched.rows else "call"
        step = Brackets(f"await desk.{method}(", [(None, RawSource(procedure)), *named])
        ending = 'return {"rows": given}' if sketched.rows else ""
    about = _sentence(shortened(sketched.operation.documentation, 400)) if sketched.operation.documentation else ""
    lines = [
        decorator if tool.access else f"# {decorator}",
        source(heading, "async def ", end=" -> Record:"),
        docstring(f"{about} Calls {shortened(sketched.operation.name, 200)}.".strip()),
        source(step, "given = " if ending else "return ", "    "),
    ]
    return "\n".join(lines + [f"    {ending}"] * bool(ending))


def _sentence(text: str) -> str:
    return text if re.search(r"[.!?]$", text) else f"{text}."
