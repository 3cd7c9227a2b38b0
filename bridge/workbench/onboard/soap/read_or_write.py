"""Guess whether a SOAP operation reads or writes, from its name, its documentation and its reply."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, TypeAlias

from bridge.contract.field_paths import outline
from bridge.contract.model import Contract, Operation, RecordType
from bridge.contract.search import words
from bridge.workbench.onboard.backend_kind import Proposal

_Evidence: TypeAlias = tuple[Literal["read", "write"], str]

_READ_VERBS = """
    browse calc calculate check compare consult consulta convert count describe download echo enquire enquiry estimate
    exist exists fetch find get has info inq inquire inquiry is list lookup ping preview qry query read retrieve return
    search select show status track validate verify view
"""
_WRITE_VERBS = """
    abort accept activate add append apply approve archive assign attach authenticate authorize book buy cancel capture
    change charge checkin checkout clear clone close commit confirm copy create deactivate del delete destroy detach
    disable disconnect edit enable erase execute generate grant import ins insert issue lock login logoff logon logout
    mark merge modify move pay place post publish purge put reboot refund register reject release remove rename renew
    replace reserve reset restore resume revoke run save send set start stop store submit subscribe suspend transfer
    unlock unsubscribe upd update upgrade upload upsert void write
"""
_VERBS: dict[str, Literal["read", "write"]] = {
    **dict.fromkeys(_READ_VERBS.split(), "read"),
    **dict.fromkeys(_WRITE_VERBS.split(), "write"),
}
_ALSO_NOUNS = frozenset({"count", "info", "list", "return", "status", "track", "view", "is", "has", "check"})
_SIDE_EFFECT_WORDS = frozenset({"next", "new", "token", "session"})
_OPENING_WORDS = 6


def propose(contract: Contract, operation: Operation) -> Proposal:
    signs = [*_name_evidence(operation), *_documentation_evidence(operation), *_reply_evidence(contract, operation)]
    sides = {side for side, _ in signs}
    evidence = tuple(clause for _, clause in signs)
    if len(sides) == 1:
        return Proposal(sides.pop(), evidence)
    if sides:
        return Proposal("unsure", (*evidence, "these signs disagree"))
    lists = [path for path, member in islice(outline(contract, operation.output), 20) if member.repeats]
    shape = [f"its reply holds a list, {lists[0]}, which a write's may too"] if lists else []
    return Proposal("unsure", ("neither its name nor its documentation has a verb that tells", *shape))


def _name_evidence(operation: Operation) -> Iterator[_Evidence]:
    name = " ".join(words(operation.alias or operation.name))
    for split in ("check in", "check out", "log in", "log on", "log off", "log out", "look up"):
        name = f" {name} ".replace(f" {split} ", f" {split.replace(' ', '')} ")
    parts = name.split()
    verbs = [word for word in dict.fromkeys(parts) if word in _VERBS]
    if verbs and _VERBS[verbs[0]] == "write":
        verbs = [word for word in verbs if word not in _ALSO_NOUNS]  # UpdateStatus, DeleteList
    sides = {_VERBS[word]: word for word in reversed(verbs)}
    for side, word in reversed(sides.items()):
        yield side, f'its name has "{word}"'
    hint = next((word for word in parts if word in _SIDE_EFFECT_WORDS), None)
    if list(sides) == ["read"] and hint:
        yield "write", f'its name has "{hint}", so it may make or use up something'


def _documentation_evidence(operation: Operation) -> Iterator[_Evidence]:
    for word in words(operation.documentation[:200])[:_OPENING_WORDS]:
        forms = (word, word.removesuffix("s"), word.removesuffix("es"), f"{word.removesuffix('ies')}y")
        verb = next((form for form in forms if form in _VERBS), None)
        if verb and (verb not in _ALSO_NOUNS or word in ("returns", "lists", "checks")):
            yield _VERBS[verb], f'its documentation opens with "{word}"'
            return


def _reply_evidence(contract: Contract, operation: Operation) -> Iterator[_Evidence]:
    if operation.output is None:
        yield "write", "it has no reply, so it is called for its effect"
        return
    reply = contract.types[operation.output.type]
    if isinstance(reply, RecordType) and not (reply.fields or reply.wildcard):
        yield "write", "its reply is empty, so it is called for its effect"
