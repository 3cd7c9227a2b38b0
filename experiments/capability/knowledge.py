"""What the raw operator believes about the order system: its own guesses, or the data dictionary."""

from dataclasses import dataclass

from bridge import Field, Kind, Money, PackedDate, Pages, Procedure
from experiments.capability.wire import Wire
from tools import semantics


@dataclass(frozen=True)
class Knowledge:
    get_customer: Procedure
    get_item: Procedure
    list_orders: Procedure
    list_lines: Procedure
    add_header: Procedure
    add_line: Procedure
    delete: Procedure
    money: Kind
    day: Kind
    on_hold: str
    """The status letter of a customer on hold."""
    finalize: Procedure | None
    """The call that must follow the lines, if there is one."""
    cancel: Procedure
    draft: str | None
    """The status letter of an order whose entry has not been finished, if there is one."""
    owed: tuple[str, ...]
    """The status letters of the orders that count against the credit limit."""


def from_dictionary() -> Knowledge:
    letter = semantics.ORDER_STATUS.kind.to_wire
    return Knowledge(
        get_customer=semantics.GET_CUSTOMER,
        get_item=semantics.GET_ITEM,
        list_orders=semantics.LIST_ORDERS,
        list_lines=semantics.LIST_LINES,
        add_header=semantics.ADD_HEADER,
        add_line=semantics.ADD_LINE,
        delete=semantics.DELETE_DRAFT,
        money=semantics.CREDIT_LIMIT.kind,
        day=semantics.ORDER_DATE.kind,
        on_hold=str(semantics.CUSTOMER_STATUS.kind.to_wire("on_hold")),
        finalize=semantics.FINALIZE,
        cancel=semantics.CANCEL_ORDER,
        draft=str(letter("incomplete")),
        owed=(str(letter("open")), str(letter("shipped"))),  # the dictionary says this in words, under CREDIT_LIMIT
    )


def guessed(wire: Wire) -> Knowledge:
    """Queries are safe to try, so every guess that looking at their replies can settle is granted as right."""
    header, line = sorted((name for name in wire.parameters if "_INS_" in name), key=lambda n: len(wire.parameters[n]))
    (deletion,) = (name for name in wire.parameters if "_DEL_" in name)
    delete = _guess(deletion, "order_id")
    order = "order_id customer_id status date total reference"
    return Knowledge(
        get_customer=_guess("PROC_QRY_11", "customer_id", "customer_id name status credit_limit"),
        get_item=_guess("PROC_QRY_21", "item_id", "item_id description price stock"),
        list_orders=_guess("PROC_QRY_32", "customer_id status reference after", order, paged=True),
        list_lines=_guess("PROC_QRY_33", "order_id after", "line item_id quantity unit_price", paged=True),
        add_header=_guess(header, "customer_id", "order_id"),
        add_line=_guess(line, "order_id item_id quantity"),
        delete=delete,
        money=Money(),  # a bolt for 35 must be in cents
        day=PackedDate(),
        on_hold="H",
        # Two updates take one number and give one number. Either may ship, invoice or void, so neither is tried.
        finalize=None,
        cancel=delete,
        draft=None,  # every new order is I, so that reads as "issued"
        owed=("O",),  # O reads as "open", and S as "settled"
    )


def _guess(operation: str, takes: str, gives: str = "", *, paged: bool = False) -> Procedure:
    def places(prefix: str, names: str) -> dict[str, Field]:
        return {f"{prefix}{number}": Field(name, "A guess.") for number, name in enumerate(names.split(), 1)}

    return Procedure(
        operation,
        "A guess.",
        writes="_QRY_" not in operation,
        takes=places("P", takes),
        gives=places("F", gives),
        pages=Pages("R", more=("MORE", "Y"), after=("after", gives.split()[0])) if paged else None,
    )
