"""Tell from a name whether a field holds a secret, or an operation logs in. For traffic that no setting describes."""

import re
from functools import lru_cache
from typing import Literal

from bridge.contract.keys import local_name, transliterated

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = "password|passwd|passwrd|passwort|kennwort|pwd|pswd|passphrase|passcode|motdepasse|contrasena|wachtwoord"
_SECRET = re.compile(
    rf"(?:{_PASSWORD}|secret|credentials?)(?:hash|digest|md|sha|confirm(?:ation)?|repeat|again|text|value|new|old|enc)?$"
    r"|(?:api|access|app|application|auth|authentication|secret|private|licen[cs]e|developer|security|subscription)key$"
    r"|(?:api|access|app|auth|authentication|authorization|bearer|login|logon|refresh|security|sso|user|secret)token$"
    r"|(?:auth|authentication|login|logon|security|sso)(?:ticket|cookie)$"
    r"|(?:sess|session)(?:id|key|token|ticket|guid|handle|cookie)$|^authorization$|(?:secret|security)answer$"
)
_SHORT_SECRET = re.compile(r"(?:^| )(?:senha|parol|pw)$|^(?:(?:user|login|new|old|auth) )?(?:pass|pin)$")
_TOKEN = re.compile(r"(?:token|key|ticket|session|signature|hash|cookie|^sid|^auth)$")
_PAGING = re.compile(r"next|pag(?:e|ing|ination)|cursor|continu|scroll|resum|last|start|after|query|search|idempot")
_LOGIN_BLOCK = re.compile(
    r"^(?:user|api|app|client|requester|ws)?(?:auth|authentication|authenticate|credentials?|login|logon|security)"
    r"(?:info|data|details?|header|soapheader|block|context|params)?$|sessionheader$|usernametoken$"
)
_ACCOUNT = re.compile(
    r"^(?:user|usr|uid|login|logon|account|e?mail|company|client|tenant|domain|org|lang|locale|app|source|entity|version)"
)
_LOGS_IN = re.compile(r"(?:^| )(?:log ?[io]n|sign ?[io]n|authenticate)(?: |$)|^(?:auth|authentication|connect)$")
_SESSION = re.compile(r"(?:^| )(?:session|token|ticket|auth|sid)$")
_ABOUT_LOGINS = re.compile(
    r"\b(?:get|list|find|search|query|is|has|last|history|count|report|failed|attempts?|status|create|update|delete|by)\b"
)


@lru_cache(maxsize=4096)
def role_of(name: str) -> Literal["secret", "token", "login", "paging", ""]:
    """A `token`, such as `key`, is a secret only inside a `login` block or a header: elsewhere it finds a record."""
    words = _words(name)
    joined = words.replace(" ", "")
    if _SHORT_SECRET.search(words) or _SECRET.search(joined):
        return "secret"
    if _LOGIN_BLOCK.search(joined):
        return "login"
    if _PAGING.search(joined):
        return "paging"
    return "token" if _TOKEN.search(joined) else ""


def names_an_account(name: str) -> bool:
    """Whether the field goes with a password: a user name, a company or a language."""
    return bool(_ACCOUNT.match(_words(name)))


@lru_cache(maxsize=4096)
def logs_in(operation: str) -> bool:
    words = _words(operation)
    return bool(_LOGS_IN.search(words)) and not _ABOUT_LOGINS.search(words)


@lru_cache(maxsize=4096)
def mentions_a_session(name: str) -> bool:
    """As `OpenSession` and `token` do. That alone says little: a course has sessions too, and a help desk tickets."""
    return bool(_SESSION.search(_words(name))) and role_of(name) != "paging"


def _words(name: str) -> str:
    return " ".join(_WORD.findall(transliterated(local_name(name)[-100:]))).lower()
