"""Read the exchanges of a HAR file, which browsers and debugging proxies export."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from bridge.errors import Json, UsageError
from bridge.workbench.recording.file import MAX_LINE, open_text
from bridge.workbench.recording.imports.json_stream import JsonStream
from bridge.workbench.recording.traffic import HttpMessage, RawExchange, Skipped

NOT_A_SOURCE = "this is not a recording, a HAR file or a SoapUI project"

_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?[\w.:-]*["']?""", re.IGNORECASE)
_STATUS = re.compile(r"[1-9][0-9]{2}(?:\.0)?")
_DECLARATION = re.compile(r"\ufeff?\s*<\?xml[^>]{0,200}>")


def read_har(path: Path) -> Iterator[tuple[str, RawExchange | Skipped]]:
    """Each entry in the file's order, with where it is. Raises `UsageError`."""
    with open_text(path) as file:
        stream = JsonStream(file, MAX_LINE)
        try:
            for number, entry in enumerate(_entries(stream), 1):
                try:
                    exchange: RawExchange | Skipped = _exchange(entry)
                except Skipped as skipped:
                    exchange = skipped
                yield f"entry {number:,}", exchange
        except UnicodeError:
            raise
        except ValueError as error:
            raise UsageError(f"{path}, line {stream.line}: {error}") from None


def text_message(text: str, content_type: str, headers: list[tuple[str, str]]) -> HttpMessage:
    """A message that was saved as text, so that its own labels no longer give its encoding."""
    declaration = _DECLARATION.match(text)
    try:
        body = text[declaration.end() if declaration else 0 :].encode()
    except UnicodeEncodeError:
        raise Skipped("a message was not saved as valid text") from None
    return HttpMessage(body, [("content-type", f"{_CHARSET.sub('', content_type)}; charset=utf-8"), *headers])


def _entries(stream: JsonStream) -> Iterator[Json]:
    has_entries = False
    for key in stream.keys():  # noqa: SIM118
        if key != "log" or stream.peek() != "{":
            stream.value()
            continue
        for inner in stream.keys():  # noqa: SIM118
            if inner == "entries" and stream.peek() == "[":
                has_entries = True
                yield from stream.items()
            else:
                stream.value()
    if not has_entries:
        raise ValueError(NOT_A_SOURCE)
    if stream.peek():
        raise ValueError("more follows the end of the HAR file; import each file by itself")


def _exchange(entry: Json) -> RawExchange:
    """Raises `Skipped`."""
    request, response = _object(entry, "request"), _object(entry, "response")
    if not isinstance(request.get("method"), str):
        raise Skipped("the entry has no request")
    if request["method"].upper() != "POST":
        raise Skipped("the request is not a POST")
    posted = _object(request, "postData")
    if not posted.get("text"):
        raise Skipped("the request is not SOAP" if posted.get("params") else "the request's body was not saved")
    status = response.get("status")
    if not _STATUS.fullmatch(str(status)):
        raise Skipped("the request got no reply")
    sent, received = _message(request, posted), _message(response, _object(response, "content"))
    return RawExchange(sent, received, int(str(status)[:3]), str(request.get("url", "")))


def _message(message: dict[str, Json], content: dict[str, Json]) -> HttpMessage:
    headers = _pairs(message.get("headers"))
    headers += [("cookie", f"{name}={value}") for name, value in _pairs(message.get("cookies"))]
    # Some tools leave the parameters, and so the boundary, out of mimeType.
    content_type = HttpMessage(b"", headers).header("content-type") or str(content.get("mimeType") or "")
    text = content.get("text") or ""
    if not isinstance(text, str):
        raise Skipped("a message was not saved as valid text")
    if str(content.get("encoding") or content.get("_encoding")).lower() == "base64":
        try:
            return HttpMessage(base64.b64decode(text), [("content-type", content_type), *headers])
        except ValueError:
            raise Skipped("a message is not valid base64") from None
    if "\ufffd" in text and "multipart" in content_type.lower():
        raise Skipped("an attachment was damaged by being saved as text")
    return text_message(text, content_type, headers)


def _object(parent: Json, key: str) -> dict[str, Json]:
    found = parent.get(key) if isinstance(parent, dict) else None
    return found if isinstance(found, dict) else {}


def _pairs(items: Json) -> list[tuple[str, str]]:
    objects = (each for each in items if isinstance(each, dict)) if isinstance(items, list) else ()
    return [(str(each.get("name", "")), str(each.get("value", ""))) for each in objects]
