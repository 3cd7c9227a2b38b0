"""What a server asks for when it answers 401, and how to say that it would not let us in."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass

from bridge.backends.interface import LoginRefused, NotSent
from bridge.backends.soap import charsets
from bridge.backends.soap.wire.failures import Rejected
from bridge.backends.soap.wire.http.request import Origin
from bridge.backends.soap.wire.http.response import Response

_ITEM = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^,"])+')
_SCHEME = re.compile(r"([\w-]+)(?:\s+(?![\s=])(.*))?", re.DOTALL)
_REASON = re.compile(r"<(?:\w+:)?(?:faultstring|Text)\b[^<>]*>([^<]+)<")
_SETTINGS = {"basic": "basic", "digest": "digest", "ntlm": "ntlm", "negotiate": "ntlm", "bearer": "bearer"}


@dataclass(frozen=True, slots=True)
class Challenge:
    scheme: str
    """In lower case, as are the names of the parameters."""
    token: str
    """What follows the scheme's name, for those that take no parameters."""
    parameters: dict[str, str]


def challenges(response: Response) -> list[Challenge]:
    found: list[Challenge] = []
    for item in _items(response.headers.get("www-authenticate", "")):
        if opening := _SCHEME.fullmatch(item):
            item = opening[2] or ""
            found.append(Challenge(opening[1].lower(), item, {}))
        if found:
            found[-1].parameters.update(parameters(item))
    return found


def parameters(header: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in _items(header))
    return {name.strip().lower(): _unquoted(value.strip()) for name, equals, value in pairs if equals}


def require_service(response: Response, origin: Origin) -> None:
    """A handshake that met an overloaded server has shown nothing about the login that it takes."""
    if response.status in (429, 502, 503, 504):
        raise NotSent(f"The call was not sent, because {origin} answered the login with HTTP {response.status}.")


def refusal(response: Response, origin: Origin, tried: str) -> LoginRefused:
    """`tried` names the settings that were used, if any."""
    offered = list(dict.fromkeys(_SETTINGS[each.scheme] for each in challenges(response) if each.scheme in _SETTINGS))
    answer = f"HTTP {response.status}{_its_words(response)}"
    if not tried:
        fix = f"Set {' or '.join(offered)} under [auth]." if offered else "Set its credentials under [auth]."
        return LoginRefused(f"{origin} needs a login ({answer}). {fix}")
    if offered and tried not in offered and tried in _SETTINGS:
        return Rejected(f"{origin} does not take {tried} ({answer}). Set {' or '.join(offered)} under [auth] instead.")
    asked = f" It asks for {' or '.join(offered)}." if offered and tried not in offered else ""
    return Rejected(f"{origin} refused the login ({answer}).{asked} Check {tried} under [auth].")


def _its_words(response: Response) -> str:
    text = charsets.decode(response.body[:100_000], response.headers.get("content-type", ""))[0]
    found = _REASON.search(text)
    words = " ".join(html.unescape(found[1]).split()) if found else charsets.html_title(text)
    return f': "{words[:200]}{"..." * (len(words) >= 200)}"' if words else ""


def _items(header: str) -> list[str]:
    with suppress(UnicodeError):  # headers are read as Latin-1, and go out as UTF-8
        header = header.encode("latin-1").decode()
    return [item.strip() for item in _ITEM.findall(header)]


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value.startswith('"') else value
