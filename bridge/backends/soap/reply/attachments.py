"""Split an MTOM or SOAP-with-attachments reply into its envelope and its attachments, byte for byte.

The `email` package parses only the headers. Given the bodies too, it takes 5 to 12 times their size in memory, and
treats a lone carriage return as a line end, which cuts binary data.
"""

import binascii
import re
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote

from bridge.backends.interface import BadReply, CutOff, ReplyTooLarge
from bridge.settings import LimitSettings

_PIECE = 3 * 2**16
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")
_FIRST_BOUNDARY = re.compile(rb"\s{0,100}--([!-~]{1,200})[ \t]*\r?\n(?i:content-)")


@dataclass(frozen=True, slots=True)
class RootPart:
    """The part that holds the envelope."""

    data: bytes
    content_type: str


@dataclass(frozen=True, slots=True, eq=False)
class MimePart:
    data: bytes | memoryview
    """For a part that came as it is, a view of the reply, so that it takes no memory of its own."""
    content_type: str
    content_id: str = ""
    location: str = ""

    @property
    def base64(self) -> str:
        text = ""
        for start in range(0, len(self.data), _PIECE):
            # CPython grows a text in place, where encoding all at once would hold it twice, as bytes too.
            text += binascii.b2a_base64(self.data[start : start + _PIECE], newline=False).decode()
        return text


class Attachments:
    """The attachments of one reply. Each use of one counts against `max_bytes`, since it is copied into the result."""

    def __init__(self, parts: list[MimePart], max_bytes: int) -> None:
        self.unused = dict.fromkeys(parts)
        self._by_reference = {
            name: part for part in parts for name in (f"cid:{part.content_id}", part.location) if name
        }
        self._bytes_left = max_bytes

    def take(self, reference: str) -> str | None:
        """The attachment that a reference names, in base64, or None. It is marked as used."""
        part = self._by_reference.get(reference) or self._by_reference.get(unquote(reference))
        if part is None:
            return None
        self.unused.pop(part, None)
        self._bytes_left -= len(part.data)
        if self._bytes_left < 0:
            raise ReplyTooLarge("The reply refers to its attachments so often that it passes limits.reply_bytes.")
        return part.base64

    def require(self, reference: str) -> str:
        """Like `take`, but a missing attachment raises `BadReply`."""
        data = self.take(reference)
        if data is None:
            raise BadReply(f"The reply refers to the attachment {reference[:100]}, which it does not contain.")
        return data


def split(body: bytes, content_type: str, limits: LimitSettings | None = None) -> tuple[RootPart, list[MimePart]]:
    """The part that holds the envelope, and the others. A reply that is not multipart is its own first part.

    Raises `ReplyTooLarge` if the others pass `limits`.
    """
    if "boundary" not in content_type.lower() and not _FIRST_BOUNDARY.match(body):  # parsing the header is slow
        return RootPart(body, content_type), []
    headers = Message()
    headers["Content-Type"] = content_type
    boundary = headers.get_boundary("").encode("latin-1", "replace")
    if not boundary or b"--" + boundary not in body:
        opening = _FIRST_BOUNDARY.match(body)  # the header may lack the boundary, or name a wrong one
        if opening is None:
            return RootPart(body, content_type), []
        boundary = opening[1]
    parts = _parts(body, boundary, limits.attachments if limits else len(body))
    start = collapse_rfc2231_value(headers.get_param("start", "")).strip("<>")
    root = next((part for part in parts if start and part.content_id == start), parts[0])
    others = [part for part in parts if part is not root]
    if limits and any(len(part.data) > limits.attachment_bytes for part in others):
        raise ReplyTooLarge(
            f"An attachment of the reply is larger than {limits.attachment_bytes:,} bytes (limits.attachment_bytes)."
        )
    return RootPart(bytes(root.data), root.content_type), others


def _parts(body: bytes, boundary: bytes, max_attachments: int) -> list[MimePart]:
    """The parts between the boundaries. Raises `CutOff` if the last one is incomplete."""
    pattern = re.compile(re.escape(b"--" + boundary) + rb"(?:(--)|[ \t]*(?=(\r?\n))|\s*\Z)")
    parts: list[MimePart] = []
    start, line_end = None, b"\r\n"
    for delimiter in pattern.finditer(body):
        if start is not None:
            if body[delimiter.start() - 1] != ord("\n"):
                continue
            # The line end before a delimiter belongs to it, and the byte before that to the data.
            end = delimiter.start() - (len(line_end) if body.endswith(line_end, 0, delimiter.start()) else 1)
            if len(parts) > max_attachments:  # one more part is the envelope
                raise ReplyTooLarge(f"The reply has more than {max_attachments:,} attachments (limits.attachments).")
            parts.append(_parse_part(body, start, end))
        if not delimiter[2]:  # the closing delimiter
            break
        start, line_end = delimiter.end(), delimiter[2]
    else:
        if start is None or body[start:].strip():
            parts = []
    if not parts:
        raise CutOff("The multipart reply ends before its last part does.")
    return parts


def _parse_part(body: bytes, start: int, end: int) -> MimePart:
    blank_line = _END_OF_HEADERS.search(body, start, end)
    head_end, data_start = blank_line.span() if blank_line else (end, end)
    head = body[start:head_end]
    data: bytes | memoryview = memoryview(body)[data_start:end]
    parsed = HeaderParser().parsestr(head.decode("latin-1").lstrip())
    headers = {name.lower(): value.strip() for name, value in parsed.items()}
    encoding = headers.get("content-transfer-encoding", "").lower()
    try:
        if encoding in ("base64", "quoted-printable"):
            data = binascii.a2b_base64(data) if encoding == "base64" else binascii.a2b_qp(data)
    except binascii.Error:
        raise BadReply("A part of the multipart reply is not valid base64.") from None
    content_id = headers.get("content-id", "").strip("<>")
    return MimePart(data, headers.get("content-type", ""), content_id, headers.get("content-location", ""))
