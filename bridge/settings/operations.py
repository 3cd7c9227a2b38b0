"""The `[operations.NAME]` tables: what holds for one operation, or for those that a glob matches."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bridge.settings.auth import NamedValues
from bridge.settings.field_types import ONE_OR_MORE, Section, Text, Texts
from bridge.settings.warning_names import SilencedWarning

ExtraType = Literal[
    "string", "boolean", "integer", "int", "long", "decimal", "double", "float",
    "date", "time", "dateTime", "base64Binary", "anyType",
]  # fmt: skip


def _check_action(action: str) -> str:
    action = action.strip('"')
    if re.search(r'[^ -~]|["\\]', action):
        raise ValueError("takes printable ASCII without quotes or backslashes: percent-encode anything else")
    return action


class FailureSettings(Section):
    """A `success_when` or `failure_when` rule."""

    path: Text
    """Where the value is in the result, with dots. If it starts at a table that the request also has, that is sent even
    when empty, as SAP needs."""
    values: Annotated[list[str | int | bool], Field(min_length=1)]
    """The values that the rule lists."""
    message: Text | None = None
    """The path of the backend's own words."""
    whole: bool = False
    """The path runs through a list, and one bad row fails the call."""
    each: bool = False
    """The rows stand alone: a write with good and bad rows is `partial`, and a read warns. Without this or `whole`,
    that write is `unknown`."""

    @model_validator(mode="after")
    def _is_whole_or_each(self) -> Self:
        if self.whole and self.each:
            raise ValueError("whole and each contradict each other: keep one")
        return self


class OperationSettings(Section):
    cache: Annotated[float, Field(ge=0, le=86_400)] = 0.0
    """The seconds for which a read's reply is reused."""
    failure_when: FailureSettings | None = None
    """The values in a normal reply that mean a refusal. Any other is a success."""
    success_when: FailureSettings | None = None
    """The values that mean success. Any other is a refusal. A missing or blank one leaves a write in doubt, unless `""`
    is listed."""
    hidden: NamedValues = {}
    """Values by path that the bridge fills in."""
    optional: Texts = []
    """The paths of fields that the WSDL requires and the server does not. An rpc/encoded part before a given one is
    sent as nil, to keep positions."""
    unchecked: Texts = []
    """The paths of fields that take any text, or a list of any length. Binary values and QNames keep their form."""
    extra: dict[Text, ExtraType] = {}
    """The type of each optional field to add after the others, by path."""
    soap_action: Annotated[str, AfterValidator(_check_action)] | None = None
    """The SOAPAction and WS-Addressing action, in place of the WSDL's."""
    silence: Annotated[list[SilencedWarning], ONE_OR_MORE] = []
    """Warnings to leave out of its results."""

    @property
    def corrects_wsdl(self) -> bool:
        return bool(self.optional or self.unchecked or self.extra) or self.soap_action is not None

    @property
    def reply_rules(self) -> dict[str, FailureSettings]:
        """The rules that are set, by the name of their setting."""
        rules = {"success_when": self.success_when, "failure_when": self.failure_when}
        return {name: rule for name, rule in rules.items() if rule}


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name
