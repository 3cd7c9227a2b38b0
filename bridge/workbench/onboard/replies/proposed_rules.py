"""Propose `success_when` or `failure_when` for each operation, from its contract and from the replies of reads."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from bridge.contract.field_paths import outline
from bridge.contract.model import Contract, Operation, Scalar
from bridge.contract.wording import listed
from bridge.errors import Json
from bridge.json_values import leaves
from bridge.settings import Settings
from bridge.workbench.explore.findings import ReplyStatus
from bridge.workbench.onboard.backend_kind import Analysis, Opened, ProposedRule, TrialResult
from bridge.workbench.onboard.output.new_settings import inline_toml
from bridge.workbench.onboard.replies.failures import MAX_FIELDS, declared_values, is_judged, is_made_up, role_of
from bridge.workbench.onboard.replies.status_fields import Role, error_element, is_code, reply_field, went_well

_MAX_DEPTH, _MAX_VALUES, _MAX_LISTS = 4, 12, 10
_MAX_DATA_BESIDE = 3
"""A write that gives back more fields gives back its record, and a `status` among them is the record's."""
_RULES_NOTED, _NAMES_SHOWN = 3, 3


@dataclass(slots=True)
class _Seen:
    """The codes that fields of one name had in real replies."""

    good: list[Json] = field(default_factory=list)
    bad: list[Json] = field(default_factory=list)
    had_other_values: bool = False
    """Such as `draft`, which show that a `status` is about something else than the call."""


def propose_rules(
    analysis: Analysis,
    settings: Settings,
    calls: Mapping[str, Sequence[TrialResult]],
    statuses: Sequence[ReplyStatus] = (),
) -> dict[str, ProposedRule]:
    """A rule for each operation that has a status field and no rule. Writes borrow the codes that reads have shown.

    The `statuses` that exploring found outrank what names suggest.
    """
    contract, rules = analysis.contract, {}
    seen = _seen_codes(contract, calls)
    for name, operation in contract.operations.items():
        if not is_judged(contract, operation, settings):
            fields = _fields(contract, operation, calls.get(name, ()))
            is_read = analysis.proposals[name].access == "read"
            found = [rule for path in _candidates(fields) if (rule := _rule(path, fields, seen[_name(path)], is_read))]
            if explored := _explored_rule(name, fields, statuses):
                rules[name] = explored
            elif found:
                rules[name] = min(found, key=lambda rule: (not rule.setting, rule.is_guess))
    return rules


def rule_notes(rules: Mapping[str, ProposedRule], opened: Opened) -> Iterator[str]:
    """A note for each of the commonest rules: of the opened operations or, while none is, of all."""
    groups: dict[ProposedRule, list[str]] = defaultdict(list)
    for name, rule in rules.items():
        if name in opened or not opened:
            groups[rule].append(name)
    ranked = sorted(groups, key=lambda rule: -len(groups[rule]))
    for rule in ranked[:_RULES_NOTED]:
        names = groups[rule]
        start = f"{listed(names, _NAMES_SHOWN)} may report a failure inside a normal reply, in {rule.path}."
        if any(opened.get(name) == "write" for name in names):
            start += " A write that failed so would count as applied."
        if not rule.setting:
            yield f"{start} No code is known for success_when or failure_when: ask who runs the service."
        else:
            guess = ", whose values are a guess," if rule.is_guess else ""
            yield f"{start} Confirm this rule{guess} and set it under [operations.NAME]: {rule.setting}"
    if others := [name for rule in ranked[_RULES_NOTED:] for name in groups[rule]]:
        yield f"The report proposes other rules for {listed(others, _NAMES_SHOWN)}."


def _seen_codes(contract: Contract, calls: Mapping[str, Sequence[TrialResult]]) -> dict[str, _Seen]:
    seen: dict[str, _Seen] = defaultdict(_Seen)
    for name, attempts in calls.items():
        for attempt in attempts:
            codes = [(path, value) for path, value in leaves(attempt.result) if _is_candidate(path, None)]
            if not codes or is_made_up(contract, contract.operations[name], attempt.result):
                continue
            for path, value in codes:
                role, known = reply_field(path).role, seen[_name(path)]
                verdict = went_well(role, value)
                is_blamed = attempt.suspected is not None and attempt.suspected.path == path and not verdict
                if is_blamed:
                    known.bad += [value] if is_code(value) else []
                elif verdict or (verdict is None and role is Role.RESULT_CODE and not attempt.suspected):
                    known.good += [value] if is_code(value) else []
                elif not attempt.suspected:
                    known.had_other_values = True
    return seen


def _fields(contract: Contract, operation: Operation, attempts: Sequence[TrialResult]) -> dict[str, Scalar | None]:
    """The values of the reply by path. Where the contract lists many alternatives, only those of real replies."""
    declared = declared_values(contract, operation)
    lists = [path for path, member in islice(outline(contract, operation.output), MAX_FIELDS) if member.repeats]
    siblings = Counter(path.rpartition(".")[0] for path in lists)
    alternatives = tuple(path for path in lists if "." in path and siblings[path.rpartition(".")[0]] > _MAX_LISTS)
    real = {path: declared.get(path) for attempt in attempts for path, _ in leaves(attempt.result)}
    return real | {path: scalar for path, scalar in declared.items() if not path.startswith(alternatives)}


