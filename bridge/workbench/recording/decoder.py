"""Decode an exchange from the wire by the contract, as the bridge decodes its own."""

import zlib
from collections.abc import Sequence
from http import HTTPStatus

from bridge.backends.interface import CallError, Fault, ReplyTooLarge
from bridge.backends.soap.mock.envelopes import MockFault, PostedRequest, read_call
from bridge.backends.soap.mock.request_reader import RequestReader
from bridge.backends.soap.reply.reader import read_reply
from bridge.backends.soap.service import Service
from bridge.backends.soap.wire.messages import Response
from bridge.contract.keys import local_name
from bridge.settings import LimitSettings
from bridge.workbench.recording.call import RecordedCall, RecordedFault
from bridge.workbench.recording.http_secrets import http_secrets, soap_header_secrets
from bridge.workbench.recording.traffic import HttpMessage, RawExchange, Skipped

TOO_LARGE = "a message is past one of the [limits], such as reply_bytes"

_CHALLENGES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
_GZIP_OR_ZLIB = 47
_RAW_DEFLATE = -15


class ExchangeDecoder:
    def __init__(self, parts: Sequence[Service], limits: LimitSettings) -> None:
        self._parts = {name: part for part in parts for name in part.bindings}
        self._limits = limits
        self._requests = RequestReader(parts, limits, any_namespace=True)

    def decode(self, exchange: RawExchange, part: int = 0) -> tuple[RecordedCall, list[str]]:
        """The call, not yet masked, and the secrets that travelled beside its fields. Raises `Skipped`.

        `part` is the number of the WSDL that is meant, if the request fits several.
        """
        if exchange.status in _CHALLENGES:
            raise Skipped(f"the reply asks for a login (HTTP {exchange.status})")
        sent = exchange.request
        posted = PostedRequest(self._unpacked(sent), sent.header("content-type"), sent.header("soapaction"))
        try:
            call = read_call(posted)
        except MockFault:
            raise Skipped("the request is not SOAP") from None
        try:
            request = self._requests.read(call, posted, part)
        except MockFault:
            element = local_name(call.first_element or "an empty Body")[:80]
            raise Skipped(f"no operation of the WSDL takes {element}") from None
        name = request.operation
        if request.arguments is None:
            raise Skipped(f"the request to {name} cannot be decoded")
        secrets = [*exchange.secrets, *http_secrets(exchange), *soap_header_secrets(call.header)]
        if exchange.reply is None:
            return RecordedCall(name, request.arguments, is_answered=False), secrets
        # Without the other headers and the exact status, a request to slow down is not taken for a fault.
        status, headers = (
            200 if 200 <= exchange.status < 300 else 500,
            {"content-type": exchange.reply.header("content-type")},
        )
        response, service = Response(status, headers, self._unpacked(exchange.reply), ""), self._parts[name]
        message, body = service.contract.operations[name].output, service.bindings[name].output
        try:
            reply = read_reply(response, message, body, self._requests.lookups[name], self._limits)
        except Fault as fault:
            return RecordedCall(name, request.arguments, fault=RecordedFault.of(fault)), secrets
        except ReplyTooLarge:
            raise Skipped(TOO_LARGE) from None
        except CallError:
            problem = "is not SOAP, or not that operation's" if response.body.strip() else "has no body"
            raise Skipped(f"the reply to {name} (HTTP {exchange.status}) {problem}") from None
        return RecordedCall(name, request.arguments, reply.result, headers=reply.headers), secrets

    def _unpacked(self, message: HttpMessage) -> bytes:
        """A HAR file keeps the Content-Encoding of a body that it has unpacked, so the first bytes decide."""
        body, limit = message.body, self._limits.reply_bytes
        start = body[:100].lstrip()[:1]
        is_deflated = (
            start not in (b"", b"<", b"-", b"\xef") and "deflate" in message.header("content-encoding").lower()
        )
        if is_deflated or body.startswith(b"\x1f\x8b"):
            has_wrapper = body.startswith(b"\x1f\x8b") or (body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0)
            try:
                body = zlib.decompressobj(_GZIP_OR_ZLIB if has_wrapper else _RAW_DEFLATE).decompress(body, limit + 1)
            except zlib.error:
                raise Skipped("a message's compressed data is corrupt") from None
        if len(body) > limit:
            raise Skipped(TOO_LARGE)
        return body
