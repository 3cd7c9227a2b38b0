"""The starter toolset made from findings. It holds no business data, since it is copied into images."""

import ast
import dataclasses
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.contract.model import Contract
from bridge.contract.permissions import Access
from bridge.contract.wording import listed, shortened
from bridge.dictionary.codec import decode
from bridge.dictionary.markdown import fields_within, probes
from bridge.errors import Json
from bridge.json_values import to_json_value
from bridge.toolset.declaration import MAX_CURATED_TOOLS, RESERVED
from bridge.workbench.explore.findings import Discoveries, SequenceFinding, SideEffectFinding
from bridge.workbench.explore.guesses import Guesses
from bridge.workbench.explore.output.semantics import DescribedOperation, Semantics, describe
from bridge.workbench.explore.output.source import SourceWriter, bridge_import
from bridge.workbench.generation.names import UniqueNames
from bridge.workbench.generation.python_source import Brackets, RawSource, call, docstring, module, source
from bridge.workbench.onboard.explored.draft_plan import PlanWriter, ProposedPlan
from bridge.workbench.onboard.explored.parameters import Parameter, Types, parameter_names
from bridge.workbench.onboard.starter.generator import INIT

FOLDER = "explore"
"""Beside the toolset. It has all that holds business data."""
PROBES_FILE = "probes.json"

_SEMANTICS = '''"""What the service's operations and fields mean, as exploring found it.

Give the fields their real names and the codes their words: your edits are kept. The probes hold business data, so they
are read from a file outside this package, where there is one. `legacy-bridge check` runs them.
"""'''
_READ_PROBES = f'''_FILE = Path(__file__).parents[1] / "{FOLDER}" / "{PROBES_FILE}"
PROBES = {{
    each["name"]: Probe(each["name"], each["shows"], [Exchange(**call) for call in each["exchanges"]])
    for each in (json.loads(_FILE.read_bytes())["probes"] if _FILE.exists() else ())
}}'''
_TOOLS = '''"""A tool for each procedure, and one for each sequence of writes. Rename them, and improve each docstring.

A tool is live only with its decorator. That is commented out for the single calls of a sequence whose own tool is live,
and for the tools that clients have no room for.
"""'''
_SHARED = {
    "Limit": """Limit = Annotated[int, pydantic.Field(ge=1, le=500, description="About how many rows to give.")]
Cursor = Annotated[str, pydantic.Field(description="The last `next_cursor`, with the same other arguments.")]""",
    "about": '''def about(field: Field) -> object:
    """Describes a parameter as the dictionary describes its field."""
    return pydantic.Field(description=field.meaning[:200])''',
    "listing": """def listing(rows: list[Record], cursor: str | None) -> Record:
    return {"rows": rows, "next_cursor": cursor} if cursor else {"rows": rows}""",
}
_STANDARD_IMPORTS = {"dataclasses": ["dataclass"], "decimal": ["Decimal"], "typing": ["Annotated", "Any", "Literal"]}
_FROM_BRIDGE = ("Change", "Draft", "DraftState", "Field", "Legacy", "OpenChange", "OpenDraft", "Record", "ToolError")


@dataclass(frozen=True, slots=True)
class ExploredToolset:
    files: Mapping[str, str]
    probes: str
    """The text of `PROBES_FILE`."""
    plans: Sequence[ProposedPlan]
    examples: Mapping[str, dict[str, Json]]
    """For each live read that exploring saw work, the arguments of its tool. They are business data."""
    without_room: int
    """How many opened operations have no live tool, since clients take no more."""


def explored_toolset(
    name: str,
    contract: Contract,
    access: Mapping[str, Access],
    discoveries: Discoveries,
    guesses: Guesses | None,
    unjudged: Collection[str],
) -> ExploredToolset:
    """The `unjudged` operations may report failure in a normal reply, and the settings have no rule for that."""
    sequences = [each for each in discoveries.findings if isinstance(each, SequenceFinding)]
    if guesses:  # a model's sentences may quote business data
        guesses = replace(guesses, names={place: replace(each, meaning="") for place, each in guesses.names.items()})
    semantics = describe(contract, access, discoveries, guesses)
    writer = SourceWriter(semantics, probes_from="PROBES")
    types = Types(writer)
    names = UniqueNames(*RESERVED, *(each.name for each in semantics.operations.values()))
    plan_writer = PlanWriter(semantics, discoveries, access, writer, types)
    proposed = (plan_writer.propose(each, _plan_name(semantics, each, names), unjudged) for each in sequences)
    plans = list(filter(None, proposed))
    live_plans = [plan for plan in plans if not plan.obstacle]
    singles = [each for each in access if not any(each in plan.writes for plan in live_plans)]
    live = sorted(singles, key=lambda each: access[each] != "read")[: max(0, MAX_CURATED_TOOLS - len(live_plans))]
    functions, examples = [], {}
    for operation in access:
        described = semantics.operations[operation]
        parameters = types.of_operation(described, parameter_names(), _paging_arguments(described))
        summary = " ".join(_summary(described, semantics, discoveries, operation in unjudged))
        functions.append(_function(described, parameters, summary, operation in live))
        if operation in live and access[operation] == "read" and operation in discoveries.examples:
            examples[described.name] = _tool_arguments(described, parameters, discoveries.examples[operation].arguments)
    toolset = source(call("Toolset", name, RawSource("semantics.DICTIONARY")), "toolset = ")
    files = {
        "__init__.py": INIT,
        "semantics.py": _semantics_module(writer),
        "tools.py": _tools_module(toolset, [*types.definitions, *functions, *(plan.source for plan in plans)]),
    }
    saved = {"version": 1, "probes": [dataclasses.asdict(each) for each in probes(semantics.dictionary)]}
    return ExploredToolset(files, json.dumps(saved, indent=1) + "\n", plans, examples, len(singles) - len(live))


