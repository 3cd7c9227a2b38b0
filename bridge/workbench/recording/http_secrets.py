"""Find the secrets that travel beside a call's fields: in its URL, its HTTP headers and its SOAP headers."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

from bridge.backends.soap.secrets.masking import SHORT_SECRET
from bridge.backends.soap.secrets.names import role_of
from bridge.backends.soap.wsdl.documents import Element
from bridge.workbench.recording.traffic import RawExchange

_CREDENTIALS = ("secret", "token", "login")
_DIGEST_RESPONSE = re.compile(r'\bresponse="?(\w+)')
_SESSION_IN_PATH = re.compile(r";jsessionid=([^/?;]+)|/\(S\((\w+)\)\)", re.IGNORECASE)
_WS_SECURITY = ("}Nonce", "}SignatureValue")
"""Its passwords and tokens are known by their names, like any others."""


def http_secrets(exchange: RawExchange) -> Iterator[str]:
    yield from _in_url(exchange.url)
    for name, value in (*exchange.request.headers, *(exchange.reply.headers if exchange.reply else ())):
        yield from _in_header(name, value)


@lru_cache(maxsize=256)
def _in_header(name: str, value: str) -> list[str]:
    match name.lower():
        case "authorization" | "proxy-authorization":
            return list(_in_authorization(value))
        case "cookie":
            return list(_in_cookies(value.split(";")))
        case "set-cookie":  # some HAR files join several with line breaks
            return list(_in_cookies([line.partition(";")[0] for line in value.splitlines()]))
        case "www-authenticate" | "proxy-authenticate":
            return []
    is_credential = _is_credential(name.removeprefix("X-").removeprefix("x-"), value)
    return [value, value.rpartition(" ")[2]] if is_credential else []


def soap_header_secrets(header: "Element | None") -> Iterator[str]:
    """Most of these headers are not declared, and so are not recorded. A reply may still echo them."""
    for element in () if header is None else header.iterdescendants():
        for name, value in [(str(element.tag), element.text or ""), *element.items()]:
            if name.endswith(_WS_SECURITY) or _is_credential(name, value.strip()):
                yield value


def _is_credential(name: str, value: str) -> bool:
    role = role_of(name)
    return role == "secret" or (role in _CREDENTIALS and len(value) >= SHORT_SECRET)


def _in_url(url: str) -> Iterator[str]:
    for found in _SESSION_IN_PATH.finditer(url):
        yield found[1] or found[2]
    if "?" in url or "@" in url:
        with suppress(ValueError):
            parts = urlsplit(url)
            yield unquote(parts.password or "")
            yield from (value for name, value in parse_qsl(parts.query) if _is_credential(name, value))


def _in_authorization(value: str) -> Iterator[str]:
    scheme, _, credentials = value.strip().partition(" ")
    yield credentials or scheme
    yield from _DIGEST_RESPONSE.findall(credentials)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            password = base64.b64decode(credentials).partition(b":")[2]
            yield password.decode("latin-1")
            yield password.decode()


def _in_cookies(cookies: list[str]) -> Iterator[str]:
    """The secrets in cookies. A short value, such as a language, counts only if its name suggests a secret."""
    for cookie in cookies:
        name, _, value = (part.strip(' "') for part in cookie.partition("="))
        if len(value) >= SHORT_SECRET or role_of(name) == "secret":
            yield value
            yield unquote(value)
