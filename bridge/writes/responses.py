"""The results and errors that tell an agent what became of a write."""

from bridge.clock import timestamp
from bridge.errors import Json, Retry, ToolError
from bridge.writes.state_machine import Basis, Cleanup, Outcome, Phase
from bridge.writes.write import Write

INTERRUPTED = ToolError(
    "write_interrupted",
    "The bridge was stopped while this write was under way.",
    "Call again; the same idempotency_key will do.",
    "later",
)
NOTHING_TO_WRITE = ToolError("nothing_to_write", "The tool found nothing to write.", "None is needed.")

NOTHING_SENT: dict[str, Json] = {
    "outcome": Outcome.NOT_APPLIED.value,
    "cleanup": Cleanup.NONE.value,
    "evidence": Basis.REPLY.value,
}
"""The outcome of a request that was refused before it had a row in the journal."""

_CHECK_STATUS = "Do not send it again. Call get_write_status with this write_id"
_NOT_APPLIED = {
    Cleanup.NONE: "Nothing was changed.",
    Cleanup.DONE: "Nothing was changed, and the draft was deleted.",
    Cleanup.NEEDS_PERSON: "No draft was found, but a person must look once more.",
}
_ASSUMED_NOT_APPLIED = {
    Cleanup.NONE: "The bridge assumes from this answer that the write had no effect, and cannot verify that.",
    Cleanup.DONE: "The bridge assumes that the draft is deleted, as the backend accepted that without a fault.",
    Cleanup.PENDING: "The bridge assumes that no draft is committed, and will delete any that is left.",
    Cleanup.NEEDS_PERSON: "The bridge assumes that no draft is committed. A person must look for one that may be left.",
}
_UNDONE = "What had been done by then was undone."
_ASSUMED_UNDONE = "The bridge assumes that all that had been done by then is undone, and could not verify all of it."
_ASSUMED_APPLIED = "The bridge assumes that the write took effect, since no fault came back. It has not verified that."
_ASSUMED_COMPLETE = "The tool was stopped before it returned. The bridge assumes that it had no further call to make."
_ASSUMED_PARTIAL = " That rests on an assumption, about a reply or about the calls still to come: check the backend."


def answer(write: Write) -> dict[str, Json]:
    """The result of an applied write. Any other outcome is raised."""
    if write.outcome is Outcome.APPLIED:
        result = write.result or {}
        # A result may have had a field called `evidence` or `assumption` before outcomes did, and keeps it.
        own: dict[str, Json] = {key: result[key] for key in ("evidence", "assumption") if key in result}
        return {**result, **_outcome_fields(write), **own}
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
    elif first.outcome is Outcome.PARTIAL:
        advice = "Call get_write_status with this write_id to see which part took effect, and send only the rest."
    else:
        advice = "If this is a retry, call get_write_status with this write_id until it has an outcome."
    return ToolError(
        "possible_duplicate",
        f"Nothing was sent: the same write was made at {timestamp(first.started)}, and its outcome is "
        f"{_outcome_in_words(first)}.",
        f"{advice} Only if a second one is really wanted, call again with allow_duplicate set to true.",
        "no" if first.took_effect else "check_status",
        **_outcome_fields(first),
        result=first.result if first.outcome is Outcome.APPLIED else None,
    )


def key_reused(first: Write) -> ToolError:
    return ToolError(
        "key_reused",
        f"Nothing was sent: this idempotency_key belongs to write {first.id}, a {first.tool} with other arguments "
        f"whose outcome is {_outcome_in_words(first)}.",
        "Use a new key for a new write, or the first call's own arguments to get its result.",
        "after_fix",
        **NOTHING_SENT,
    )


def not_found(*, by_key: bool) -> ToolError:
    """Only a key can show that no write has started: every write_id that was ever given out is that of a write."""
    advice = "Check the write_id, or give the write's idempotency_key. Do not take this to mean that it was not made."
    if by_key:
        advice = (
            "Check the spelling. If it is right and recent, no write has started under it, and you may make the call."
        )
    meaning = "The journal has no such write of yours. Closed writes are kept for 7 days."
    return ToolError("write_not_found", meaning, advice, "after_fix")


def closed_by_settings(operation: str, mistake: str, **details: Json) -> ToolError:
    meaning = f"{operation} was not sent, because its reply could not be judged: {mistake}."
    return ToolError("not_allowed", meaning, "Tell whoever runs the bridge to correct that setting.", **details)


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
        refusal.remediation = "Tell whoever runs the bridge, then call again with the same idempotency_key."
    else:
        refusal = journal_unavailable(error, **NOTHING_SENT)
        refusal.meaning += " This call sent nothing."
    return refusal


def _outcome_in_words(write: Write) -> str:
    return f"assumed to be {write.outcome}" if write.evidence is Basis.ASSUMED else write.outcome.value