def _plan_name(semantics: Semantics, sequence: SequenceFinding, names: UniqueNames) -> str:
    return names.new(f"{semantics.operations[sequence.open.operation].name[:28]}_and_commit", "op")


def _semantics_module(writer: SourceWriter) -> str:
    imports = f"import json\nfrom pathlib import Path\n\n{bridge_import({*writer.classes, 'Exchange', 'Probe'})}"
    return module(_SEMANTICS, imports, f"{_READ_PROBES}\n\n{writer.body}")


def _tools_module(toolset: str, blocks: Sequence[str]) -> str:
    used = _names_in(blocks)
    body = [toolset, *(text for name, text in _SHARED.items() if name in used), *blocks]
    used = _names_in(body)
    standard = ["import datetime"] if "datetime" in used else []
    for package, offered in _STANDARD_IMPORTS.items():
        if wanted := [each for each in offered if each in used]:
            standard.append(f"from {package} import {', '.join(wanted)}")
    own = bridge_import({"Toolset", *used.intersection(_FROM_BRIDGE)} | ({"Change"} if "OpenChange" in used else set()))
    if "OpenChange" in used and "Change" not in used:  # it is only in decorators that are commented out
        first, newline, rest = own.partition("\n")
        own = f"{first}  # noqa: F401{newline}{rest}"
    imports = ["\n".join(standard), "import pydantic" if "pydantic" in used else "", own, "from . import semantics"]
    return module(_TOOLS, "\n\n".join(filter(None, imports)), "\n\n\n".join(body))


def _names_in(blocks: Sequence[str]) -> set[str]:
    return {node.id for block in blocks for node in ast.walk(ast.parse(block)) if isinstance(node, ast.Name)}


def _paging_arguments(operation: DescribedOperation) -> list[str]:
    pages = operation.procedure.pages
    ways = (pages.after, pages.offset, pages.number, pages.token) if pages else ()
    return [*(way[0] for way in ways if way), *filter(None, [pages.size_argument if pages else None])]


def _function(operation: DescribedOperation, parameters: Sequence[Parameter], summary: str, is_live: bool) -> str:
    procedure, constant = operation.procedure, f"semantics.{operation.name.upper()}"
    declarations, named = [each.declaration for each in parameters], [each.argument for each in parameters]

    def backend_call(method: str, prefix: str, *first: str) -> str:
        arguments = [*((None, RawSource(each)) for each in first), *named]
        return source(Brackets(f"await {method}(", arguments), prefix, "    ")

    if procedure.writes:
        body = [backend_call("change.send", "given = "), "    return given or {}"]
    elif _paging_arguments(operation):
        declarations += ["limit: Limit = 50", 'cursor: Cursor = ""']
        body = [backend_call("desk.rows_from", "given = ", constant, "cursor", "limit"), "    return listing(*given)"]
    elif procedure.pages:
        body = [backend_call("desk.rows", "given = ", constant), '    return {"rows": given}']
    else:
        body = [backend_call("desk.call", "return ", constant)]
    decorator = f"@toolset.write(Change({constant}))" if procedure.writes else "@toolset.read"
    first = "change: OpenChange" if procedure.writes else "desk: Legacy"
    signature = source(call(operation.name, *map(RawSource, [first, *declarations])), "async def ", end=" -> Record:")
    text = f"{shortened(summary, 560)} Calls {shortened(procedure.operation, 100)}."
    return "\n".join([decorator if is_live else f"# {decorator}", signature, docstring(text), *body])


def _summary(
    operation: DescribedOperation, semantics: Semantics, discoveries: Discoveries, is_unjudged: bool
) -> Iterator[str]:
    procedure = operation.procedure
    if is_unjudged:
        yield "It may report a failure inside a normal reply, so an answer with no data may be one."
    yield procedure.meaning
    changed = (
        semantics.fields.shared(place)
        for each in discoveries.findings
        if isinstance(each, SideEffectFinding) and each.places[0].operation == procedure.operation
        for place in each.places[1:]
    )
    if names := list(dict.fromkeys(field.name for field in changed if field)):
        yield f"It also changes {listed(names, 5)}."
    if given := list(dict.fromkeys(field.name for _, field in fields_within(procedure.gives))):
        yield f"{'Each row' if procedure.pages else 'The result'} has {listed(given, 12)}."


def _tool_arguments(
    operation: DescribedOperation, parameters: Sequence[Parameter], sent: Mapping[str, Json]
) -> dict[str, Json]:
    values = decode(operation.procedure.takes, sent, [])
    given = {each.name: to_json_value(values[each.field.name]) for each in parameters}
    wanted = {each.name for each in parameters if each.wire not in operation.procedure.defaults}
    arguments = {name: value for name, value in given.items() if name in wanted and value not in (None, [])}
    return arguments | ({"limit": 1} if _paging_arguments(operation) else {})
