"""Mask the secrets of a recorded call: by the name of a field, by its place, and by values that were seen before."""

import base64
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from operator import methodcaller
from typing import TypeAlias

from cachetools import LRUCache

from bridge.backends.soap.secrets.masking import MASK, SHORT_SECRET, Masker
from bridge.backends.soap.secrets.names import logs_in, mentions_a_session, names_an_account, role_of
from bridge.contract import keys
from bridge.errors import Json
from bridge.json_values import leaves
from bridge.workbench.recording.call import RecordedCall, RecordedFault

KeyPath: TypeAlias = tuple[str, ...]

_RECENT = 24
"""How many secrets are looked for inside longer text, in any spelling. Older ones are found only as a whole value."""
_LONGEST_SPELT = 256
_LONG_TOKEN = 16
_NOT_A_TOKEN = re.compile(r"\s|://|@|^\d{4}-\d\d-\d\d|^[\d.]*\.\d+$")
_SCALARS = frozenset({str, int, float})
_IN_TEXT = re.compile(
    r"""<(?:[\w.-]{1,40}:)?([\w.-]{1,80})(?:\s[^<>]{0,400})?(?<!/)>(?:<!\[CDATA\[)?([^<]+?)(?:\]\]>)?(?=</)"""
    r"""|\b(\w{1,80})(?:=["']?|"\s?:\s?")([^\s"'&;<>]+)"""
)
"""A name and its value in XML, JSON or a URL that travels as text."""


@dataclass(frozen=True)
class KnownSecrets:
    """What the settings say about secrets."""

    values: Collection[str] = ()
    hidden: Mapping[str, Mapping[KeyPath, bool]] = field(default_factory=dict)
    """The hidden fields of each operation, and whether each holds a secret, which is then masked in echoes too."""
    login: str | None = None
    token: str | None = None
    """The path of the session token in the reply to `login`."""


