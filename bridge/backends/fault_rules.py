"""What a failed call says about the backend's health, and about whether anything changed."""

import enum
import re
from collections.abc import Mapping, Sequence

from bridge.backends.declared_failures import declared_failure
from bridge.backends.interface import BadReply, CallAgain, CallError, Fault, LoginRefused, NotSent, Reply, ReplyTooLarge
from bridge.dictionary.entries import FaultCode
from bridge.settings import FailureSettings, Settings


class SendResult(enum.StrEnum):
    """What became of one call of a write, as the write's history spells it."""

    APPLIED = "applied"
    REFUSED = "refused"
    NOT_SENT = "not_sent"
    UNKNOWN = "unknown"


class FaultRules:
    """Classifies faults: by the settings' patterns first, then by the dictionary, then by whom the fault blames.

    A pattern matches whole words anywhere in a fault's code, subcodes or text, in any case; `*` stands for any text.
    """

    def __init__(
        self,
        known: Sequence[FaultCode] = (),
        *,
        busy: Sequence[str] = (),
        refused: Sequence[str] = (),
        infrastructure: Sequence[str] = (),
        failure_when: Mapping[str, FailureSettings] = {},
    ) -> None:
        self.failure_when = failure_when
        # Infrastructure goes first: where patterns overlap, doubt is the safe answer.
        effects = {"infrastructure": infrastructure, "busy": busy, "refused": refused}
        self._patterns = [(_compile(pattern), effect) for effect, patterns in effects.items() for pattern in patterns]
        self._known = [(_compile(entry.code), entry) for entry in known]

    @classmethod
    def from_settings(cls, settings: Settings, known: Sequence[FaultCode]) -> "FaultRules":
        rules = {name: each.failure_when for name, each in settings.operations.items() if each.failure_when}
        return cls(known, **dict(settings.faults), failure_when=rules)

    def check_reply(self, operation: str, reply: Reply) -> None:
        """Raise the `Fault` that a normal reply reports, if the operation has a `failure_when` rule."""
        if fault := declared_failure(self.failure_when.get(operation), reply):
            raise fault

    def dictionary_entry(self, fault: Fault) -> FaultCode | None:
        return next((entry for pattern, entry in self._known if _matches(pattern, fault)), None)

    def effect(self, fault: Fault) -> str:
        """`refused`, `busy`, `infrastructure` or `unknown`."""
        for pattern, effect in self._patterns:
            if _matches(pattern, fault):
                return effect
        if entry := self.dictionary_entry(fault):
            return entry.effect
        return "refused" if fault.blame == "client" else "unknown"

    def send_result(self, error: BaseException) -> SendResult:
        if isinstance(error, NotSent):
            return SendResult.NOT_SENT
        if isinstance(error, Fault) and self.effect(error) in ("refused", "busy"):
            return SendResult.REFUSED
        return SendResult.UNKNOWN

    def is_busy(self, error: BaseException | None) -> bool:
        return isinstance(error, Fault) and self.effect(error) == "busy"

    def is_infrastructure(self, error: BaseException | None) -> bool:
        """Whether the error counts towards opening the circuit."""
        if isinstance(error, Fault):
            return self.effect(error) == "infrastructure"
        if isinstance(error, BadReply):
            return not isinstance(error, ReplyTooLarge)
        return isinstance(error, CallError) and not isinstance(error, LoginRefused | CallAgain)


def matches(patterns: Sequence[str], fault: Fault) -> bool:
    return any(_matches(_compile(pattern), fault) for pattern in patterns)


def _compile(pattern: str) -> re.Pattern[str]:
    core = pattern.strip("*")
    start = r"(?<!\w)" if re.match(r"\w", pattern) else ""
    end = r"(?!\w)" if re.search(r"\w$", pattern) else ""
    return re.compile(start + ".*?".join(map(re.escape, core.split("*"))) + end, re.IGNORECASE | re.DOTALL)


def _matches(pattern: re.Pattern[str], fault: Fault) -> bool:
    return any(pattern.search(text) for text in (fault.code, *fault.subcodes, fault.text))
