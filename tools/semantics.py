"""What the order system's tables, codes, procedures and faults mean. The manual's data dictionary is made from this."""

from bridge import Codes, Dictionary, FaultCode, Field, Landmine, Money, PackedDate, Pages, Procedure, Table
from tools import probes

CUSTOMER_ID = Field("customer_id", "The customer's number.", probe=probes.CUSTOMER)
NAME = Field("name", "The trading name.", probe=probes.CUSTOMER)
CUSTOMER_STATUS = Field(
    "status",
    "Only an active customer can order.",
    Codes({"A": "active", "H": "on_hold", "X": "closed"}),
    probe=probes.OVERLOADED,
)
CREDIT_LIMIT = Field(
    "credit_limit", "The most that open and shipped orders may add up to.", Money(), probe=probes.EXPOSURE
)
CREDIT_BLOCKED = Field(
    "credit_blocked",
    "Whether the customer was over the limit when its status was last set. It stops all orders.",
    Codes({"Y": True, "N": False}),
    probe=probes.STALE_FLAG,
)

ITEM_ID = Field("item_id", "The item's code, in capitals.", probe=probes.ITEM)
DESCRIPTION = Field("description", "What the item is.", probe=probes.ITEM)
PRICE = Field("price", "Today's price of one unit.", Money(), probe=probes.ITEM)
STOCK = Field("stock", "Units on hand. Finalizing takes them, and cancelling puts them back.", probe=probes.CANCEL)

ORDER_ID = Field("order_id", "The order's number, never used twice.", probe=probes.TWO_HEADERS)
ORDER_STATUS = Field(
    "status",
    "Incomplete is a draft. Open can still be cancelled. Shipped is unpaid, and closed is paid; the wire shows only "
    "that the first counts against the limit and the second does not.",
    Codes({"I": "incomplete", "O": "open", "S": "shipped", "C": "closed", "X": "cancelled"}),
    probe=probes.CANCEL,
)
ORDER_DATE = Field("date", "The day on which the header was made.", PackedDate(), probe=probes.ORDER_ENTRY)
TOTAL = Field("total", "The sum of the lines; 0 until the order is finalized.", Money(), probe=probes.ORDER_ENTRY)
REFERENCE = Field("reference", "Free text of up to 20 characters. It need not be unique.", probe=probes.TWO_HEADERS)

LINE = Field("line", "The line's number within its order, from 1.", probe=probes.ORDER_ENTRY)
QUANTITY = Field("quantity", "Units ordered, from 1 to 999999.", probe=probes.REFUSALS)
UNIT_PRICE = Field("unit_price", "The item's price when the line was added.", Money(), probe=probes.ORDER_ENTRY)

TEXT = Field("text", "Part of a name or description.")
AFTER = Field("after", "The key of the last row seen.")

BAD_VALUE = FaultCode(
    "ERR-1001",
    "invalid_value",
    "The order system does not take one of the values.",
    "Check quantities and lengths.",
    effect="refused",
    probe=probes.REFUSALS,
)
NO_CUSTOMER = FaultCode(
    "ERR-1002",
    "customer_not_found",
    "There is no customer with this id.",
    "Look the id up with find_customers.",
    effect="refused",
    probe=probes.REFUSALS,
)
NO_ITEM = FaultCode(
    "ERR-1003",
    "item_not_found",
    "There is no item with this id.",
    "Look the exact id up with find_items.",
    effect="refused",
    probe=probes.REFUSALS,
)
NO_ORDER = FaultCode(
    "ERR-1004",
    "order_not_found",
    "There is no order with this id.",
    "Look the id up with list_orders.",
    effect="refused",
    probe=probes.DELETE,
)
WRONG_STATUS = FaultCode(
    "ERR-2005",
    "wrong_order_status",
    "The order's status does not allow this.",
    "Read its status with get_order.",
    effect="refused",
    retry="no",
    probe=probes.CANCEL,
)
NO_LINES = FaultCode(
    "ERR-2006",
    "order_has_no_lines",
    "An order needs at least one line.",
    "Add a line.",
    effect="refused",
    probe=probes.REFUSALS,
)
NO_CREDIT = FaultCode(
    "ERR-3007",
    "customer_blocked",
    "The customer is on hold, closed or blocked, or the order does not fit its limit.",
    "Call get_customer_credit to see which.",
    effect="refused",
    probe=probes.OVERLOADED,
)
NO_STOCK = FaultCode(
    "ERR-3011",
    "insufficient_stock",
    "There is not enough stock for one of the items.",
    "See the stock with find_items, and order no more than that.",
    effect="refused",
    probe=probes.REFUSALS,
)
ABEND = FaultCode(
    "ERR-9001",
    "backend_fault",
    "The order system failed inside.",
    "Tell whoever runs it: a record may be damaged.",
    effect="unknown",
    retry="later",
    probe=probes.ABEND,
)
BUSY = FaultCode(
    "ERR-9999",
    "backend_busy",
    "The order system is getting more calls than it takes.",
    "Wait a little, then call again.",
    effect="busy",
    retry="later",
    probe=probes.BUSY,
)

