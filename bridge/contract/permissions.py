"""Which operations are open, and as what. All are closed until a glob opens them: a name is no evidence."""

import difflib
import fnmatch
import logging
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from bridge.contract.model import Contract, Operation

Access: TypeAlias = Literal["read", "write"]

_log = logging.getLogger(__name__)


def open_operations(contract: Contract, read: Sequence[str], write: Sequence[str]) -> dict[str, Access]:
    """In the order of the contract. Write wins."""
    matches = _matches(contract, [*read, *write])
    writes = {name for glob in write for name in matches[glob]}
    reads = {name for glob in read for name in matches[glob]}
    return {
        name: "write" if name in writes else "read" for name in contract.operations if name in writes or name in reads
    }


def warn_of_mistakes(contract: Contract, read: Sequence[str], write: Sequence[str]) -> None:
    for glob, names in _matches(contract, [*read, *write]).items():
        if not names:
            hint = "".join(f" Did you mean {name}?" for name in nearest(re.sub(r"[*?]", "", glob), contract)[:1])
            _log.warning("%s matches no operation that can be called.%s", glob, hint)


def nearest(name: str, contract: Contract) -> list[str]:
    names = {each.lower(): each for each in reversed(list(contract.operations))}
    wanted = name[:200].lower()
    close = difflib.get_close_matches(wanted, names) or [each for each in names if wanted and wanted in each][:3]
    return [names[each] for each in close]


def full_name(operation: Operation) -> str:
    return f"{operation.group}.{operation.alias or operation.name}"


def _matches(contract: Contract, globs: Sequence[str]) -> dict[str, list[str]]:
    """For each glob. Settings may list thousands of plain names, so those are looked up rather than searched for."""
    plain: dict[str, list[str]] = {glob: [] for glob in globs if not re.search(r"[*?[]", glob)}
    for dot in {"." * ("." in glob) for glob in plain}:
        for name in contract.operations:
            for spelling in _names(contract, name, dot):
                if spelling in plain and ("." in spelling) == bool(dot):
                    plain[spelling].append(name)
    return {glob: plain[glob] if glob in plain else _matching(contract, glob) for glob in globs}


def _matching(contract: Contract, glob: str) -> list[str]:
    if glob == "*":
        return list(contract.operations)
    matches = re.compile(fnmatch.translate(glob)).match
    return [name for name in contract.operations if any(map(matches, _names(contract, name, glob)))]


def _names(contract: Contract, name: str, glob: str) -> list[str]:
    if "." in glob:
        return [name, full_name(contract.operations[name])]
    # Only `PortType.Get` and `Get_2` can have an alias, and decoding every cached operation would slow the start.
    if not ("." in name or name[-1:].isdigit()) or not (alias := contract.operations[name].alias):
        return [name]
    return [alias] if "." in name else [name, alias]  # `Get*` must not open GetterService.Delete
