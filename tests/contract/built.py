"""Contracts made by hand, with no XML in sight."""

from bridge.contract.model import UNTYPED, Anything, Contract, Message, Scalar
from bridge.contract.values.checker import Checker

ROOT = Message("Root")


def contract(root, **types):
    plain = {kind: Scalar(kind) for kind in ("string", "integer", "decimal", "boolean", "float", "date")}
    return Contract({}, {**plain, UNTYPED: Anything(), "Root": root, **types}, xml_text=True)


def check(built, value):
    return Checker(built, 200).check(ROOT, value)