def _candidates(fields: Mapping[str, Scalar | None]) -> list[str]:
    def rank(path: str) -> tuple[bool, int]:
        found = reply_field(path)
        return found.in_list and found.role is not Role.SAP_TYPE, found.role.value

    return sorted((path for path, scalar in fields.items() if _is_candidate(path, scalar)), key=rank)


def _is_candidate(path: str, scalar: Scalar | None) -> bool:
    found = reply_field(path)
    if not path or path.count(".") >= _MAX_DEPTH or role_of(path, scalar) in (Role.MESSAGE, Role.METADATA, Role.DATA):
        return False
    return found.is_outer or (not found.in_list and path.count(".") == 1)


def _rule(path: str, fields: Mapping[str, Scalar | None], seen: _Seen, is_read: bool) -> ProposedRule | None:
    """The rule on this field, or None if the field turns out to be no status of the call."""
    found, scalar, message = reply_field(path), fields[path], _message_beside(path, fields)
    role, choices = found.role, scalar.choices if scalar else ()
    kind = scalar.kind if scalar else "string"
    good: list[Json]
    bad: list[Json]
    if kind == "boolean" and role is not Role.STATUS:
        good, bad = ([each for each in (True, False) if went_well(role, each) is side] for side in (True, False))
    else:
        good = [*(each for each in choices if went_well(role, each)), *seen.good]
        bad = [*(each for each in choices if went_well(role, each) is False), *seen.bad]

    def rule(setting: str, values: Sequence[Json], *, is_guess: bool = False, **more: Json) -> ProposedRule:
        table = {"path": _dotted(path), "values": list(dict.fromkeys(values))}
        table |= {"message": _dotted(message)} if message else {}
        return ProposedRule(_dotted(path), f"{setting} = {inline_toml(table | more)}", is_guess)

    if role is Role.SAP_TYPE:  # where all went well the table may be empty, which `success_when` would fail
        is_sap = message is not None and (kind == "string" and not choices)
        return rule("failure_when", ["E", "A", "X"], **({"whole": True} if found.in_list else {})) if is_sap else None
    if role is Role.STATUS:
        is_known = bool(good and bad) if choices else bool(seen.good or seen.bad)
        is_small = sum(role_of(*each) is Role.DATA for each in fields.items()) <= _MAX_DATA_BESIDE
        is_likely = not is_read and is_small and message is not None and not choices
        if seen.had_other_values or kind == "boolean" or not (is_known or (is_likely and not found.in_list)):
            return None
    may_be_absent = found.in_list or role in (Role.ERROR_FLAG, Role.ERROR_CODE, Role.ERROR)
    if good and (not may_be_absent or (role is Role.ERROR_CODE and not found.in_list)):
        return rule("success_when", good)
    if may_be_absent:
        if bad and len(set(bad)) <= _MAX_VALUES:
            return rule("failure_when", bad, is_guess=kind != "boolean" and not choices)
        return ProposedRule(_dotted(error_element(path))) if role is Role.ERROR and not is_read else None
    if choices:
        return rule("failure_when", bad) if bad else None
    if role is Role.SUCCESS_FLAG:
        return rule("success_when", [True], is_guess=True)
    is_numeric = kind == "integer" or any(str(each).lstrip("-").isdigit() for each in seen.bad)
    return rule("success_when", [0 if is_numeric else "OK"], is_guess=True)


def _explored_rule(
    operation: str, fields: Mapping[str, Scalar | None], statuses: Sequence[ReplyStatus]
) -> ProposedRule | None:
    """The rule for the operation's own status or, as a guess, for a field where others have theirs."""
    paths = {_dotted(path): path for path in fields}
    own = [each for each in statuses if each.place.operation == operation]
    status = next(iter(own or (each for each in statuses if ".".join(each.place.path) in paths)), None)
    if not status:
        return None
    path = ".".join(status.place.path)
    message = _message_beside(paths.get(path, path), fields)
    table = {"path": path, "values": [status.success]}
    table |= {"message": _dotted(message)} if message else {}
    setting = "" if status.success is None else f"success_when = {inline_toml(table)}"  # which fails an absent value
    return ProposedRule(path, setting, is_guess=not own)


def _message_beside(path: str, fields: Mapping[str, Scalar | None]) -> str | None:
    """The field that has the backend's own words: beside the status, or in a record beside it."""
    parent = path.rpartition(".")[0]
    for other, scalar in fields.items():
        is_near = other != path and (not parent or other.startswith(f"{parent}."))
        is_text = scalar is not None and scalar.kind == "string" and not scalar.choices
        says_why = reply_field(other).is_outer and reply_field(_name(other)).role in (Role.MESSAGE, Role.ERROR)
        if is_near and is_text and says_why:
            return other
    return None


def _name(path: str) -> str:
    return _dotted(path).rpartition(".")[2]


def _dotted(path: str) -> str:
    """The path as the settings spell it."""
    return path.replace("[]", "").strip(".")
