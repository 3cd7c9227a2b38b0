"""A bridge as a client sees it: a command to start, or an address to call."""

import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from bridge.contract.keys import without_accents
from bridge.settings.field_types import Secret

LONGEST_NAME = 12
"""Clients put the server's name before each tool's, and limit the length of the two together."""


@dataclass(frozen=True, slots=True)
class Local:
    command: str
    args: Sequence[str]
    variables: Sequence[str] = ()
    """The environment variables that it needs. Most clients pass on only those that their settings name."""


@dataclass(frozen=True, slots=True)
class Remote:
    url: str
    token_variable: str | None = None
    """The environment variable that holds the bearer token."""


def this_installation(*flags: str, settings: BaseModel | None = None) -> Local:
    """`serve` with these flags, whatever the client's folder and PATH. Paths among the flags must be absolute."""
    sections = [section for name, section in settings or () if name != "http"]  # whose tokens stdio has no use for
    variables = tuple(dict.fromkeys(_variables(sections)))
    scripts = sysconfig.get_path("scripts")
    # On Windows, `which` looks in the working folder first.
    if (script := shutil.which("legacy-bridge", path=scripts)) and script.startswith(scripts):
        return Local(script, ("serve", *flags), variables)
    return Local(sys.executable, ("-P", "-m", "bridge", "serve", *flags), variables)


def server_name(text: str) -> str:
    """A name that every client takes, as like this text as may be."""
    words = re.findall(r"[a-z0-9]+", without_accents(text).lower())
    return "-".join(words).lstrip("0123456789-")[:LONGEST_NAME].rstrip("-") or "legacy"


def _variables(value: object) -> Iterator[str]:
    if isinstance(value, Secret):
        yield from filter(None, [value.env])
    elif isinstance(value, BaseModel | dict):
        yield from _variables(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _variables(item)
