"""Putting a question to the person at the client, in either era of the protocol."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import mcp.types as types
from mcp.server import ServerRequestContext

from bridge.toolset.call_context import AskFirst, Question

log = logging.getLogger(__name__)

_FIRST_WITHOUT_A_BACK_CHANNEL = "2026-07-28"
_LONGEST_PREVIEW = 20_000  # no dialog shows more, and nobody can agree to what they have not seen
_KEY = "approval"
# A box to tick, because some clients accept an empty form by themselves.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve this write", "default": False}},
    "required": ["approve"],
}


def confirmer(
    context: ServerRequestContext[Any, Any], call: types.CallToolRequestParams
) -> Callable[[Question], Awaitable[bool | None]]:
    async def confirm(question: Question) -> bool | None:
        if not _shows_forms(context.session.client_capabilities) or len(question.preview) > _LONGEST_PREVIEW:
            return None
        if context.protocol_version >= _FIRST_WITHOUT_A_BACK_CHANNEL:
            # A reply counts only for the row that it was asked about, and a row is approved once: a replay is idle.
            if call.request_state != question.write_id:
                raise AskFirst(question)
            return _verdict((call.input_responses or {}).get(_KEY))
        try:
            return _verdict(await context.session.elicit_form(question.preview, _FORM, context.request_id))
        except Exception as error:
            log.info("The client did not take the question: %s", type(error).__name__)
            return None

    return confirm


def asking(question: Question) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=question.preview, requested_schema=_FORM)
    return types.InputRequiredResult(
        input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=question.write_id
    )


def _shows_forms(capabilities: types.ClientCapabilities | None) -> bool:
    offered = capabilities.elicitation if capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)


def _verdict(reply: object) -> bool | None:
    if not isinstance(reply, types.ElicitResult) or reply.action == "cancel":
        return None
    ticked = (reply.content or {}).get("approve") if reply.action == "accept" else False
    return ticked if isinstance(ticked, bool) else None
