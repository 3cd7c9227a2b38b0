"""The order system's error codes, as unhelpful as the originals."""

from enum import Enum


class Code(Enum):
    INVALID_PARAMETER = ("ERR-1001", "INVALID PARAMETER")
    NO_CUSTOMER = ("ERR-1002", "RECORD NOT FOUND SEGMENT 1")
    NO_ITEM = ("ERR-1003", "RECORD NOT FOUND SEGMENT 2")
    NO_ORDER = ("ERR-1004", "RECORD NOT FOUND SEGMENT 3")
    WRONG_STATE = ("ERR-2005", "INVALID STATE TRANSITION")
    NO_LINES = ("ERR-2006", "EMPTY SET")
    NO_CREDIT = ("ERR-3007", "CONSTRAINT VIOLATION SEGMENT 4")
    NO_STOCK = ("ERR-3011", "CONSTRAINT VIOLATION SEGMENT 7")
    ABEND = ("ERR-9001", "ABEND")
    BUSY = ("ERR-9999", "SYSTEM BUSY")

    def __init__(self, number: str, text: str) -> None:
        self.number = number
        self.text = text


class Refusal(Exception):
    """A procedure declined, and its transaction is rolled back."""

    def __init__(self, code: Code) -> None:
        super().__init__(code.number)
        self.code = code
