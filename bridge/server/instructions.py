"""What a client is told on connecting: how the tools on offer fit together."""

from collections.abc import Iterator, Sequence

from bridge.server.tools.tool import DRY_RUN, SPARE_DRY_RUN, Tool


def instructions(introduction: str, tools: Sequence[Tool], list_writes: str | None) -> str:
    """`introduction`, then the bridge's own part. `list_writes` is the name of that tool, if it is offered."""
    writes = [tool for tool in tools if not tool.hints.read_only]
    paging = "A result with a `page` key is one part of a large one: give its `next_cursor` to read_result."
    errors = "An error gives a `remediation` to follow, and `retry` says whether calling again can help."
    paragraphs = [introduction, " ".join(_about_writes(writes, list_writes)) if writes else "", f"{paging} {errors}"]
    return "\n\n".join(filter(None, paragraphs))


def _about_writes(writes: Sequence[Tool], list_writes: str | None) -> Iterator[str]:
    """It names no tool that writes, since a caller whose token only reads is offered none."""
    if all(tool.dry_run == DRY_RUN for tool in writes):
        yield f"Any tool that writes takes {DRY_RUN}, which gives a preview and writes nothing."
    else:
        yield (
            "For a preview that writes nothing, use the argument that a write tool's schema describes so: "
            f"{SPARE_DRY_RUN} where it has that, since its {DRY_RUN} is then its own and may write."
        )
    yield "Give each write an idempotency_key, and the same one if you retry. Only the outcome `applied` means done."
    yield "After `pending` or `unknown`, ask get_write_status, and do not write again."
    if list_writes:
        yield f"{list_writes} shows your recent and unresolved writes."