_CUSTOMER = {"F1": CUSTOMER_ID, "F2": NAME, "F3": CUSTOMER_STATUS, "F4": CREDIT_LIMIT, "F5": CREDIT_BLOCKED}
_ITEM = {"F1": ITEM_ID, "F2": DESCRIPTION, "F3": PRICE, "F4": STOCK}
_ORDER = {"F1": ORDER_ID, "F2": CUSTOMER_ID, "F3": ORDER_STATUS, "F4": ORDER_DATE, "F5": TOTAL, "F6": REFERENCE}


def _pages_by(key: Field) -> Pages:
    return Pages("R", more=("MORE", "Y"), after=(AFTER.name, key.name))


GET_CUSTOMER = Procedure(
    "PROC_QRY_11",
    "Reads one customer.",
    writes=False,
    takes={"P1": CUSTOMER_ID},
    gives=_CUSTOMER,
    faults=[NO_CUSTOMER],
    probe=probes.CUSTOMER,
)
LIST_CUSTOMERS = Procedure(
    "PROC_QRY_12",
    "Lists customers by id. Each filter is optional.",
    writes=False,
    takes={"P1": TEXT, "P2": CUSTOMER_STATUS, "P3": AFTER},
    gives=_CUSTOMER,
    pages=_pages_by(CUSTOMER_ID),
    faults=[BAD_VALUE],
    probe=probes.CUSTOMER,
)
GET_ITEM = Procedure(
    "PROC_QRY_21",
    "Reads one item.",
    writes=False,
    takes={"P1": ITEM_ID},
    gives=_ITEM,
    faults=[NO_ITEM],
    probe=probes.ITEM,
)
LIST_ITEMS = Procedure(
    "PROC_QRY_22",
    "Lists items by id, or those with the text in their id or description.",
    writes=False,
    takes={"P1": TEXT, "P2": AFTER},
    gives=_ITEM,
    pages=_pages_by(ITEM_ID),
    probe=probes.ITEM,
)
GET_ORDER = Procedure(
    "PROC_QRY_31",
    "Reads one order's header.",
    writes=False,
    takes={"P1": ORDER_ID},
    gives=_ORDER,
    faults=[NO_ORDER],
    probe=probes.ORDER_ENTRY,
)
LIST_ORDERS = Procedure(
    "PROC_QRY_32",
    "Lists headers by id, drafts included. Each filter is optional.",
    writes=False,
    takes={"P1": CUSTOMER_ID, "P2": ORDER_STATUS, "P3": REFERENCE, "P4": AFTER},
    gives=_ORDER,
    pages=_pages_by(ORDER_ID),
    faults=[BAD_VALUE],
    probe=probes.PAGES,
)
LIST_LINES = Procedure(
    "PROC_QRY_33",
    "Lists one order's lines.",
    writes=False,
    takes={"P1": ORDER_ID, "P2": AFTER},
    gives={"F1": LINE, "F2": ITEM_ID, "F3": QUANTITY, "F4": UNIT_PRICE},
    pages=_pages_by(LINE),
    faults=[NO_ORDER],
    probe=probes.ORDER_ENTRY,
)
ADD_HEADER = Procedure(
    "PROC_INS_41",
    "Starts a draft. It checks only that the customer exists.",
    writes=True,
    takes={"P1": CUSTOMER_ID, "P2": REFERENCE},
    gives={"F1": ORDER_ID},
    faults=[BAD_VALUE, NO_CUSTOMER],
    probe=probes.TWO_HEADERS,
)
ADD_LINE = Procedure(
    "PROC_INS_42",
    "Adds a line to a draft, at today's price. It does not check stock.",
    writes=True,
    takes={"P1": ORDER_ID, "P2": ITEM_ID, "P3": QUANTITY},
    gives={"F1": LINE},
    faults=[BAD_VALUE, NO_ITEM, NO_ORDER, WRONG_STATUS],
    probe=probes.ORDER_ENTRY,
)
FINALIZE = Procedure(
    "PROC_UPD_43",
    "Turns a draft into an open order: checks credit, then checks and takes stock.",
    writes=True,
    takes={"P1": ORDER_ID},
    gives={"F1": TOTAL},
    faults=[BAD_VALUE, NO_ORDER, WRONG_STATUS, NO_LINES, NO_CREDIT, NO_STOCK],
    probe=probes.ORDER_ENTRY,
)
CANCEL_ORDER = Procedure(
    "PROC_UPD_44",
    "Cancels an open order, and puts its stock back. Its reply is always 0.",
    writes=True,
    takes={"P1": ORDER_ID},
    faults=[BAD_VALUE, NO_ORDER, WRONG_STATUS],
    probe=probes.CANCEL,
)
DELETE_DRAFT = Procedure(
    "PROC_DEL_45",
    "Deletes a draft with its lines, and refuses any other order. Its reply is always 0.",
    writes=True,
    takes={"P1": ORDER_ID},
    faults=[NO_ORDER, WRONG_STATUS],
    probe=probes.DELETE,
)
SET_CUSTOMER_STATUS = Procedure(
    "PROC_UPD_47",
    "Sets a customer's status, and recalculates its block flag. Its reply is always 0.",
    writes=True,
    takes={"P1": CUSTOMER_ID, "P2": CUSTOMER_STATUS},
    faults=[BAD_VALUE, NO_CUSTOMER],
    probe=probes.RELEASE,
)

