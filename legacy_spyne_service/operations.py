"""The published contract as data: which opaque name runs which procedure, and the shapes of its messages."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from legacy_spyne_service import procedures
from legacy_spyne_service.codes import Code, Refusal
from legacy_spyne_service.database import Database
from legacy_spyne_service.procedures import Page, Row

log = logging.getLogger(__name__)

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Kind(Enum):
    NUMBER = auto()
    TEXT = auto()

    def holds(self, value: object) -> bool:
        if self is Kind.NUMBER:
            return isinstance(value, int)
        return isinstance(value, str) and not NOT_XML.search(value)


@dataclass(frozen=True)
class Record:
    """The fields F1, F2, ... of a reply, or of each row of a list. Only a list publishes the name."""

    name: str
    fields: tuple[Kind, ...]


@dataclass(frozen=True)
class Operation:
    """Its parameters are P1, P2, ...: first the required, then the optional."""

    name: str
    procedure: Callable[..., Row | Page]
    record: Record
    required: tuple[Kind, ...] = ()
    optional: tuple[Kind, ...] = ()
    paged: bool = False

    def run(self, database: Database, arguments: Sequence[object]) -> Row | Page:
        """One transaction. Any failure is a `Refusal`, and has changed nothing."""
        try:
            with database.transaction(writes="_QRY_" not in self.name) as db:
                result = self.procedure(db, *arguments)
                self._check(result)
        except Refusal:
            raise
        except Exception as error:
            log.error("%s abended: %r", self.name, error)
            raise Refusal(Code.ABEND) from error
        return result

    def _check(self, result: Row | Page) -> None:
        """Spyne answers a value that it cannot write with an empty envelope, and by then it is too late to undo."""
        for row in result.rows if isinstance(result, Page) else [result]:
            if not all(kind.holds(value) for kind, value in zip(self.record.fields, row, strict=True)):
                raise ValueError(f"the row {row!r} does not fit the contract")


N, T = Kind.NUMBER, Kind.TEXT
CUSTOMER = Record("REC_1", (N, T, T, N, T))
ITEM = Record("REC_2", (T, T, N, N))
ORDER = Record("REC_3", (N, N, T, N, N, T))
LINE = Record("REC_4", (N, T, N, N))
NUMBER = Record("REC_0", (N,))

OPERATIONS = (
    Operation("PROC_QRY_11", procedures.get_customer, CUSTOMER, (N,)),
    Operation("PROC_QRY_12", procedures.list_customers, CUSTOMER, optional=(T, T, N), paged=True),
    Operation("PROC_QRY_21", procedures.get_item, ITEM, (T,)),
    Operation("PROC_QRY_22", procedures.list_items, ITEM, optional=(T, T), paged=True),
    Operation("PROC_QRY_31", procedures.get_order, ORDER, (N,)),
    Operation("PROC_QRY_32", procedures.list_orders, ORDER, optional=(N, T, T, N), paged=True),
    Operation("PROC_QRY_33", procedures.list_lines, LINE, (N,), optional=(N,), paged=True),
    Operation("PROC_INS_41", procedures.add_header, NUMBER, (N,), optional=(T,)),
    Operation("PROC_INS_42", procedures.add_line, NUMBER, (N, T, N)),
    Operation("PROC_UPD_43", procedures.finalize, NUMBER, (N,)),
    Operation("PROC_UPD_44", procedures.cancel, NUMBER, (N,)),
    Operation("PROC_DEL_45", procedures.delete_draft, NUMBER, (N,)),
    Operation("PROC_UPD_47", procedures.set_customer_status, NUMBER, (N, T)),
)
