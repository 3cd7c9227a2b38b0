"""The starter toolset: a dictionary and one plain tool for each operation, for the user to curate."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bridge.contract.examples import Unsatisfiable
from bridge.contract.permissions import Access
from bridge.contract.wording import shortened
from bridge.errors import Json
from bridge.toolset.declaration import MAX_CURATED_TOOLS, RESERVED
from bridge.workbench.generation.names import UniqueNames
from bridge.workbench.generation.python_source import (
    Brackets,
    Node,
    RawSource,
    call,
    docstring,
    module,
    sentence,
    source,
)
from bridge.workbench.onboard.backend_kind import Analysis, Opened, Proposal, Results
from bridge.workbench.onboard.starter.tool_outline import OutlineField, ToolOutline, outline_tool

TOOLSET = "toolset"
"""The name of its folder."""

# The start of each generated file.
INIT = '''"""A starter toolset. To serve it in place of the generated tools, set `toolset` in legacy-bridge.toml."""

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


@dataclass(frozen=True, slots=True)
class StarterTool:
    name: str
    outline: ToolOutline
    proposal: Proposal
    access: Access | None

    @property
    def writes(self) -> bool:
        return (self.access or self.proposal.access) != "read"

    @property
    def example(self) -> dict[str, Json]:
        return {each.entry.name: each.example for each in self.outline.takes if each.example is not None}

    @property
    def hints(self) -> list[str]:
        entries = [*(parameter.entry for parameter in self.outline.takes), *self.outline.gives]
        return [hint for entry in entries for hint in entry.hints]


def starter_tools(analysis: Analysis, opened: Opened, results: Results) -> list[StarterTool]:
    """As many tools as clients allow: the opened operations first, then the proposed reads."""
    contract, proposals = analysis.contract, analysis.proposals
    names = UniqueNames(*RESERVED, "dictionary", "semantics", "toolset", "bool", "float", "int", "list")

    def tools() -> Iterator[StarterTool]:
        for name in sorted(proposals, key=lambda name: (name not in opened, proposals[name].access != "read")):
            with suppress(Unsatisfiable):
                reads = opened.get(name, proposals[name].access) == "read"
                outline = outline_tool(contract, contract.operations[name], results.get(name), paged=reads)
                yield StarterTool(names.new(name, "op"), outline, proposals[name], opened.get(name))

    return list(islice(tools(), MAX_CURATED_TOOLS))


def starter_files(name: str, title: str, tools: Sequence[StarterTool]) -> Mapping[str, str]:
    procedures = Brackets("[", [(None, RawSource(tool.name.upper())) for tool in tools], "]")
    dictionary = call("Dictionary", f"Data dictionary of {shortened(title, 100)}", procedures=procedures)
    entries = [source(_procedure(tool), f"{tool.name.upper()} = ") for tool in tools]
    entries.append(source(dictionary, "DICTIONARY = "))
    used_names = {"Dictionary": True, "Procedure": bool(tools)}
    used_names["Field"] = any(tool.outline.takes or tool.outline.gives for tool in tools)
    used_names["Pages"] = any(tool.outline.rows for tool in tools)
    toolset = source(call("Toolset", name, RawSource("semantics.DICTIONARY")), "toolset = ")
    return {
        "__init__.py": INIT,
        "semantics.py": module(_SEMANTICS, _import(used_names), "\n\n".join(entries)),
        "tools.py": module(_TOOLS, _tool_imports(tools), "\n\n\n".join([toolset, *map(_function, tools)])),
    }


def _import(used: Mapping[str, bool]) -> str:
    return f"from bridge import {', '.join(sorted(name for name in used if used[name]))}"


def _tool_imports(tools: Sequence[StarterTool]) -> str:
    writes = any(tool.writes for tool in tools)
    used = {"Change": writes, "OpenChange": writes, "Record": bool(tools), "Toolset": True}
    used["Legacy"] = not all(tool.writes for tool in tools)
    imports = _import(used)
    if writes and not any(tool.access == "write" for tool in tools):
        imports += "  # noqa: F401"  # Change is used only by decorators that are commented out
    if any("Literal[" in each.annotation for tool in tools for each in tool.outline.takes):
        imports = f"from typing import Literal\n\n{imports}"
    return f"{imports}\n\nfrom . import semantics"


def _procedure(tool: StarterTool) -> Node:
    outline = tool.outline
    parts: dict[str, Node] = {"writes": RawSource(str(tool.writes))}
    for keyword, entries in (("takes", [each.entry for each in outline.takes]), ("gives", outline.gives)):
        if entries:
            parts[keyword] = Brackets("{", [(entry.place, _field(entry)) for entry in entries], "}")
    if outline.rows:
        parts["pages"] = call("Pages", outline.rows)
    meaning = sentence(shortened(outline.operation.documentation, 400) or "Not documented")
    if not tool.access:
        meaning += f" UNCONFIRMED: proposed as {tool.proposal.access}; {'; '.join(tool.proposal.evidence)}."
    return call("Procedure", outline.operation.name, meaning, **parts)


def _field(entry: OutlineField) -> Node:
    guesses = "".join(f" UNCONFIRMED: {hint}." for hint in entry.hints)
    return call("Field", entry.name, sentence(entry.meaning) + guesses)


def _function(tool: StarterTool) -> str:
    outline, procedure = tool.outline, f"semantics.{tool.name.upper()}"
    decorator = f"@toolset.write(Change({procedure}))" if tool.writes else "@toolset.read"
    parameters = ["change: OpenChange" if tool.writes else "desk: Legacy"]
    for each in outline.takes:
        optional = " | None = None" if each.example is None else ""
        parameters.append(f"{each.entry.name}: {each.annotation}{optional}")
    signature = call(tool.name, *map(RawSource, parameters))
    named = [(RawSource(f"{each.entry.name}="), RawSource(each.entry.name)) for each in outline.takes]
    if tool.writes:
        backend_call, return_line = Brackets("await change.send(", named), "return given or {}"
    else:
        method = "rows" if outline.rows else "call"
        backend_call = Brackets(f"await desk.{method}(", [(None, RawSource(procedure)), *named])
        return_line = 'return {"rows": given}' if outline.rows else ""
    summary = sentence(shortened(outline.operation.documentation, 400)) if outline.operation.documentation else ""
    lines = [
        decorator if tool.access else f"# {decorator}",
        source(signature, "async def ", end=" -> Record:"),
        docstring(f"{summary} Calls {shortened(outline.operation.name, 200)}.".strip()),
        source(backend_call, "given = " if return_line else "return ", "    "),
    ]
    if return_line:
        lines.append(f"    {return_line}")
    return "\n".join(lines)
