"""Mask secrets in what a backend sends back, however they are escaped or encoded."""

import base64
import html.entities
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from bridge.errors import Json

MASK = "[masked]"
SHORT_SECRET = 8
"""A shorter secret is masked only as a word of its own, or ordinary text would be full of masks."""

_MIN_FRAGMENT = 4
_BASE64_PREFIX = 128
"""Characters of base64 that identify a secret. Spelling out all of a long token takes most of a second to compile."""
_QUOTE_END = re.compile(r'\.\.\.|"|\.?\Z')
_ENTITIES = {**html.entities.codepoint2name, ord("'"): "apos"}
_LINE_BREAK = r"(?:\s|&#x?\w{1,2};)*"
_BASE64_SIGNS = {"+": "(?:[+-]|%2[Bb])", "/": "(?:[/_]|%2[Ff])"}
# The digest, with the nonce and time beside it, is all that one needs to guess the password offline.
_PASSWORD_DIGEST = re.compile(r"""#PasswordDigest(?:["']|&quot;)(?:>|&gt;)([\w+/=]+)""")
_PROSE_AND_QUERIES = re.compile(r"""<!--.*?-->|>[^<]+|\?[^"'<>\s]+""", re.DOTALL)


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = {secret.strip() for secret in secrets} - {""}
        # Separate patterns are searched many times faster than one with alternatives.
        self._patterns = [re.compile(spelling) for secret in self._secrets for spelling in _patterns_for(secret)]

    def mask_text(self, text: str) -> str:
        spans = [found.span() for pattern in self._patterns for found in pattern.finditer(text)]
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
        if not self._patterns:
            return value
        all_text = "\0".join(_texts(value))
        return value if self.mask_text(all_text) == all_text else self._masked_copy(value)

    def mask_bytes(self, data: bytes) -> bytes:
        encoding, errors = _encoding_of(data)
        return self.mask_text(data.decode(encoding, errors)).encode(encoding, errors) if self._patterns else data

    def mask_document(self, data: bytes) -> bytes:
        """Mask the text, comments and queries of a WSDL or schema. Names stay, even one that equals a weak password."""
        if self.mask_bytes(data) == data:
            return data
        encoding, errors = _encoding_of(data)
        in_links = Masker(secret for secret in self._secrets if len(secret) >= SHORT_SECRET)  # so ?xsd=1 stays

        def masked(found: re.Match[str]) -> str:
            return (in_links if found[0].startswith("?") else self).mask_text(found[0])

        return _PROSE_AND_QUERIES.sub(masked, data.decode(encoding, errors)).encode(encoding, errors)

    def _masked_copy(self, value: Json) -> Json:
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


def _texts(value: Json) -> Iterator[str]:
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            yield from item
            stack += item.values()
        elif isinstance(item, list):
            stack += item
        elif item is not None and not isinstance(item, bool):
            yield str(item)


def _encoding_of(data: bytes) -> tuple[str, str]:
    """An encoding and error handler in which secrets can be found, and that leave all other bytes as they are."""
    encoding = json.detect_encoding(data)  # tells UTF-16 and UTF-32 from the first bytes of any text
    return ("utf-8", "surrogateescape") if encoding.startswith("utf-8") else (encoding, "replace")


def _overlap(text: str, secret: str) -> int:
    """How many characters of the start of the secret the text ends with."""
    lengths = range(min(len(secret), len(text)), _MIN_FRAGMENT - 1, -1)
    return next((length for length in lengths if text.endswith(secret[:length])), 0)


def _patterns_for(secret: str) -> list[str]:
    data = secret.encode(errors="replace")
    parts = re.findall(r"\s+|\S", secret)
    plain = "".join(r"(?:\s|\+|%20|&#x?\w{1,2};)+" if part.isspace() else _character_pattern(part) for part in parts)
    if len(secret) < SHORT_SECRET:
        return [rf"(?<![^\W_])(?:{plain}|{re.escape(_to_base64(secret))})(?![^\W_])"]
    return [plain, data.hex(), data.hex().upper(), *(_base64_pattern(data, shift) for shift in range(3))]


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
