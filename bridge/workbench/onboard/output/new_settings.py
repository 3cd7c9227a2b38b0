"""Write the text of a new legacy-bridge.toml, with a commented proposal for each operation."""

import glob
import json
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Mapping

import tomlkit

from bridge.contract.model import Contract
from bridge.contract.permissions import full_name
from bridge.errors import Json
from bridge.workbench.onboard.backend_kind import Analysis, ProposedRule

_HEAD = """\
# The settings of this bridge. Edit freely: `legacy-bridge onboard` keeps your edits when it runs again.
"""
_TOOLS = """\
# An operation is closed until it is listed here. The commented lines are proposals, and a proposal is a guess:
# check it, then remove the # to open that operation. A write that is opened as a read has no journal, and is retried.
[tools]
"""
_RULES = """\
# These operations may report a failure inside a normal reply, and without a rule such a write counts as applied.
# Each rule is a proposal: check it with someone who knows the service, then remove the # from its two lines.
"""
_STARTER = '# toolset = "toolset"  # serves the starter toolset, which needs no read or write list\n'


def settings_text(
    values: Mapping[str, Json],
    analysis: Analysis,
    remarks: Mapping[str, str],
    rules: Mapping[str, ProposedRule],
    has_starter: bool,
) -> str:
    """The whole file. An operation's comment is its entry in `remarks` or, failing that, its proposal."""
    tools = dict(values["tools"])
    listed = {access: tools.pop(access) for access in ("read", "write")}
    globs = _globs(analysis.contract)
    lines: dict[str, list[str]] = {"read": [], "write": [], "unsure": []}
    for name, proposal in analysis.proposals.items():
        access = next((access for access in ("write", "read") if globs[name] in listed[access]), None)
        reason = remarks.get(name) or f"proposed {proposal.access}: {'; '.join(proposal.evidence)}"
        line = f"{_quoted(globs[name])},  # {_comment_text(reason)}\n"
        lines[access or proposal.access].append(line if access else f"# {line}")
    before = {key: values[key] for key in ("version", "backend", "python") if key in values}
    after = {key: value for key, value in values.items() if key not in before and key != "tools"}
    text = f"{_HEAD}{as_toml(before)}\n{_TOOLS}"
    if has_starter and "toolset" not in tools:
        text += _STARTER
    text += as_toml(tools)
    for side in listed:
        text += f"{side} = [\n{textwrap.indent(''.join(lines[side]), '    ')}]\n"
    if lines["unsure"]:
        text += "# Unsure. Move each into the list where it belongs:\n" + "".join(lines["unsure"])
    text = f"{text}\n{as_toml(after)}" if after else text
    rules = {name: rule for name, rule in rules.items() if rule.setting}
    # A table for * would also apply to the login, which is not among the contract's operations.
    is_shared = len(rules) == len(globs) > 1 and len(set(rules.values())) == 1 and "login" not in values.get("auth", {})
    return _with_rules(text, {"*": next(iter(rules.values()))} if is_shared else rules)


def _with_rules(text: str, rules: Mapping[str, ProposedRule]) -> str:
    """Add each rule as a comment: in its operation's table if there is one, since TOML takes no second."""
    tables = ""
    for name, rule in rules.items():
        header = as_toml({"operations": {name: {"cache": 0}}}).partition("\n")[0]
        line = f"# {rule.setting}{'  # the values are a guess' if rule.is_guess else ''}\n"
        if f"\n{header}\n" in text:
            text = text.replace(f"\n{header}\n", f"\n{header}\n{line}", 1)
        else:
            tables += f"\n# {header}\n{line}"
    return f"{text}\n{_RULES}{tables}" if tables else text


def exact_globs(contract: Contract, operations: Collection[str]) -> list[str]:
    """For each of these operations, the narrowest glob that opens it."""
    return [pattern for name, pattern in _globs(contract).items() if name in operations]


def as_toml(values: Mapping[str, Json]) -> str:
    return tomlkit.dumps({key: toml_item(value) for key, value in values.items()})


def inline_toml(value: Json) -> str:
    """A value on one line. The keys of a table must need no quotes."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {inline_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    return _quoted(value) if isinstance(value, str) else json.dumps(value)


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
    """Each operation's glob. It includes the port type if the bare name would open others too."""
    operations = contract.operations.values()
    name_counts = Counter(operation.alias or operation.name for operation in operations)
    return {op.name: glob.escape(full_name(op) if name_counts[op.name] > 1 else op.name) for op in operations}


def _quoted(text: str) -> str:
    """A TOML string, in which every unprintable character is escaped."""
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(letter: str) -> str:
    return json.dumps(letter, ensure_ascii=False)[1:-1] if letter.isprintable() else f"\\U{ord(letter):08x}"


def _comment_text(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.shorten(re.sub(r"\S{200}", r"\g<0> ", printable), 300, placeholder="...")
