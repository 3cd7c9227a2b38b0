"""Finds secrets in what a backend says, in the spellings in which software echoes them, and masks them."""

import base64
import html.entities
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from bridge.backends.soap.charsets import wide_encoding
from bridge.errors import Json

MASK = "[masked]"
SHORT = 8
"""A secret with fewer characters than this is masked only as a word of its own, or ordinary text would be riddled."""

_LEAST_FRAGMENT = 4
_SPELT_OUT = 128
"""Characters of base64 that identify a secret. Spelling out all of a long token takes most of a second to compile."""
_CUT = re.compile(r'\.\.\.|"|\.?\Z')
_ENTITIES = {**html.entities.codepoint2name, ord("'"): "apos"}
_BREAK = r"(?:\s|&#x?\w{1,2};)*"
_BASE64_SIGNS = {"+": "(?:[+-]|%2[Bb])", "/": "(?:[/_]|%2[Ff])"}
# The digest, with the nonce and time beside it, is all that one needs to guess the password offline.
_PASSWORD_DIGEST = re.compile(r"""#PasswordDigest(?:["']|&quot;)(?:>|&gt;)([\w+/=]+)""")
_PROSE_AND_QUERIES = re.compile(r"""<!--.*?-->|>[^<]+|\?[^"'<>\s]+""", re.DOTALL)


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = {secret.strip() for secret in secrets} - {""}
        # Apart, they are searched many times faster than as alternatives, and `re` keeps each compiled.
        self._patterns = [re.compile(spelling) for secret in self._secrets for spelling in _spellings(secret)]

    def text(self, text: str) -> str:
        spans = [found.span() for pattern in self._patterns for found in pattern.finditer(text)]
        spans += [found.span(1) for found in _PASSWORD_DIGEST.finditer(text)]
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def sentence(self, text: str) -> str:
        """For our own messages, which may quote the backend only in part, and so end halfway through a secret."""
        text = self.text(text)
        forms = [form for each in self._secrets for form in (each, html.escape(each, quote=False), _in_base64(each))]
        for cut in reversed([found.start() for found in _CUT.finditer(text)]):
            if length := max((_overlap(text[:cut], form) for form in forms), default=0):
                text = text[: cut - length] + MASK + text[cut:]
        return text

    def value(self, value: Json) -> Json:
        """The very same object if it holds no secret."""
        if not self._patterns or self.text(whole := "\0".join(_texts(value))) == whole:
            return value
        return self._copy(value)

    def message(self, data: bytes) -> bytes:
        encoding, errors = _codec(data)
        return self.text(data.decode(encoding, errors)).encode(encoding, errors) if self._patterns else data

    def document(self, data: bytes) -> bytes:
        """A WSDL or schema, whose names stay as they are: one that equals a weak password is no echo of it."""
        if self.message(data) == data:
            return data
        encoding, errors = _codec(data)
        in_links = Masker(secret for secret in self._secrets if len(secret) >= SHORT)  # ?xsd=1 is no echo either

        def masked(found: re.Match[str]) -> str:
            return (in_links if found[0].startswith("?") else self).text(found[0])

        return _PROSE_AND_QUERIES.sub(masked, data.decode(encoding, errors)).encode(encoding, errors)

    def _copy(self, value: Json) -> Json:
        if isinstance(value, list):
            return [self._copy(item) for item in value]
        if isinstance(value, dict):
            copy: dict[str, Json] = {}
            for key, item in value.items():
                name = self.text(key)
                while name in copy:
                    name += "_"
                copy[name] = self._copy(item)
            return copy
        if value is None or isinstance(value, bool):
            return value
        masked = self.text(str(value))
        return value if masked == str(value) else masked


def _texts(value: Json) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            yield from item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
        elif item is not None and not isinstance(item, bool):
            yield str(item)


def _codec(data: bytes) -> tuple[str, str]:
    wide = wide_encoding(data)
    return (wide, "replace") if wide else ("utf-8", "surrogateescape")


def _overlap(text: str, secret: str) -> int:
    """How many characters of the start of the secret the text ends with."""
    lengths = range(min(len(secret), len(text)), _LEAST_FRAGMENT - 1, -1)
    return next((length for length in lengths if text.endswith(secret[:length])), 0)


def _spellings(secret: str) -> list[str]:
    data = secret.encode(errors="replace")
    plain = "".join(r"(?:\s|\+|%20|&#x?\w{1,2};)+" if part.isspace() else _letter(part) for part in _parts(secret))
    if len(secret) < SHORT:
        return [rf"(?<![^\W_])(?:{plain}|{re.escape(_in_base64(secret))})(?![^\W_])"]
    return [plain, data.hex(), data.hex().upper(), *(_base64(data, shift) for shift in range(3))]


def _in_base64(secret: str) -> str:
    return base64.b64encode(secret.encode(errors="replace")).decode()


def _parts(secret: str) -> list[str]:
    return re.findall(r"\s+|\S", secret)


def _letter(letter: str) -> str:
    """As it is, or escaped for XML (perhaps twice), a URL or JSON."""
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


def _base64(data: bytes, shift: int) -> str:
    """The characters that depend on the secret alone, when it starts `shift` bytes into a group of three."""
    whole = base64.b64encode(bytes(shift) + data).decode()
    core = whole[-(-8 * shift // 6) : 8 * (shift + len(data)) // 6]
    start = _BREAK.join(_BASE64_SIGNS.get(sign, sign) for sign in core[:_SPELT_OUT])
    rest = rf"(?:{_BREAK}(?:[\w+/-]|%2[BbFf])){{0,{len(core[_SPELT_OUT:])}}}"
    return start + rest + r"(?:[\w+/]?={1,2})?"
