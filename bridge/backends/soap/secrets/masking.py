"""Mask secrets in what a backend sends back, however they are escaped or encoded."""

import base64
import html.entities
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from bridge.errors import Json

MASK = "[masked]"
SHORT_SECRET = 8
"""A shorter secret is masked only as a word of its own, or ordinary text would be full of masks."""

_MIN_FRAGMENT = 4
_BATCH = 1000
"""Values that are searched at once. A search holds the GIL, so a huge reply is never searched in one piece."""
_ROWS_AT_ONCE = 50
_BASE64_PREFIX = 128
"""Characters of base64 that identify a secret. Spelling out all of a long token takes most of a second to compile."""
_QUOTE_END = re.compile(r'\.\.\.|"|\.?\Z')
_ENTITIES = {**html.entities.codepoint2name, ord("'"): "apos"}
_LINE_BREAK = r"(?:\s|&#x?\w{1,2};)*"
_BASE64_SIGNS = {"+": "(?:[+-]|%2[Bb])", "/": "(?:[/_]|%2[Ff])"}
# The digest, with the nonce and time beside it, is all that one needs to guess the password offline.
_PASSWORD_DIGEST = re.compile(r"""#PasswordDigest(?:["']|&quot;)(?:>|&gt;)([\w+/=]+)""")
_PROSE_AND_QUERIES = re.compile(r"""<!--.*?-->|>[^<]+|\?[^"'<>\s]+""", re.DOTALL)


class _Spelling(NamedTuple):
    """One way in which a secret may be written."""

    pattern: re.Pattern[str]
    literal: str = ""
    """Text that every match holds, and that is much quicker to search for."""


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = {secret.strip() for secret in secrets} - {""}
        # Separate patterns are searched many times faster than one with alternatives.
        self._spellings = [spelling for secret in self._secrets for spelling in _spellings_of(secret)]

    def mask_text(self, text: str) -> str:
        patterns = [each.pattern for each in self._spellings if each.literal in text]
        spans = [found.span() for pattern in patterns for found in pattern.finditer(text)]
        spans += [found.span(1) for found in _PASSWORD_DIGEST.finditer(text)]
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def mask_excerpt(self, text: str) -> str:
        """Mask one of our own messages, in which a shortened quote may end halfway through a secret."""
        text = self.mask_text(text)
        forms = [form for each in self._secrets for form in (each, html.escape(each, quote=False), _to_base64(each))]
        for cut in reversed([found.start() for found in _QUOTE_END.finditer(text)]):
            if length := max((_overlap(text[:cut], form) for form in forms), default=0):
                text = text[: cut - length] + MASK + text[cut:]
        return text

    def mask_json(self, value: Json) -> Json:
        """A masked copy, or the very same object if it holds no secret."""
        return self._masked_copy(value) if self._spellings and self._holds_secret(value) else value

    def mask_bytes(self, data: bytes) -> bytes:
        encoding, errors = _encoding_of(data)
        return self.mask_text(data.decode(encoding, errors)).encode(encoding, errors) if self._spellings else data

    def mask_document(self, data: bytes) -> bytes:
        """Mask the text, comments and queries of a WSDL or schema. Names stay, even one that equals a weak password."""
        if self.mask_bytes(data) == data:
            return data
        encoding, errors = _encoding_of(data)
        in_links = Masker(secret for secret in self._secrets if len(secret) >= SHORT_SECRET)  # so ?xsd=1 stays

        def masked(found: re.Match[str]) -> str:
            return (in_links if found[0].startswith("?") else self).mask_text(found[0])

        return _PROSE_AND_QUERIES.sub(masked, data.decode(encoding, errors)).encode(encoding, errors)

    def _holds_secret(self, value: Json) -> bool:
        return any(self.mask_text(text) != text for text in map("\0".join, _text_batches(value)))

    def _masked_copy(self, value: Json) -> Json:
        if isinstance(value, list) and len(value) > _ROWS_AT_ONCE:  # most rows hold no secret, and need no copy
            batches = (value[start : start + _ROWS_AT_ONCE] for start in range(0, len(value), _ROWS_AT_ONCE))
            return [item for batch in batches for item in self.mask_json(batch)]
        if isinstance(value, list):
            return [self._masked_copy(item) for item in value]
        if isinstance(value, dict):
            copy: dict[str, Json] = {}
            for key, item in value.items():
                name = self.mask_text(key)
                while name in copy:
                    name += "_"
                copy[name] = self._masked_copy(item)
            return copy
        if value is None or isinstance(value, bool):
            return value
        masked = self.mask_text(str(value))
        return value if masked == str(value) else masked


