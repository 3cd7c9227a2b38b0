"""Asks the person at the client to approve a write, by the means that the protocol revision has."""

import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import mcp.types as types
from mcp.server import ServerRequestContext
from mcp.server.request_state import AESGCMRequestStateCodec, InvalidRequestState

from bridge.toolset.call_context import ApprovalQuestion, ApprovalRequired
from bridge.writes.approval.question import MAX_DIALOG_CHARACTERS

log = logging.getLogger(__name__)

_INPUT_REQUIRED_SINCE = "2026-07-28"  # from this revision on, a question is returned as the result of the call
_KEY = "approval"
# A checkbox, because some clients accept an empty form by themselves.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve this write", "default": False}},
    "required": ["approve"],
}


def approval_asker(
    context: ServerRequestContext[Any, Any], call: types.CallToolRequestParams, caller: str
) -> Callable[[ApprovalQuestion], Awaitable[bool | None]]:
    async def confirm(question: ApprovalQuestion) -> bool | None:
        if not _supports_forms(context.session.client_capabilities) or len(question.preview) > MAX_DIALOG_CHARACTERS:
            return None
        if context.protocol_version >= _INPUT_REQUIRED_SINCE:
            if not _was_asked(question, caller, call.request_state):
                raise ApprovalRequired(question)
            return _is_approved((call.input_responses or {}).get(_KEY))
        try:
            return _is_approved(await context.session.elicit_form(question.preview, _FORM, context.request_id))
        except Exception as error:
            log.info("The client did not take the question: %s", type(error).__name__)
            return None

    return confirm


def input_required(question: ApprovalQuestion, caller: str) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=question.preview, requested_schema=_FORM)
    state = AESGCMRequestStateCodec([question.key]).seal(_binding(question, caller))
    return types.InputRequiredResult(input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=state)


def _was_asked(question: ApprovalQuestion, caller: str, state: str | None) -> bool:
    """Whether `state` came with this very question to this caller.

    The SDK's `RequestStateBoundary` would need the key at start, when the store may be down, and would answer a stale
    state with a protocol error where asking again will do.
    """
    try:
        return AESGCMRequestStateCodec([question.key]).unseal(state or "") == _binding(question, caller)
    except InvalidRequestState:
        return False


def _binding(question: ApprovalQuestion, caller: str) -> bytes:
    """The id stands for the tool and its arguments. A write expires, and is decided once, so a replay does nothing."""
    return json.dumps([caller, question.write_id]).encode()


def _supports_forms(capabilities: types.ClientCapabilities | None) -> bool:
    offered = capabilities.elicitation if capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)


def _is_approved(reply: object) -> bool | None:
    """True or False, or None if the person did not decide."""
    if not isinstance(reply, types.ElicitResult) or reply.action == "cancel":
        return None
    ticked = (reply.content or {}).get("approve") if reply.action == "accept" else False
    return ticked if isinstance(ticked, bool) else None
