"""The stand-in's answer key, derived from the dictionary that its authors wrote."""

from collections.abc import Iterator

import bridge
from experiments.archaeology.key import AnswerKey, Cause, Changes, Code, Column, Cursor, Date, Id, Money, Signal
from tools import semantics
from tools.semantics import DICTIONARY


def stand_in_key() -> AnswerKey:
    procedures = DICTIONARY.procedures
    fields = {id(field): field for each in procedures for _, field in _places(each)}
    columns = {key: _column(field) for key, field in fields.items()}
    places = {place: columns[id(field)] for each in procedures for place, field in _places(each)}
    for each in procedures:
        places |= _paging(each)

    def of(*fields: bridge.Field) -> list[Column]:
        return [columns[id(field)] for field in fields]

    # The dictionary tells the rest only in prose: in its procedures' meanings, and its landmines.
    states = [Cause("state", column) for column in of(semantics.CUSTOMER_STATUS, semantics.CREDIT_BLOCKED)]
    parts = {"open": semantics.ADD_HEADER, "lines": semantics.ADD_LINE, "commit": semantics.FINALIZE}
    parts |= {"discard": semantics.DELETE_DRAFT, "cancel": semantics.CANCEL_ORDER}
    return AnswerKey(
        columns=places,
        reads=[each.operation for each in procedures if not each.writes],
        writes=[each.operation for each in procedures if each.writes],
        faults={each.operation: {fault.code for fault in each.faults} for each in procedures},
        general_faults={fault.code for fault in DICTIONARY.faults if all(fault not in p.faults for p in procedures)},
        causes={(semantics.FINALIZE.operation, semantics.NO_CREDIT.code): [*states, Cause("over_limit")]},
        sequence={
            part: next(place for place, field in _places(each) if field is semantics.ORDER_ID)
            for part, each in parts.items()
        },
        changes={
            semantics.FINALIZE.operation: Changes(of(semantics.STOCK), of(semantics.ORDER_STATUS, semantics.TOTAL)),
            semantics.CANCEL_ORDER.operation: Changes(of(semantics.STOCK), of(semantics.ORDER_STATUS)),
            semantics.SET_CUSTOMER_STATUS.operation: Changes(of(semantics.CREDIT_BLOCKED)),
        },
    )


def _places(procedure: bridge.Procedure) -> Iterator[tuple[str, bridge.Field]]:
    rows = f".{procedure.pages.rows}" if procedure.pages else ""
    yield from ((f"{procedure.operation}.in.{name}", field) for name, field in procedure.takes.items())
    yield from ((f"{procedure.operation}.out{rows}.{name}", field) for name, field in procedure.gives.items())


def _column(field: bridge.Field) -> Column:
    if isinstance(field.kind, bridge.Codes):
        return Code(str, values=list(field.kind.words))
    if isinstance(field.kind, bridge.Money):
        return Money(decimals=field.kind.places)
    if isinstance(field.kind, bridge.PackedDate):
        return Date(form="YYYYMMDD")
    if _is_table_key(field):
        return Id()
    reads = [each for each in DICTIONARY.procedures if not each.writes]
    finds_rows = any(field in each.takes.values() or field is _page_key(each) for each in reads)
    is_shown = any(field in each.gives.values() for each in reads)
    return Id(required=False) if finds_rows and is_shown else Column()


def _is_table_key(field: bridge.Field) -> bool:
    return any(field is next(iter(table.columns.values())) for table in DICTIONARY.tables)


def _page_key(procedure: bridge.Procedure) -> bridge.Field | None:
    after = procedure.pages and procedure.pages.after
    return next(field for field in procedure.gives.values() if field.name == after[1]) if after else None


def _paging(procedure: bridge.Procedure) -> dict[str, Column]:
    pages, key = procedure.pages, _page_key(procedure)
    if not (pages and pages.after and pages.more and key):
        return {}
    cursor = next(place for place, field in _places(procedure) if field.name == pages.after[0])
    # A key that is no table's own counts the rows of one list from 1, so it is also their offset.
    column = Cursor(styles=["key"] if _is_table_key(key) else ["key", "offset"])
    return {cursor: column, f"{procedure.operation}.out.{pages.more[0]}": Signal(str)}
