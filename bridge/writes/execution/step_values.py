"""The business values of a `Steps` write, from the wire values that the journal keeps."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

from bridge.backends.interface import Reply
from bridge.dictionary.codec import Record, decode, find
from bridge.dictionary.entries import Procedure
from bridge.errors import Json, ToolError
from bridge.json_values import to_json_value
from bridge.toolset.steps_plan import Step, Steps, all_steps, names, undo_of
from bridge.writes.execution.plan_reads import NeedsPerson
from bridge.writes.write import StepCall


class KnownValues(Record):
    """Values by field name. One that only a lost reply held is an error, so that nothing goes on with None for it."""

    def __missing__(self, name: str) -> NoReturn:
        if name not in self.lost:
            raise KeyError(name)
        meaning = f"{name} is not known: the reply that held it was lost or empty, and no lookup gave it."
        raise ToolError("bad_reply", meaning, "Try again later.", "later")

    lost: frozenset[str] = frozenset()


def step_of(plan: object, call: StepCall) -> Step:
    """The step of the plan that a call belongs to, or that it undoes. Raises `NeedsPerson` if the plan has changed."""
    step = dict(enumerate(all_steps(plan))).get(call.step) if isinstance(plan, Steps) else None
    sent = step and (undo_of(step) if call.is_undo else step)
    if not step or not sent or sent.send.operation != call.operation:
        raise NeedsPerson(f"The toolset's plan no longer has {call.operation} where it was when this write began.")
    return step


def sent_step(plan: object, call: StepCall) -> Step:
    """The step that describes the call itself: for an undo, that undo."""
    step = step_of(plan, call)
    return (call.is_undo and undo_of(step)) or step


def given_by_reply(procedure: Procedure, reply: Reply) -> dict[str, Json] | None:
    if reply.is_empty:
        return None
    return {field.name: find(reply.result, place) for place, field in procedure.gives.items()}


def given_by_lookup(procedure: Procedure, record: Mapping[str, object]) -> dict[str, Json]:
    """A name that the procedure does not give, such as one that only a finished job has, is kept as plain JSON."""
    kinds = {field.name: field.kind for field in procedure.gives.values()}
    found = {name: value for name, value in record.items() if value is not None}
    return {name: to_json_value(kinds[name].to_wire(each) if name in kinds else each) for name, each in found.items()}


def reply_values(procedure: Procedure, call: StepCall, warnings: list[str]) -> KnownValues:
    given = call.given or {}
    fields = {field.name: field for field in procedure.gives.values()}
    values = KnownValues(
        given | {name: decode({"": fields[name]}, given[name], warnings)[name] for name in fields if name in given}
    )
    values.lost = frozenset(fields.keys() - given.keys())
    return values


def values_of(plan: object, calls: Sequence[StepCall]) -> KnownValues:
    """What these calls took and gave. Of two values with one name, the later counts."""
    values = KnownValues()
    for call in calls:
        procedure = sent_step(plan, call).send
        taken, given = decode(procedure.takes, call.sent, []), reply_values(procedure, call, [])
        for name in given.lost - set(names(procedure.takes)):
            values.pop(name, None)
        values.update(taken)
        values.update({name: value for name, value in given.items() if value is not None or taken.get(name) is None})
        values.lost |= given.lost
    return values
