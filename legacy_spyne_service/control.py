"""The JSON routes that inject faults. They exist only with --faults, and are no part of the WSDL."""

import json
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from legacy_spyne_service.operations import OPERATIONS
from legacy_spyne_service.traffic import MAX_SECONDS, Call, Fault, Traffic, Trap
from legacy_spyne_service.web import HttpReply, HttpRequest

PREFIX = "/_faults/"
ROUTES = "POST set, POST arm, POST release, POST reset, GET log and DELETE log"
NAMES = tuple(operation.name for operation in OPERATIONS)

Rule = tuple[Callable[[Any], bool], str]
SECONDS: Rule = (
    lambda value: type(value) in (int, float) and 0 <= value <= MAX_SECONDS,
    f"a number from 0 to {MAX_SECONDS}",
)
SET_RULES: dict[str, Rule] = {
    "ceiling": (lambda value: type(value) is int and value >= 0, "a whole number, 0 or more"),
    "latency": SECONDS,
    "outage": (lambda value: type(value) is bool, "true or false"),
}
ARM_RULES: dict[str, Rule] = {
    "operation": (lambda value: value in NAMES, f"one of {', '.join(NAMES)}"),
    "fault": (lambda value: value in tuple(Fault), f"one of {', '.join(Fault)}"),
    "nth": (lambda value: type(value) is int and value >= 1, "a whole number, 1 or more"),
    "seconds": SECONDS,
}


def handle(traffic: Traffic, http: HttpRequest) -> HttpReply:
    try:
        match http.method, http.path.removeprefix(PREFIX):
            case "POST", "set":
                traffic.change(**_fields(http, SET_RULES))
            case "POST", "arm":
                traffic.arm(_trap(_fields(http, ARM_RULES)))
            case "POST", "release":
                traffic.release()
            case "POST", "reset":
                traffic.reset()
            case "DELETE", "log":
                traffic.clear_log()
            case "GET", "log":
                return _json(HTTPStatus.OK, {"arrivals": [_arrival(call) for call in traffic.log()]})
            case _:
                return _json(HTTPStatus.NOT_FOUND, {"error": f"the routes under {PREFIX} are {ROUTES}"})
    except ValueError as error:
        return _json(HTTPStatus.BAD_REQUEST, {"error": str(error)})
    return _json(HTTPStatus.OK, {})


def _fields(http: HttpRequest, rules: dict[str, Rule]) -> dict[str, Any]:
    try:
        fields = json.loads(http.body or b"")
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("the body must be a JSON object")
    for name, value in fields.items():
        if name not in rules:
            raise ValueError(f"unknown key {name!r}: the keys are {', '.join(rules)}")
        fits, form = rules[name]
        if not fits(value):
            raise ValueError(f"{name} must be {form}")
    return fields


def _trap(fields: dict[str, Any]) -> Trap:
    if not {"operation", "fault"} <= fields.keys():
        raise ValueError("operation and fault are required")
    trap = Trap(fields["operation"], Fault(fields["fault"]), fields.get("nth", 1), fields.get("seconds", 0))
    if (trap.fault in (Fault.LATE, Fault.HOLD)) != (trap.seconds > 0):
        raise ValueError("late and hold need seconds above 0, and the other faults take none")
    return trap


def _arrival(call: Call) -> dict[str, object]:
    injected = call.trap.fault if call.trap else None
    return {"time": call.time, "operation": call.operation, "ending": call.ending, "injected": injected}


def _json(status: HTTPStatus, content: object) -> HttpReply:
    return HttpReply(status, "application/json", json.dumps(content).encode())
