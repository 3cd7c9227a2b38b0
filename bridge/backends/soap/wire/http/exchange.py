"""One request and its reply on an open connection.

http.client does the parsing. Left alone it takes some cut-off replies for whole ones, and trips over habits of old
servers; the code around it is here for those.
"""

import http.client
import io
import re
import socket
from collections.abc import Iterator
from typing import Self, cast

from bridge.backends.soap.wire.failures import Malformed
from bridge.backends.soap.wire.http.body import decoded
from bridge.backends.soap.wire.http.connection import PIECE, Connection
from bridge.backends.soap.wire.http.request import Request
from bridge.backends.soap.wire.http.response import Headers, Response

_MAX_HEAD = 256 * 1024
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+\s+1\d\d\s")
_SPACE_BEFORE_COLON = re.compile(rb"(\n[!-9;-~]+)[ \t]+:")
_NOT_A_HEADER = re.compile(rb"\n(?![!-9;-~]+:|[ \t]|\r?\n|\Z)[^\n]*")
_BARE_RETURN = re.compile(rb"\r(?!\n)")
_FOLD = re.compile(r"\r?\n[ \t]+")
_LENGTH = re.compile(r"[0-9]{1,30}")


def exchange(connection: Connection, request: Request, until: float, max_bytes: int) -> Response:
    """Afterwards, `connection.reusable` says whether the connection can carry another."""
    connection.send(request, until)
    stream = _Stream(connection, until)
    reply = _begin(stream)
    headers = _headers(reply)
    codings = _tokens(headers, "content-encoding") + _tokens(headers, "transfer-encoding")
    _settle_framing(reply, headers)
    body = io.BytesIO()
    body.writelines(decoded(_pieces(reply, stream), codings, reply.length, max_bytes, reply.status))
    if reply.will_close or stream.ended or connection.unread:
        connection.reusable = False
    # getvalue() hands over the buffer itself, where joining the pieces would need the memory twice.
    return Response(reply.status, headers, body.getvalue(), request.url, tuple(headers.each("set-cookie")))


def exchange_heads(connection: Connection, request: Request, until: float) -> Response:
    """For CONNECT, where what follows the head of a reply belongs to the tunnel."""
    connection.send(request, until)
    reply = _begin(_Stream(connection, until))
    return Response(reply.status, _headers(reply), b"", request.url)


class _Stream:
    """What http.client takes for a socket and its file: the bytes of a connection, until a deadline."""

    def __init__(self, connection: Connection, until: float) -> None:
        self._connection = connection
        self._unread = connection.unread
        self._until = until
        self.ended = False

    def makefile(self, mode: str) -> Self:
        return self

    def flush(self) -> None:
        """Nothing is written through this file."""

    def close(self) -> None:
        """The connection outlives the reply."""

    def await_head(self) -> None:
        """Wait for the whole head of the final reply, and leave it in a form that http.client reads in full."""
        while _INTERIM.match(head := self._take_head()):
            pass
        # At the first line that is not a proper header, http.client silently drops all that follow.
        head = _SPACE_BEFORE_COLON.sub(rb"\1:", _BARE_RETURN.sub(b" ", head))
        self._unread[:0] = _NOT_A_HEADER.sub(b"", head)

    def readline(self, size: int = -1) -> bytes:
        while not (end := self._unread.find(b"\n") + 1):
            if len(self._unread) > PIECE:
                raise http.client.LineTooLong("chunk size")
            if not self._fill():
                # Half of the chunk size "00ff" would read as the last chunk.
                if self._unread:
                    raise EOFError
                break
        return self._take(end)

    def read(self, size: int) -> bytes:
        """http.client calls this only for the line break after a chunk, which it does not check."""
        if self.readline().strip(b"\r\n") or self.ended:
            raise http.client.IncompleteRead(b"")
        return b"\r\n"

    def read1(self, size: int) -> bytes:
        if size < 0:
            raise http.client.HTTPException("negative chunk size")
        if size and not self._unread:
            self._fill()
        return self._take(size)

    def _take_head(self) -> bytes:
        while True:
            if self._unread.startswith((b"\r", b"\n")):
                self._unread[:] = self._unread.lstrip(b"\r\n")
            if not b"HTTP/".startswith(self._unread[:5]):
                raise Malformed("it is not HTTP: check the port, and whether the URL needs https://")
            if end := _END_OF_HEAD.search(self._unread):
                return self._take(end.end())
            if len(self._unread) > _MAX_HEAD:
                raise Malformed("its HTTP headers are too long")
            if not self._fill():
                raise EOFError

    def _fill(self) -> bool:
        self.ended = self.ended or not self._connection.receive(self._until)
        return not self.ended

    def _take(self, size: int) -> bytes:
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data


def _begin(stream: _Stream) -> http.client.HTTPResponse:
    stream.await_head()
    reply = http.client.HTTPResponse(cast(socket.socket, stream))
    try:
        reply.begin()
    except (http.client.BadStatusLine, http.client.UnknownProtocol):
        raise Malformed("its status line is not that of HTTP/1") from None
    except http.client.HTTPException:
        raise Malformed("its HTTP headers are too many or too long") from None
    return reply


def _headers(reply: http.client.HTTPResponse) -> Headers:
    return Headers((name, _FOLD.sub(" ", value).strip(" \t")) for name, value in reply.msg.raw_items())


def _tokens(headers: Headers, name: str) -> list[str]:
    return headers.get(name, "").lower().replace(",", " ").split()


def _settle_framing(reply: http.client.HTTPResponse, headers: Headers) -> None:
    """http.client knows one spelling of each framing header, and would read any other reply until the peer closes."""
    if reply.status in (204, 304):
        reply.chunked, reply.length = False, 0
        # A body that is announced all the same may yet arrive, and would pass for the next reply.
        reply.will_close |= "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
    elif "chunked" in _tokens(headers, "transfer-encoding"):
        reply.chunked, reply.chunk_left, reply.length = True, None, None
    elif lengths := set(_tokens(headers, "content-length")):
        length = lengths.pop()
        if lengths or not _LENGTH.fullmatch(length):
            raise Malformed("its Content-Length is not one whole number", reply.status)
        reply.length = int(length)


def _pieces(reply: http.client.HTTPResponse, stream: _Stream) -> Iterator[bytes]:
    try:
        while piece := reply.read1(PIECE):
            yield piece
    except http.client.HTTPException:
        if stream.ended:
            raise EOFError from None
        raise Malformed("its chunked encoding is broken", reply.status) from None
    except ConnectionError:
        # Closing on an unread request sends a reset, which is then the only end that a refusal without a length gets.
        # Results and SOAP faults (500) need a clean end.
        if reply.chunked or reply.status < 300 or reply.status == 500:
            raise
        stream.ended = True
    if reply.length:
        raise EOFError
