"""Which operations are open, as reads or as writes. All are closed until a glob opens them, whatever their names."""

import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from bridge.contract.model import Contract, Operation
from bridge.errors import close_matches

Access: TypeAlias = Literal["read", "write"]

_log = logging.getLogger(__name__)


def open_operations(contract: Contract, read: Sequence[str], write: Sequence[str]) -> dict[str, Access]:
    """The operations that the globs match, in the contract's order. One that both lists match is a write."""
    matches = _matches(contract, [*read, *write])
    writes = {name for glob in write for name in matches[glob]}
    reads = {name for glob in read for name in matches[glob]}
    return {
        name: "write" if name in writes else "read" for name in contract.operations if name in writes or name in reads
    }


def warn_of_mistakes(contract: Contract, read: Sequence[str], write: Sequence[str]) -> None:
    """Log a warning for each glob that matches nothing."""
    for glob, names in _matches(contract, [*read, *write]).items():
        if not names:
            hint = spelling_hint(re.sub(r"[*?]", "", glob), contract)
            _log.warning("%s matches no operation that can be called.%s", glob, hint)


def nearest(name: str, contract: Contract) -> list[str]:
    """Up to three operations that may have been meant by an unknown name."""
    containing = [each for each in contract.operations if name and name.lower() in each.lower()]
    return close_matches(name, contract.operations, limit=3) or containing[:3]


def full_name(operation: Operation) -> str:
    return f"{operation.group}.{operation.alias or operation.name}"


def _matches(contract: Contract, globs: Sequence[str]) -> dict[str, list[str]]:
    """The operations that each glob matches. Settings may list thousands of plain names, so those are looked up."""
    indexes = {dotted: _by_spelling(contract, dotted) for dotted in {"." in glob for glob in globs}}
    matches = {}
    for glob in globs:
        index = indexes["." in glob]
        spellings = [each for each in index if fnmatchcase(each, glob)] if re.search(r"[*?[]", glob) else [glob]
        matches[glob] = [name for spelling in spellings for name in index.get(spelling, ())]
    return matches


def _by_spelling(contract: Contract, dotted: bool) -> dict[str, list[str]]:
    """The operations under each spelling that a glob with a dot, or one without, is compared with."""
    index: dict[str, list[str]] = {}
    for name in contract.operations:
        spellings = [name]
        if dotted:
            spellings.append(full_name(contract.operations[name]))
        # Only `PortType.Get` and `Get_2` can have an alias, and decoding every cached operation would slow the start.
        elif ("." in name or name[-1:].isdigit()) and contract.operations[name].alias:
            alias = contract.operations[name].alias
            spellings = [alias] if "." in name else [name, alias]  # `Get*` must not open GetterService.Delete
        for spelling in spellings:
            index.setdefault(spelling, []).append(name)
    return index


def spelling_hint(name: str, contract: Contract) -> str:
    """A sentence that suggests the operation nearest to an unknown name, or nothing."""
    matches = nearest(name, contract)
    return f" Did you mean {matches[0]}?" if matches else ""