DICTIONARY = Dictionary(
    "Data dictionary of the order system",
    "The WSDL names nothing but `P1`, `F1` and the like, so each entry cites the probe that shows it on the wire. "
    "Table and column names are those of the database. Any procedure can also fail with `ERR-9001` or `ERR-9999`. "
    "Every fault but a malformed request has the SOAP code `Server`, whoever made the mistake.",
    tables=[
        Table(
            "T_CST",
            "Customers.",
            {
                "C_ID": CUSTOMER_ID,
                "C_NM": NAME,
                "C_STS": CUSTOMER_STATUS,
                "C_CR_LIM": CREDIT_LIMIT,
                "C_CR_BLK": CREDIT_BLOCKED,
            },
        ),
        Table("T_ITM", "Items.", {"I_ID": ITEM_ID, "I_DSC": DESCRIPTION, "I_PRC": PRICE, "I_QOH": STOCK}),
        Table(
            "T_ORD_H",
            "Order headers. A customer's exposure is the total of its open and shipped orders.",
            {
                "O_ID": ORDER_ID,
                "C_ID": CUSTOMER_ID,
                "O_STS": ORDER_STATUS,
                "O_DT": ORDER_DATE,
                "O_TOT": TOTAL,
                "O_REF": REFERENCE,
            },
        ),
        Table(
            "T_ORD_L",
            "Order lines.",
            {"O_ID": ORDER_ID, "L_NO": LINE, "I_ID": ITEM_ID, "L_QTY": QUANTITY, "L_PRC": UNIT_PRICE},
        ),
    ],
    procedures=[
        GET_CUSTOMER,
        LIST_CUSTOMERS,
        GET_ITEM,
        LIST_ITEMS,
        GET_ORDER,
        LIST_ORDERS,
        LIST_LINES,
        ADD_HEADER,
        ADD_LINE,
        FINALIZE,
        CANCEL_ORDER,
        DELETE_DRAFT,
        SET_CUSTOMER_STATUS,
    ],
    faults=[BAD_VALUE, NO_CUSTOMER, NO_ITEM, NO_ORDER, WRONG_STATUS, NO_LINES, NO_CREDIT, NO_STOCK, ABEND, BUSY],
    landmines=[
        Landmine(
            "An order is three calls, and no transaction spans them",
            "A header and lines look like an order, but nothing is ordered until it is finalized. If that fails, "
            "the draft stays.",
            "`place_order` makes all the calls, and deletes its draft on any failure.",
            probe=probes.DEBRIS,
        ),
        Landmine(
            "Nothing is idempotent",
            "Repeating a call whose reply was lost makes a second header or line.",
            "`place_order` gives each draft a unique reference, and looks for it rather than repeat a call.",
            probe=probes.TWO_HEADERS,
        ),
        Landmine(
            "ERR-3007 has four causes",
            "A hold, a closed account, the block flag and the credit limit give the same fault.",
            "`place_order` reads the customer and names every cause that applies.",
            probe=probes.OVERLOADED,
        ),
        Landmine(
            "A release may not release",
            "`PROC_UPD_47` answers 0 while it blocks a customer who is over the limit. It will reopen a closed one.",
            "`release_hold` refuses a closed customer, and reads back whether the customer can order.",
            probe=probes.RELEASE,
        ),
        Landmine(
            "The block flag goes stale",
            "Paying or cancelling does not clear it. Only setting the status does.",
            "`get_customer_credit` says when a release would help an active customer.",
            probe=probes.STALE_FLAG,
        ),
        Landmine(
            "Shipped orders still count",
            "No procedure gives the exposure. It is the total of the open and the shipped orders, in cents.",
            "`get_customer_credit` adds it up.",
            probe=probes.EXPOSURE,
        ),
        Landmine(
            "Lists stop at ten rows",
            "A total over the first page is silently too small.",
            "The tools follow the pages to the end, or give a cursor.",
            probe=probes.PAGES,
        ),
        Landmine(
            "Five calls a second",
            "Past that the system turns calls away, and those count as arrivals too.",
            "The bridge's token bucket keeps below it.",
            probe=probes.BUSY,
        ),
    ],
)
