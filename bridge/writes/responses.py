"""The results and errors that tell an agent what became of a write."""

from bridge.clock import timestamp
from bridge.errors import Json, ToolError
from bridge.writes.state_machine import Cleanup, Outcome, Phase, Write

INTERRUPTED = ToolError(
    "write_interrupted",
    "The bridge was stopped while this write was under way.",
    "Call again; the same idempotency_key will do.",
    "later",
)

_CHECK_STATUS = "Do not send it again. Call get_write_status with this write_id"
_CLEANUP_TEXT = {
    Cleanup.NONE: "Nothing was changed.",
    Cleanup.DONE: "Nothing was changed, and the draft was deleted.",
    Cleanup.PENDING: "Nothing was committed. The bridge will delete any draft that is left.",
    Cleanup.NEEDS_PERSON: "Nothing was committed, but a person must look for a draft that may be left.",
}


def answer(write: Write) -> dict[str, Json]:
    """The result of an applied write. Any other outcome is raised."""
    if write.outcome is Outcome.APPLIED:
        return {**(write.result or {}), **_outcome_fields(write)}
    if write.outcome is Outcome.NOT_APPLIED and write.result is not None:
        return write.result  # the tool returned without writing anything: it only looked
    raise _error(write)


def status(write: Write) -> dict[str, Json]:
    """The result of `get_write_status`."""
    report = {**_outcome_fields(write), "tool": write.tool, "started": timestamp(write.started)}
    if write.key:
        report["idempotency_key"] = write.key
    if write.outcome is Outcome.APPLIED:
        return {**report, "result": write.result or {}}
    error = _error(write).to_json()
    key = "cause" if write.outcome is Outcome.NOT_APPLIED else "state"
    return {**report, key: error.pop("error"), **error}


def possible_duplicate(first: Write) -> ToolError:
    if first.outcome is Outcome.APPLIED:
        advice = "If this is a retry, the work is done: see `result`."
    else:
        advice = "If this is a retry, call get_write_status with this write_id until it has an outcome."
    return ToolError(
        "possible_duplicate",
        f"Nothing was sent: the same write was made at {timestamp(first.started)}, and its outcome is {first.outcome}.",
        f"{advice} Only if a second one is really wanted, call again with allow_duplicate set to true.",
        "no" if first.outcome is Outcome.APPLIED else "check_status",
        **_outcome_fields(first),
        result=first.result if first.outcome is Outcome.APPLIED else None,
    )


def key_reused(first: Write) -> ToolError:
    return ToolError(
        "key_reused",
        f"Nothing was sent: this idempotency_key belongs to write {first.id}, a {first.tool} with other arguments "
        f"whose outcome is {first.outcome}.",
        "Use a new key for a new write, or the first call's own arguments to get its result.",
        "after_fix",
        outcome=Outcome.NOT_APPLIED.value,
        cleanup=Cleanup.NONE.value,
    )


def journal_unavailable(error: Exception, **details: Json) -> ToolError:
    meaning = f"The write journal cannot be used: {error}."
    return ToolError(
        "journal_unavailable", meaning, "Tell whoever runs the bridge, then call again.", "later", **details
    )


def refused_without_journal(error: Exception, *, unchecked: bool = False) -> ToolError:
    """If `unchecked` against earlier writes, the call may be a retry of an applied one, so it gets no outcome."""
    if unchecked:
        refusal = journal_unavailable(error)
        refusal.meaning += " This call sent nothing, and cannot tell what became of an earlier one like it."
    else:
        refusal = journal_unavailable(error, outcome=Outcome.NOT_APPLIED.value, cleanup=Cleanup.NONE.value)
        refusal.meaning += " This call sent nothing."
    return refusal


def _outcome_fields(write: Write) -> dict[str, Json]:
    approval = {"approved_by": write.approved_by} if write.approved_by else {}
    return {"outcome": write.outcome.value, "cleanup": write.cleanup.value, "write_id": write.id, **approval}


def _awaiting_approval(write: Write) -> ToolError:
    meaning = f"Nothing has been sent. A person must approve this write by {timestamp(write.due or 0)}."
    advice = (
        f"Tell the user, and give them this write_id: someone with access to the bridge approves it with "
        f"`legacy-bridge writes approve {write.id}`. Never run that yourself. Then call again with the same arguments "
        "and idempotency_key, or call get_write_status."
    )
    if write.phase is Phase.APPROVED:
        meaning = "This write is approved, and has not started yet."
        advice = "Call again with the same arguments and idempotency_key."
    return ToolError(
        "write_pending", meaning, advice, "check_status", **_outcome_fields(write), reason=write.phase.value
    )


def _error(write: Write) -> ToolError:
    """The error for any outcome but `applied`."""
    failure = write.failure or {}
    if write.is_unstarted:
        return _awaiting_approval(write)
    if write.outcome is Outcome.PENDING:
        meaning = "The write is still running, and will go on in the background."
        if write.owner is None:
            meaning = "The bridge was stopped in the middle of this write. The next one to run will settle it."
        elif write.phase is Phase.CHANGED:
            meaning = "The write has taken effect, and is being finished in the background."
        return ToolError(
            "write_pending",
            meaning,
            f"{_CHECK_STATUS} in a few seconds.",
            "check_status",
            **_outcome_fields(write),
            reason="running",
        )
    if write.outcome is Outcome.UNKNOWN:
        sentences = ["The write may or may not have been applied.", failure.get("meaning"), write.note]
        meaning = " ".join(filter(None, sentences))
        advice = f"{_CHECK_STATUS} in a little while: the bridge is finding out."
        if write.cleanup is Cleanup.NEEDS_PERSON:
            advice = (
                "Do not send it again. Someone must look in the backend, and can then record what they found with "
                f"`legacy-bridge writes resolve {write.id}`."
            )
        return ToolError(
            "write_unknown", meaning, advice, "check_status", **_outcome_fields(write), raw=failure.get("raw")
        )
    failure = failure or ToolError("nothing_to_write", "The tool found nothing to write.", "None is needed.").to_json()
    return ToolError(
        **{**failure, "meaning": f"{failure['meaning']} {_CLEANUP_TEXT[write.cleanup]}", **_outcome_fields(write)}
    )