class CallMasker:
    """Remembers each secret that it finds, to mask it in later calls too."""

    def __init__(self, known: KnownSecrets | None = None) -> None:
        self._known = known or KnownSecrets()
        self._seen: set[str] = set()
        self._recent: LRUCache[str, None] = LRUCache(_RECENT)

    def mask(self, call: RecordedCall, secrets: Iterable[str] = ()) -> RecordedCall:
        found = list(secrets)
        arguments = self._mask_arguments(call.operation, call.arguments, found)
        is_login = call.operation == self._known.login or logs_in(call.operation)
        if is_login and MASK not in _flattened(arguments)[1]:
            found += _unnamed_passwords(arguments)
        may_log_in = arguments != call.arguments or mentions_a_session(call.operation)
        if is_login or (may_log_in and _trades_credentials(arguments, call)):
            fields = (path.rpartition(".")[2] for path, _ in leaves(call.result))
            is_login = is_login or any(map(mentions_a_session, (call.operation, *fields)))
            found += self._session_tokens(call, is_login)
        fault = call.fault
        failure = fault and [fault.code, fault.text, list(fault.parents), fault.detail]
        parts = [arguments, call.result, _mask_named(call.headers, found, in_login=True), failure]
        names, texts = _flattened(parts)
        if keys.VALUE in names or "Value" in names or any(map(role_of, names)):  # most replies need no copy
            parts[1], parts[3] = _mask_named(call.result, found, in_login=is_login), _mask_named(failure, found)
            texts = _flattened(parts)[1]
        arguments, result, headers, failure = self._mask_values(parts, texts, found)
        fault = RecordedFault(failure[0], failure[1], tuple(failure[2]), failure[3]) if failure else None
        return RecordedCall(call.operation, arguments, result, fault, headers, call.is_answered)

    def mask_fields(self, operation: str, arguments: dict[str, Json]) -> Json:
        """The arguments with only those secrets masked that their place or name gives away. Nothing is remembered."""
        return _changed(self._mask_arguments(operation, arguments, []), _mask_named_in_text)

    def _mask_arguments(self, operation: str, arguments: Json, found: list[str]) -> Json:
        for path, is_secret in self._known.hidden.get(operation, {}).items():
            arguments = _mask_at(arguments, path, found if is_secret else [])
        return _mask_named(arguments, found)

    def _session_tokens(self, call: RecordedCall, is_login: bool) -> Iterator[str]:
        """The values of a reply that may be a session. Unless the call is surely a login, only long ones count."""
        values = {path: str(value) for path, value in leaves(call.result) if not isinstance(value, bool)}
        for path, text in [*values.items(), *leaves(call.headers, keys.HEADERS)]:
            if call.operation == self._known.login and (path.replace("[]", "") or keys.VALUE) == self._known.token:
                yield str(text)
        named: list[str] = []
        _mask_named(call.result, named, in_login=is_login)
        if any(len(each) >= SHORT_SECRET for each in named):
            return  # the other values are then the user's id and the like
        for path, text in values.items():
            if is_login and text.startswith("<"):
                yield from (text, *(each for each in re.findall(r">([^<\s]+)<", text) if len(each) >= _LONG_TOKEN))
            if "[]" in path or _NOT_A_TOKEN.search(text):
                continue
            has_digit = any(map(str.isdigit, text))
            if is_login:
                shortest = 4 if len(values) == 1 else SHORT_SECRET
                if len(text) >= (shortest if has_digit else _LONG_TOKEN):
                    yield text
            elif len(text) >= _LONG_TOKEN and (has_digit or len(values) == 1):
                yield text

    def _mask_values(self, parts: Json, texts: list[str], found: list[str]) -> Json:
        """A short secret is masked only in the call that holds it, since ordinary values may equal it."""
        text = "\0".join(texts)
        if _may_hold_names(text):
            found += (each for part in texts for each in _named_in_text(part))
        in_this_call = {each.strip() for each in found} - {"", MASK} | self._seen.intersection(texts)
        for secret in in_this_call:
            if len(secret) >= SHORT_SECRET:
                self._seen.add(secret)
                self._recent[secret] = None
        secrets = {*self._known.values, *in_this_call, *self._recent}
        suspects = [secret for secret in secrets if any(map(text.__contains__, _traces(secret)))]
        for secret in sorted(suspects, key=lambda each: (-len(each), each)):
            if len(secret) >= SHORT_SECRET and secret in text:  # nearly always enough, and no pattern is compiled
                parts = _changed(parts, methodcaller("replace", secret, MASK))
                text = text.replace(secret, MASK)
            if any(map(text.__contains__, _traces(secret))):
                parts = _changed(parts, _masker_for(secret).mask_text)
        return parts


def _flattened(value: Json) -> tuple[set[str], list[str]]:
    """The keys at any depth, and each single value as text. It runs for every value of a recording, so speed counts."""
    names: set[str] = set()
    texts: list[str] = []
    level = [value]
    while level:
        texts += [str(each) for each in level if type(each) in _SCALARS]
        containers, level = [each for each in level if type(each) not in _SCALARS and each and each is not True], []
        for each in containers:
            if isinstance(each, dict):
                names.update(each)
                level += each.values()
            else:
                level += each
    return names, texts