def _text_batches(value: Json) -> Iterator[Iterable[str]]:
    """The text of every string and number at any depth, and last each distinct key."""
    keys: set[str] = set()
    texts: list[str] = []
    containers: list[Json] = [[value]]
    while containers:
        items = containers.pop()
        if isinstance(items, dict):
            keys.update(items)
            items = items.values()
        for item in items:
            if isinstance(item, str):
                texts.append(item)
            elif isinstance(item, (dict, list)):
                containers.append(item)
            elif item is not None and not isinstance(item, bool):
                texts.append(str(item))
            if len(texts) == _BATCH:
                yield texts
                texts = []
    yield [*texts, *keys]


def _encoding_of(data: bytes) -> tuple[str, str]:
    """An encoding and error handler in which secrets can be found, and that leave all other bytes as they are."""
    encoding = json.detect_encoding(data)  # tells UTF-16 and UTF-32 from the first bytes of any text
    return ("utf-8", "surrogateescape") if encoding.startswith("utf-8") else (encoding, "replace")


def _overlap(text: str, secret: str) -> int:
    """How many characters of the start of the secret the text ends with."""
    lengths = range(min(len(secret), len(text)), _MIN_FRAGMENT - 1, -1)
    return next((length for length in lengths if text.endswith(secret[:length])), 0)


def _spellings_of(secret: str) -> list[_Spelling]:
    data = secret.encode(errors="replace")
    parts = re.findall(r"\s+|\S", secret)
    plain = "".join(r"(?:\s|\+|%20|&#x?\w{1,2};)+" if part.isspace() else _character_pattern(part) for part in parts)
    never_escaped = max(re.findall("[A-Za-z0-9]+", secret), key=len, default="")
    if len(secret) < SHORT_SECRET:
        encoded = _to_base64(secret)
        return [_Spelling(_whole_word(plain), never_escaped), _Spelling(_whole_word(re.escape(encoded)), encoded)]
    others = [data.hex(), data.hex().upper(), *(_base64_pattern(data, shift) for shift in range(3))]
    return [_Spelling(re.compile(plain), never_escaped), *(_Spelling(re.compile(each)) for each in others)]


def _whole_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){pattern}(?![^\W_])")


def _to_base64(secret: str) -> str:
    return base64.b64encode(secret.encode(errors="replace")).decode()


def _character_pattern(letter: str) -> str:
    """A pattern for one character: as it is, or escaped for XML (perhaps twice), a URL or JSON."""
    if letter.isascii() and letter.isalnum():
        return letter
    code = ord(letter)
    references = [f"#0*{code}", f"#x0*{code:x}", *([_ENTITIES[code]] if code in _ENTITIES else [])]
    percent = "".join(f"%{byte:02x}" for byte in letter.encode(errors="replace"))
    forms = [rf"(?i:&(?:amp;)*(?:{'|'.join(references)});|{percent}|\\u{code:04x})", rf"\\?{re.escape(letter)}"]
    if not letter.isascii():
        with suppress(UnicodeError):  # a Western byte that was read as UTF-8, and the reverse
            forms.append(re.escape(letter.encode("cp1252").decode("utf-8", "surrogateescape")))
            forms.append(re.escape(letter.encode().decode("cp1252")))
    return f"(?:{'|'.join(forms)})"


def _base64_pattern(data: bytes, shift: int) -> str:
    """A pattern for the secret inside longer base64, where it starts `shift` bytes into a group of three."""
    whole = base64.b64encode(bytes(shift) + data).decode()
    core = whole[-(-8 * shift // 6) : 8 * (shift + len(data)) // 6]
    start = _LINE_BREAK.join(_BASE64_SIGNS.get(sign, sign) for sign in core[:_BASE64_PREFIX])
    rest = rf"(?:{_LINE_BREAK}(?:[\w+/-]|%2[BbFf])){{0,{len(core[_BASE64_PREFIX:])}}}"
    return start + rest + r"(?:[\w+/]?={1,2})?"
