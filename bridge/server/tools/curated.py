"""A toolset's functions as tools."""

from dataclasses import replace
from functools import partial

from bridge.contract.values.canonical import canonical_value, received_value
from bridge.errors import Json, UsageError
from bridge.json_values import to_json_result, to_json_value
from bridge.server.engine import Engine
from bridge.server.tools.result_schema import result_schema
from bridge.server.tools.signature import Signature
from bridge.server.tools.tool import WRITE_OPTIONS, Hints, Tool, description_of, title_of, write_tool
from bridge.toolset.call_context import CallContext
from bridge.toolset.declaration import DeclaredTool, Function, Toolset, declared_tools
from bridge.toolset.legacy import Legacy, cache_age
from bridge.toolset.write_plans import Plan, procedures_of
from bridge.writes.admission import Sameness, WriteJob, WriteOptions
from bridge.writes.execution.attempt import WriteAttempt
from bridge.writes.execution.open_writes import run_tool

_WRITE_ADVICE = (
    " Only outcome `applied` means that it happened. After `pending` or `unknown`, do not repeat it: "
    "call get_write_status."
)


def curated_tools(toolset: Toolset, engine: Engine) -> list[Tool]:
    """The tools of a toolset, reads first. Raises `UsageError` for a signature that clients cannot take."""
    tools = []
    for name, declared in declared_tools(toolset).items():
        try:
            signature = Signature(declared.function)
            output = result_schema(declared.function, writes=bool(declared.plan)) if toolset.output_schemas else None
        except (TypeError, NameError) as error:
            raise UsageError(f"the tool {name} cannot be offered: {error}") from error
        if declared.plan:
            tool = _write_tool(name, declared, declared.plan, signature, engine)
        else:
            tool = _read_tool(name, declared, signature, engine)
        tools.append(replace(tool, output_schema=output))
    return sorted(tools, key=lambda tool: not tool.hints.read_only)


def _read_tool(name: str, declared: DeclaredTool, signature: Signature, engine: Engine) -> Tool:
    async def run(arguments: dict[str, Json], request: CallContext) -> dict[str, Json]:
        legacy = _legacy(engine, request, fresh=False)
        result = to_json_result(await declared.function(legacy, **signature.check(arguments)), legacy.warnings)
        age = cache_age(legacy)
        return result if age is None else result | {"cache_age_s": age}

    return Tool(name, title_of(name), description_of(declared.function), signature.schema, run)


def _write_tool(name: str, declared: DeclaredTool, plan: Plan, signature: Signature, engine: Engine) -> Tool:
    async def run(arguments: dict[str, Json], options: WriteOptions, request: CallContext) -> dict[str, Json]:
        values = signature.check(arguments)

        async def write(attempt: WriteAttempt) -> dict[str, Json]:
            return await run_tool(attempt, plan, partial(declared.function, **values))

        async def still_holds(result: dict[str, Json]) -> bool:
            legacy = _legacy(engine, request, fresh=True)
            return await declared.still_holds(legacy, result) if declared.still_holds else True

        async def read_preview(function: Function) -> dict[str, Json]:
            legacy = _legacy(engine, request, fresh=True)
            own_values = signature.check(arguments)  # a preview that changes a list must not change the write
            return to_json_result(await function(legacy, **own_values), legacy.warnings)

        identity = declared.identity(**values) if declared.identity else None
        identity = values if identity is None else identity
        sameness = Sameness(canonical_value(values), canonical_value(identity), to_json_value(identity))
        preview = partial(read_preview, declared.preview) if declared.preview else None
        job = WriteJob(
            name, received_value(values), sameness, operations, write, declared.repeatable, still_holds, preview
        )
        return await engine.runner.write(job, options, request)

    operations = [procedure.operation for procedure in procedures_of(plan)]
    clashes = WRITE_OPTIONS.keys() & signature.schema["properties"].keys()
    if clashes:
        raise UsageError(
            f"the tool {name} cannot have a parameter named {min(clashes)}: the bridge adds that one itself"
        )
    hints = Hints(read_only=False, destructive=declared.destructive, idempotent=declared.idempotent)
    description = description_of(declared.function) + _WRITE_ADVICE
    return write_tool(name, title_of(name), description, signature.schema, run, hints)


def _legacy(engine: Engine, request: CallContext, *, fresh: bool) -> Legacy:
    read = partial(engine.reads.read, requester=engine.requester(request), fresh=fresh)
    return Legacy(read, engine.journal.authorship, engine.gate.clock)
