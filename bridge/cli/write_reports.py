"""Formats journal rows for the `writes` command."""

import json
from collections.abc import Sequence

import click

from bridge.cli.escaping import escape_controls
from bridge.cli.shell import quote
from bridge.cli.terminal import console, grid
from bridge.clock import timestamp
from bridge.errors import Json
from bridge.writes.approval.quoting import as_outline
from bridge.writes.journal import HistoryEntry
from bridge.writes.state_machine import Outcome, Phase
from bridge.writes.write import Write

_LISTED_PREVIEW_LINES = 20


def summary(write: Write, backend: str, now: float) -> dict[str, Json]:
    preview = {"preview": write.preview_result, "preview_failure": write.preview_failure}
    return {
        "write_id": write.id,
        "backend": backend,
        "started": timestamp(write.started),
        "caller": write.caller,
        "toolset": write.toolset or None,
        "tool": write.tool,
        "outcome": write.outcome.value,
        "cleanup": write.cleanup.value,
        "evidence": write.evidence.value if write.evidence else None,
        "next": _next_step(write, now),
        **{key: value for key, value in preview.items() if value is not None},
    }


def details(write: Write, backend: str, history: Sequence[HistoryEntry], now: float) -> dict[str, Json]:
    facts = {
        "idempotency_key": write.key,
        "arguments": write.arguments,
        "approved_by": write.approved_by,
        "draft_id": write.draft_id,
        "steps": _steps(write) or None,
        "result": write.result,
        "failure": write.failure,
        "note": write.note,
    }
    lines = [{"at": timestamp(e.at), "event": e.what, "operation": e.operation, "detail": e.detail} for e in history]
    return {**summary(write, backend, now), **{k: v for k, v in facts.items() if v is not None}, "history": lines}


def print_summaries(writes: Sequence[dict[str, Json]], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"writes": writes}, indent=2))
        return
    if not writes:
        console().print("No writes.")
        return
    columns = ["write_id", "started", "caller", "tool", "outcome", "evidence", "cleanup"]
    if len({write["backend"] for write in writes}) > 1:
        columns.append("backend")
    console().print(grid([[write[column] or "" for column in columns] for write in writes], columns))
    for write in writes:
        if write["outcome"] == Outcome.PENDING:
            _print_preview(write, _LISTED_PREVIEW_LINES)
        _print_next_step(write)


def print_details(write: dict[str, Json], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(write, indent=2))
        return
    apart = ("steps", "history", "next", "preview", "preview_failure")
    facts = {key: value for key, value in write.items() if key not in apart and value is not None}
    console().print(
        grid([[k, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)] for k, v in facts.items()])
    )
    _print_preview(write)
    if steps := write.get("steps"):
        rows = [[each["operation"], each["state"], json.dumps(each["values"], ensure_ascii=False)] for each in steps]
        console().print("", grid(rows, ["step", "state", "values"]), sep="\n")
    if write["history"]:
        console().print()
        console().print(
            grid([[cell or "" for cell in e.values()] for e in write["history"]], list(write["history"][0]))
        )
    _print_next_step(write)


def _print_preview(write: dict[str, Json], max_lines: int | None = None) -> None:
    for key, heading in {
        "preview": "Its preview, as read when it was asked for",
        "preview_failure": "It has no preview",
    }.items():
        if key in write:
            lines = as_outline(write[key]).split("\n")
            shown = [f"\n{write['write_id']}: {heading}:", *lines[:max_lines]]
            if max_lines and len(lines) > max_lines:
                shown.append(f"And {len(lines) - max_lines} more lines, which `writes show` has.")
            console().print("\n".join(shown), soft_wrap=True)


def _steps(write: Write) -> list[dict[str, Json]]:
    """Each step that took effect or may have, with the wire values that it was sent with and gave."""
    calls = [*write.step_calls]
    states = ["undone" if each.is_undone else "not committed" if each.is_staged else "stands" for each in calls]
    if write.call and write.phase in (Phase.SENDING_UNDO, Phase.UNDO_IN_DOUBT):
        states[len(write.standing) - 1] = f"{write.call.operation} in doubt"
    elif write.call and write.phase in (Phase.SENDING_STEP, Phase.STEP_IN_DOUBT, Phase.ACCEPTED):
        calls.append(write.call)
        states.append("job running" if write.call.was_accepted else "in doubt")
    return [
        {"operation": call.operation, "state": state, "values": {**call.sent, **(call.given or {})}}
        for call, state in zip(calls, states, strict=True)
    ]


def _print_next_step(write: dict[str, Json]) -> None:
    """A command gets a line of its own, unwrapped, so that it can be pasted."""
    if write["next"]:
        advice, run, command = escape_controls(write["next"]).rpartition(": legacy-bridge ")
        console().print(f"\n{write['write_id']}: " + (f"{advice}:" if run else command))
        if run:
            console().print(f"  legacy-bridge {command}{_journal_flags()}", soft_wrap=True, style="bold")


def _journal_flags() -> str:
    """The flags that selected this journal, except a URL that may hold a password."""
    given = click.get_current_context().params
    places = {name: str(given[name]) for name in ("config", "state") if given.get(name)}
    flags = [f" --{name} {quote(place)}" for name, place in places.items() if not ("://" in place and "@" in place)]
    if given.get("demo"):
        flags.append(" --demo")
    return "".join(flags)


def _next_step(write: Write, now: float) -> str | None:
    if write.closed:
        return None
    if write.due is None:
        # Never `applied|not_applied`: pasted into a shell, that is a pipe, and rules the write applied.
        task, outcome = "Look in the backend whether OUTCOME is applied or not_applied", "OUTCOME"
        if write.done:
            task = "Look in the backend whether the last call took effect too, and so OUTCOME is applied or partial"
        if write.steps is not None:
            task = (
                "See in the backend which steps stand. Finish the write by hand (OUTCOME is applied), undo those "
                "(not_applied) or leave them (partial)"
            )
        if write.outcome is Outcome.NOT_APPLIED:
            draft = f"id {write.draft_id}" if write.draft_id else f"reference {write.id}"
            task, outcome = f"Remove any draft with the {draft}", "not_applied"
        return f"{write.note} {task}, then run: legacy-bridge writes resolve {write.id} --outcome {outcome}"
    if write.due <= now:
        needs = f"the toolset {write.toolset}" if write.toolset else "no toolset"
        advice = f"With its backend, its login and {needs}, start one or run: legacy-bridge writes recover"
        return f"No bridge is working on it. {advice}"
    if write.phase is Phase.AWAITING_APPROVAL:
        return f"By {timestamp(write.due)}, deny it or run: legacy-bridge writes approve {write.id}"
    if write.phase is Phase.APPROVED:
        return "Nothing: it is approved. If the bridge that took it has stopped, the agent must call again."
    if write.owner:
        return "Nothing: a bridge is working on it."
    if write.phase is Phase.WATCHING:
        return f"Nothing: no draft was made. A running bridge looks once more at {timestamp(write.due)}."
    return f"{write.note} A running bridge looks again at {timestamp(write.due)}."
