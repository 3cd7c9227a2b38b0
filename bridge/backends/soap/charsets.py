"""From bytes to text, when what a document says about its encoding may be wrong."""

import codecs
import html
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"),
)  # fmt: skip
_DECLARED = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_TITLE = re.compile(r"<(title|h1)\b[^<>]{0,200}>(.{0,500}?)</\1", re.IGNORECASE | re.DOTALL)
_HTML = re.compile(r"<(?:!doctype\s+html|html|head|title|body|form|h1)[\s>]", re.IGNORECASE)
_WESTERN = ("iso8859-1", "cp1252", "ascii")
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "utf-7")
# Windows-1252 leaves five bytes unassigned; as in browsers, they stand for the control characters of that number.
_CP1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0x100)}
_STRAY_BYTES = {0xDC00 + byte: letter for byte, letter in _CP1252.items()}


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, known by the byte order mark or by the zero bytes."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 4 and data[:4].count(0) == 2 and (data[0] == data[2] == 0 or data[1] == data[3] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return None


def stated_encodings(data: bytes, content_type: str) -> list[str]:
    """What the HTTP header and the XML declaration say, in that order, under Python's names where it knows them."""
    header, declaration = _CHARSET.search(content_type), _DECLARED.search(data[:2000])
    names = [header[1] if header else "", declaration[1].decode() if declaration else ""]
    return list(dict.fromkeys(_codec(name) for name in names if name))


def passes_for_utf8(data: bytes, content_type: str) -> bool:
    """Whether reading it as UTF-8 agrees with its labels. Whether it is valid is for the parser to find."""
    stated = set(stated_encodings(data, content_type))
    return not wide_encoding(data) and (stated <= {"utf-8"} or (stated <= {"utf-8", *_WESTERN} and data.isascii()))


def decode(data: bytes, content_type: str = "") -> tuple[str, str | None]:
    """The text, and a warning if its encoding had to be guessed."""
    if wide := wide_encoding(data):
        try:
            return data.decode(wide), None
        except UnicodeError:
            return data.decode(wide, "replace"), f"The reply is not valid {wide}; what could not be read became U+FFFD."
    stated = stated_encodings(data, content_type) or ["utf-8"]
    # Western text is almost never valid UTF-8 by chance, so UTF-8 goes first whatever the label says.
    utf8_first = "utf-8" in stated or stated[0] in _WESTERN or data.startswith(codecs.BOM_UTF8)
    narrow = [name for name in stated if not name.startswith(("utf-16", "utf-32", "?"))]
    for encoding in ["utf-8"] * utf8_first + narrow + ["utf-8"]:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except UnicodeError:
            continue
        if encoding == "iso8859-1" and re.search("[\x80-\x9f]", text):
            text, encoding = text.translate(_CP1252), "cp1252"
        agreed = stated == [encoding] or (text.isascii() and narrow == stated)
        return (
            text,
            None
            if agreed
            else f"The reply is labelled {' and '.join(stated).replace('?', '')}, but was read as {encoding}.",
        )
    text = data.decode("utf-8", "surrogateescape").translate(_STRAY_BYTES).removeprefix("\ufeff")
    return text, f"The reply is not valid {stated[0]}; the bytes that do not fit UTF-8 were read as Windows-1252."


def is_html(text: str) -> bool:
    return _HTML.search(text[:4000]) is not None


def html_title(text: str) -> str | None:
    found = _TITLE.search(text[:100_000])
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", "", found[2])).split())[:200] or None if found else None


def _codec(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
        known = codecs.lookup(name).name
    except (LookupError, UnicodeError):
        return f"?{name}"
    return f"?{name}" if known in _NOT_CHARSETS else known
