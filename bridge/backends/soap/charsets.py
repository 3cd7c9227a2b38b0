"""Turn bytes into text when the encoding labels may be wrong."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress

_DECLARED = re.compile(r"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_WESTERN = {"iso8859-1", "cp1252", "ascii"}
_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Windows-1252 leaves five bytes unassigned; as in browsers, they stand for the control characters of that number.
_ESCAPED_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0x100)}


def is_labelled_utf8(data: bytes, content_type: str) -> bool:
    """Whether the labels allow parsing `data` as UTF-8 without decoding it first. The parser checks its validity."""
    labels = set(_labels(data, content_type)) - {"utf-8"}
    return not _is_wide(data) and (not labels or (labels <= _WESTERN and data.isascii()))


def decode(data: bytes, content_type: str = "", warn: Callable[[str], None] = lambda _: None) -> str:
    """The text. `warn` is told if it was read in another encoding than its labels name."""
    from charset_normalizer import from_bytes

    labels = _labels(data, content_type) or ["utf-8"]
    # The high threshold keeps the library from rejecting a true label because the text looks unusual.
    matches = from_bytes(data, cp_isolation=_candidates(data, labels), threshold=100, preemptive_behaviour=False)
    # Other text is hardly ever valid UTF-8 by chance, so UTF-8 wins however the library ranks it.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None:
        warn(f"The reply is not valid {labels[0]}; it was read as UTF-8, and any other bytes as Windows-1252.")
        return data.decode("utf-8-sig", "surrogateescape").translate(_ESCAPED_BYTES)
    text, encoding = str(match), codecs.lookup(match.encoding).name
    if encoding not in _WIDE and not all(_gives_same_text(label, encoding, text) for label in labels):
        warn(f"The reply is labelled {' and '.join(labels)}, but was read as {encoding}.")
    return text


def _labels(data: bytes, content_type: str) -> list[str]:
    """The encodings that the HTTP header and the XML declaration name, spelt as Python does where it knows them."""
    labels = []
    for name in _CHARSET.findall(content_type)[:1] + _DECLARED.findall(data[:2000].decode("latin-1"))[:1]:
        with suppress(LookupError):
            name = codecs.lookup(name).name
        labels.append(name)
    return list(dict.fromkeys(labels))


def _candidates(data: bytes, labels: list[str]) -> list[str]:
    """The encodings to choose from. Given more, the library misreads short texts whose label was true."""
    if _is_wide(data):
        return _WIDE
    candidates = [label for label in labels if label not in _WIDE and label not in _WESTERN]
    if not candidates or data.startswith(codecs.BOM_UTF8):
        candidates = ["utf-8"]
    if _WESTERN.intersection(labels):  # often a server's default, whatever it sends
        candidates += ["utf-8", "cp1252"]
    return candidates


def _is_wide(data: bytes) -> bool:
    """XML starts with ASCII characters, which hold zero bytes only in UTF-16 and UTF-32."""
    return data[:8].count(0) >= 3


def _gives_same_text(label: str, encoding: str, text: str) -> bool:
    """Whether the labelled encoding would have given the same text as the one that was used."""
    if label == "iso8859-1" and encoding == "cp1252":
        return len(text.encode("latin-1", "ignore")) == len(text)
    return label == encoding or (text.isascii() and label not in _WIDE)
