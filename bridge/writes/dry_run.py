"""A dry run: a write's preview, and what the real call would meet. It sends no write, and only reads the journal."""

from bridge.errors import Json, ToolError
from bridge.store import StoreError, abridged
from bridge.writes import responses
from bridge.writes.admission import Admission, Forecast, WriteJob, WriteOptions

OUTCOME = "dry_run"

_MEANINGS = {
    Forecast.RUN: "The real call would be tried at once, and may still be refused.",
    Forecast.APPROVAL: "The real call would wait for a person to approve it.",
    Forecast.REPLAY: "The real call would send nothing, and answer for the earlier write with this idempotency_key.",
    Forecast.DUPLICATE: "The real call would be held as a duplicate, unless allow_duplicate is true.",
    Forecast.KEY_REUSED: "The real call would be refused: this idempotency_key was used with other arguments.",
}


async def dry_run(
    admission: Admission, job: WriteJob, options: WriteOptions, caller: str, approve_within: float | None
) -> dict[str, Json]:
    """Raises `ToolError` if the write is closed, the journal is down or the preview fails."""
    try:
        forecast, earlier = await admission.forecast(job, options, caller, approve_within)
    except StoreError as error:
        raise responses.journal_unavailable(error) from error
    facts: dict[str, Json] = {"real_call": forecast.value}
    if earlier:
        facts |= {"earlier_write_id": earlier.id, "earlier_outcome": earlier.outcome.value}
    try:
        preview = await job.preview() if job.preview else _as_checked(job)
    except ToolError as error:
        if not earlier:
            raise
        # The earlier write may be the very reason: an order that it has cancelled cannot be cancelled.
        raise ToolError(**error.to_json() | facts) from error
    meaning = f"This was a dry run: nothing was written. {_MEANINGS[forecast]}"
    return {"outcome": OUTCOME, "meaning": meaning, **facts, "preview": preview}


def failed_dry_run(error: ToolError) -> ToolError:
    """The error, marked so that neither an agent nor the audit log takes it for a write that failed."""
    details = {key: value for key, value in error.to_json().items() if key not in responses.NOTHING_SENT}
    return ToolError(**details, outcome=OUTCOME)


def _as_checked(job: WriteJob) -> dict[str, Json]:
    """The preview of a write that has none of its own. Hidden fields and credentials are only added when it is sent."""
    preview: dict[str, Json] = abridged(job.arguments)
    return {"operation": job.tool, "arguments": preview} if job.is_operation else preview