def _outcome_fields(write: Write) -> dict[str, Json]:
    fields = {"outcome": write.outcome.value, "cleanup": write.cleanup.value, "write_id": write.id}
    if write.evidence:
        fields["evidence"] = write.evidence.value
    if write.outcome is Outcome.APPLIED and write.evidence is Basis.ASSUMED:
        assumptions = [_ASSUMED_COMPLETE] if write.may_lack_calls else []
        if write.basis in (None, Basis.ASSUMED):
            assumptions.insert(0, _ASSUMED_APPLIED)
        fields["assumption"] = " ".join(assumptions)
    if write.approved_by:
        fields["approved_by"] = write.approved_by
    return fields


def _partial(write: Write) -> ToolError:
    failure = write.failure or {}
    details = {key: value for key, value in failure.items() if key not in ("error", "meaning", "remediation", "retry")}
    why = write.note if write.evidence is Basis.PERSON else failure.get("meaning", "")
    meaning = _joined("Part of the write took effect, and the rest never will.", why)
    if write.evidence is Basis.ASSUMED:
        meaning += _ASSUMED_PARTIAL
    advice = "Do not repeat it. See what took effect, and send only the rest, under a new idempotency_key."
    details |= {"cause": failure.get("error"), "took_effect": (write.result or {}).get("sent"), "result": write.result}
    if write.phase is Phase.STRANDED:
        meaning += f" {write.note}"
        advice = (
            "Do not repeat it. Someone must finish it or undo it in the backend, and can then record that with "
            f"`legacy-bridge writes resolve {write.id}`."
        )
        details["undone"] = (write.result or {}).get("undone")
    if (write.result or {}).keys() <= {"sent", "undone"}:
        del details["result"]
    return ToolError("write_partial", meaning, advice, "no", **{**details, **_outcome_fields(write)})


def _awaiting_approval(write: Write) -> ToolError:
    meaning = f"Nothing has been sent. A person must approve this write by {timestamp(write.due or 0)}."
    advice = (
        f"Tell the user, and give them this write_id: someone with access to the bridge approves it with "
        f"`legacy-bridge writes approve {write.id}`. Never run that yourself. It is then sent without a further "
        "call: get_write_status tells how it went."
    )
    retry: Retry = "check_status"
    if write.phase is Phase.APPROVED:
        meaning = "This write is approved, and has not started yet."
        advice = "Call the write's tool again, with the same arguments and idempotency_key."
        retry = "later"  # if the bridge that took it has stopped, asking for its status would never start it
    return ToolError("write_pending", meaning, advice, retry, **_outcome_fields(write), reason=write.phase.value)


def _error(write: Write) -> ToolError:
    """The error for any outcome but `applied`."""
    failure = write.failure or {}
    if write.is_unstarted:
        return _awaiting_approval(write)
    if write.outcome is Outcome.PARTIAL:
        return _partial(write)
    if write.outcome is Outcome.PENDING:
        meaning, reason = "The write is still running, and will go on in the background.", "running"
        if write.phase is Phase.ACCEPTED:
            meaning, reason = "The backend has accepted a job of this write, and has not finished it yet.", "accepted"
        elif write.cleanup is Cleanup.PENDING:
            undoing = "The write failed, and what it had done is being undone."
            meaning, reason = _joined(undoing, failure.get("meaning"), write.note), "undoing"
        elif write.owner is None:
            meaning = "The bridge was stopped in the middle of this write. The next one to run will settle it."
        elif write.phase is Phase.CHANGED:
            meaning = "A call of the write has been accepted, and it is being finished in the background."
        return ToolError(
            "write_pending",
            meaning,
            f"{_CHECK_STATUS} in a few seconds.",
            "check_status",
            **_outcome_fields(write),
            reason=reason,
        )
    if write.outcome is Outcome.UNKNOWN:
        meaning = _joined("The write may or may not have been applied.", failure.get("meaning"), write.note)
        advice = f"{_CHECK_STATUS} in a little while: the bridge is finding out."
        if write.cleanup is Cleanup.NEEDS_PERSON:
            advice = (
                "Do not send it again. Someone must look in the backend, and can then record what they found with "
                f"`legacy-bridge writes resolve {write.id}`."
            )
        details = {key: failure.get(key) for key in ("raw", "retry_after_s")}
        return ToolError("write_unknown", meaning, advice, "check_status", **_outcome_fields(write), **details)
    failure = failure or NOTHING_TO_WRITE.to_json()
    standing = (_ASSUMED_NOT_APPLIED if write.evidence is Basis.ASSUMED else _NOT_APPLIED)[write.cleanup]
    if write.cleanup is Cleanup.NEEDS_PERSON and write.draft_id is not None:
        standing = f"The bridge assumes that draft {write.draft_id} is not committed. A person must deal with it."
    if write.phase is Phase.UNDONE:
        standing = _ASSUMED_UNDONE if write.evidence is Basis.ASSUMED else _UNDONE
    return ToolError(**{**failure, "meaning": _joined(failure["meaning"], standing), **_outcome_fields(write)})


def _joined(*sentences: str | None) -> str:
    """The backend's own words, and a list of problems with the arguments, may lack a full stop."""
    return " ".join(each if each.endswith((".", "!", "?")) else f"{each}." for each in filter(None, sentences))
