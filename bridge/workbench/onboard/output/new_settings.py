"""The text of a fresh legacy-bridge.toml."""

import glob
import json
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import tomlkit

from bridge.contract.model import Contract
from bridge.contract.permissions import full_name
from bridge.errors import Json
from bridge.workbench.onboard.backend_kind import Analysis

_HEAD = """\
# The settings of this bridge. Edit freely: `legacy-bridge onboard` keeps your edits when it runs again.
"""
_TOOLS = """\
# An operation is closed until it is listed here. The commented lines are proposals, and a proposal is a guess:
# check it, then remove the # to open that operation. A write that is opened as a read has no journal, and is retried.
[tools]
"""
_STARTER = '# toolset = "toolset"  # serves the starter toolset in place of generated tools\n'


def settings_text(values: Mapping[str, Json], analysis: Analysis, remarks: Mapping[str, str], starter: bool) -> str:
    """`remarks` say why an operation is closed, in place of its evidence."""
    tools = dict(values["tools"])
    listed = {access: tools.pop(access) for access in ("read", "write")}
    globs = _globs(analysis.contract)
    lines: dict[str, list[str]] = {"read": [], "write": [], "unsure": []}
    for name, proposal in analysis.proposals.items():
        access = next((access for access in ("write", "read") if globs[name] in listed[access]), None)
        why = remarks.get(name) or f"proposed {proposal.access}: {'; '.join(proposal.evidence)}"
        lines[access or proposal.access].append(f"    {'# ' * (not access)}{_quoted(globs[name])},  # {_remark(why)}\n")
    unsure = ["# Unsure. Move each into the list where it belongs:\n", *(f"{line[4:]}" for line in lines["unsure"])]
    before = {key: values[key] for key in ("version", "backend", "python") if key in values}
    after = {key: value for key, value in values.items() if key not in before and key != "tools"}
    return "".join(
        [
            f"{_HEAD}{as_toml(before)}\n{_TOOLS}{_STARTER * (starter and 'toolset' not in tools)}{as_toml(tools)}",
            *(f"{access} = [\n{''.join(lines[access])}]\n" for access in listed),
            *(unsure if lines["unsure"] else ()),
            f"\n{as_toml(after)}" if after else "",
        ]
    )


def exact_globs(contract: Contract, operations: Collection[str]) -> list[str]:
    """For each operation, the glob that opens it and as little else as can be."""
    return [pattern for name, pattern in _globs(contract).items() if name in operations]


def as_toml(values: Mapping[str, Json]) -> str:
    return tomlkit.dumps({key: toml_item(value) for key, value in values.items()})


def toml_item(value: Json) -> Json:
    if isinstance(value, str):
        return tomlkit.value(_quoted(value))  # tomlkit's own escapes include some that tomllib does not read
    if isinstance(value, list | tuple):
        return [toml_item(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    items = {key: toml_item(item) for key, item in value.items()}
    if list(value) not in (["env"], ["file"]):
        return items
    secret = tomlkit.inline_table()
    secret.update(items)
    return secret


def _globs(contract: Contract) -> dict[str, str]:
    """A bare name would also open its namesakes in other port types."""
    operations = contract.operations.values()
    namesakes = Counter(operation.alias or operation.name for operation in operations)
    return {op.name: glob.escape(full_name(op) if namesakes[op.name] > 1 else op.name) for op in operations}


def _quoted(text: str) -> str:
    return '"' + "".join(_escaped(text)) + '"'


def _escaped(text: str) -> Iterator[str]:
    for letter in text:
        yield json.dumps(letter, ensure_ascii=False)[1:-1] if letter.isprintable() else f"\\U{ord(letter):08x}"


def _remark(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.shorten(re.sub(r"\S{200}", r"\g<0> ", printable), 300, placeholder="...")
