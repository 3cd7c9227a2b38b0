"""One recorded exchange, as plain data."""

from dataclasses import dataclass, field

from bridge.backends.interface import Fault
from bridge.errors import Json


@dataclass(frozen=True, slots=True)
class RecordedFault:
    code: str
    """The last subcode or, without one, the code."""
    text: str
    parents: tuple[str, ...] = ()
    """The codes above `code`, outermost first."""
    detail: Json = field(default=None, hash=False)

    @classmethod
    def of(cls, fault: Fault) -> "RecordedFault":
        *parents, code = fault.code, *fault.subcodes
        return cls(code, fault.text, tuple(parents), fault.detail)

    def to_json(self) -> dict[str, Json]:
        optional = {"parents": list(self.parents), "detail": self.detail}
        return {"code": self.code, "text": self.text} | {key: value for key, value in optional.items() if value}


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """One exchange, in the JSON that a generated tool takes and gives."""

    operation: str
    arguments: dict[str, Json]
    result: Json = None
    fault: RecordedFault | None = None
    headers: dict[str, Json] = field(default_factory=dict)
    """The SOAP headers of the reply."""
    is_answered: bool = True
    """False for a request that was saved without its reply. It shows values worth trying, and nothing more."""

    def to_json(self) -> dict[str, Json]:
        answer: dict[str, Json] = {"fault": self.fault.to_json()} if self.fault else {"result": self.result}
        if not self.is_answered:
            answer = {"answered": False}
        headers = {"headers": self.headers} if self.headers else {}
        return {"operation": self.operation, "arguments": self.arguments, **answer, **headers}

    @classmethod
    def from_json(cls, entry: Json) -> "RecordedCall":
        """Raises `ValueError`, with a clause that says what is wrong."""
        match entry:
            case {"operation": str(operation), "arguments": dict(arguments)} if operation:
                headers = entry.get("headers", {})
            case _:
                raise ValueError("a call needs an operation and an object of arguments")
        if not isinstance(headers, dict):
            raise ValueError("the headers of a call are an object")
        match entry.get("fault"):
            case None if entry.get("answered") is False:
                return cls(operation, arguments, is_answered=False)
            case None if "result" in entry:
                return cls(operation, arguments, entry["result"], None, headers)
            case {"code": str(code), "text": str(text)} as fault:
                parents = fault.get("parents", [])
                if isinstance(parents, list) and all(isinstance(each, str) for each in parents):
                    found = RecordedFault(code, text, tuple(parents), fault.get("detail"))
                    return cls(operation, arguments, None, found, headers)
        raise ValueError("a call needs a result, or a fault whose codes and text are strings")