def _mask_named(value: Json, found: list[str], *, in_login: bool = False) -> Json:
    """A copy in which each field with the name of a secret is masked. Their values are added to `found`."""
    if isinstance(value, list):
        return [_mask_named(item, found, in_login=in_login) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {}
    for key, item in value.items():
        role = role_of(_label(value) if key in ("value", "Value") else key)
        may_be_session = (in_login and role == "login") or key.lower() in ("session", "sid")
        is_secret = role == "secret" or (in_login and role == "token") or (may_be_session and _is_long(item))
        if not isinstance(item, (dict, list)):
            copy[key] = _mask_all(item, found) if is_secret else item
        elif is_secret and not _has_fields(item):
            copy[key] = _mask_all(item, found)
        else:
            opens_login = role in ("login", "secret") or key == keys.HEADERS
            copy[key] = _mask_named(item, found, in_login=opens_login or (in_login and role != "paging"))
    return copy


def _is_long(value: Json) -> bool:
    """Tells a session in a header called `Auth` from the user name in a field called `login`."""
    return isinstance(value, str) and len(value) >= _LONG_TOKEN and not _NOT_A_TOKEN.search(value)


def _label(pair: dict[str, Json]) -> str:
    """The name in a pair such as `{"name": "password", "value": ...}`."""
    return next((pair[key] for key in ("name", "Name", "key", "Key") if isinstance(pair.get(key), str)), "")


def _has_fields(value: Json) -> bool:
    """False for a list of texts, and for a text with attributes."""
    if isinstance(value, list):
        return any(map(_has_fields, value))
    return isinstance(value, dict) and keys.VALUE not in value


def _mask_all(value: Json, found: list[str]) -> Json:
    if isinstance(value, list):
        return [_mask_all(item, found) for item in value]
    if isinstance(value, dict):
        masked = [keys.VALUE] if keys.VALUE in value else [key for key in value if key != keys.TYPE]
        return value | {key: _mask_all(value[key], found) for key in masked}
    if value is None or value == "" or isinstance(value, bool):
        return value
    found.append(str(value))
    return MASK


def _mask_at(value: Json, path: KeyPath, found: list[str]) -> Json:
    if not path:
        return _mask_all(value, found)
    if not isinstance(value, dict) or path[0] not in value:
        return value
    return {**value, path[0]: _mask_at(value[path[0]], path[1:], found)}


def _unnamed_passwords(arguments: Json) -> list[str]:
    """In a login whose fields have names such as `arg1`, any text may be the password."""
    texts = ((path, value) for path, value in leaves(arguments) if isinstance(value, str))
    return [value for path, value in texts if not names_an_account(path.rpartition(".")[2])]


def _trades_credentials(masked: Json, call: RecordedCall) -> bool:
    """Whether the request gives nothing but an account and its secret, and the reply holds no rows."""
    given = [(path, value) for path, value in leaves(masked) if not path.startswith(keys.HEADERS)]
    others = [path.rpartition(".")[2] for path, value in given if value != MASK]
    return (
        (len(others) < len(given) or mentions_a_session(call.operation))
        and all(map(names_an_account, others))
        and not any("[]" in path for path, _ in leaves(call.result, max_items=1))
    )


def _may_hold_names(text: str) -> bool:
    return "<" in text or "=" in text or '"' in text


def _named_in_text(text: str) -> Iterator[str]:
    if _may_hold_names(text):
        for element, content, name, value in _IN_TEXT.findall(text):
            if role_of(element or name) == "secret":
                yield content or value


def _mask_named_in_text(text: str) -> str:
    for secret in list(_named_in_text(text)):
        text = text.replace(secret, MASK)
    return text


def _changed(value: Json, mask: Callable[[str], str]) -> Json:
    """A copy with `mask` applied to each text and number. The names of fields stay, even one that equals a password."""
    if isinstance(value, dict):
        return {key: _changed(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_changed(item, mask) for item in value]
    if value is None or isinstance(value, bool):
        return value
    masked = mask(str(value))
    return value if masked == str(value) else masked


@lru_cache(maxsize=4 * _RECENT)
def _traces(secret: str) -> list[str]:
    """Texts of which one is there wherever the secret is, escaped or encoded. They are quick to search for."""
    data = secret.encode(errors="replace")[:_LONGEST_SPELT]
    plain = max(re.findall(r"[A-Za-z0-9]+", secret), key=len, default="")
    encoded = [
        base64.b64encode(bytes(shift) + data).decode()[2 * shift : 4 * (shift + len(data)) // 3] for shift in range(3)
    ]
    cores = [max(re.split(r"[+/]", each), key=len)[:12] for each in encoded]
    if len(secret) < SHORT_SECRET:
        return [plain, cores[0]]
    return [plain, data.hex(), data.hex().upper(), *cores]


@lru_cache(maxsize=4 * _RECENT)
def _masker_for(secret: str) -> Masker:
    return Masker([secret])
