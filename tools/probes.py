"""The calls from which each fact in the dictionary was recovered.

Each probe holds on the stand-in's seed data. So do all of them in one run of `check`, though not in a second.
"""

from bridge import Exchange, Probe


def _call(operation: str, *parameters: object, gives: dict[str, object] | str) -> Exchange:
    arguments = {f"P{number}": value for number, value in enumerate(parameters, 1) if value is not None}
    return Exchange(f"PROC_{operation}", arguments, gives)


def _draft(customer: int, item: str, quantity: int, name: str = "<order>") -> list[Exchange]:
    return [_call("INS_41", customer, gives={"F1": name}), _call("INS_42", name, item, quantity, gives={"F1": 1})]


CUSTOMER = Probe(
    "Reading customers",
    "One read and one search give the same five fields. The search ignores case, but not accents.",
    [
        _call("QRY_11", 1004, gives={"F1": 1004, "F2": "Harbor Supply", "F3": "H", "F4": 500000, "F5": "Y"}),
        _call("QRY_12", "harbor", gives={"R": [{"F1": 1004, "F3": "H", "F4": 500000, "F5": "Y"}], "MORE": "N"}),
        _call("QRY_12", None, "X", gives={"R": [{"F1": 1009}], "MORE": "N"}),
        _call("QRY_12", "CAFÉ", gives={"R": [{"F1": 1002}]}),
        _call("QRY_12", "cafe", gives={"R": []}),
    ],
)

ITEM = Probe(
    "Reading items",
    "A coil of rope does not cost 4250, so prices are in cents. An id must match exactly; a search need not.",
    [
        _call("QRY_21", "ROPE-12", gives={"F2": "Polyester rope, 12 mm, 25 m coil", "F3": 4250, "F4": 800}),
        _call("QRY_21", "rope-12", gives="ERR-1003"),
        _call("QRY_22", "rope, 12", gives={"R": [{"F1": "ROPE-12", "F3": 4250, "F4": 800}], "MORE": "N"}),
    ],
)

PAGES = Probe(
    "Short pages",
    "A list stops after ten rows, and only `MORE` says so. The last parameter continues it.",
    [
        _call("QRY_32", 1001, "S", gives={"R": [{}] * 9 + [{"F1": 50386}], "MORE": "Y"}),
        _call("QRY_32", 1001, "S", None, 50386, gives={"R": [{"F1": 50388}, {}, {}], "MORE": "N"}),
    ],
)

ORDER_ENTRY = Probe(
    "Entering an order",
    "A header starts as `I`, dated today, with no total. Only finalizing makes it `O`, totals it and takes stock.",
    [
        _call("INS_41", 1001, "PROBE", gives={"F1": "<order>"}),
        _call("INS_42", "<order>", "ROPE-12", 2, gives={"F1": 1}),
        _call("QRY_31", "<order>", gives={"F2": 1001, "F3": "I", "F4": "<today>", "F5": 0, "F6": "PROBE"}),
        _call("QRY_21", "ROPE-12", gives={"F4": 800}),
        _call("UPD_43", "<order>", gives={"F1": 8500}),
        _call("QRY_31", "<order>", gives={"F3": "O", "F5": 8500}),
        _call("QRY_33", "<order>", gives={"R": [{"F1": 1, "F2": "ROPE-12", "F3": 2, "F4": 4250}], "MORE": "N"}),
        _call("QRY_21", "ROPE-12", gives={"F4": 798}),
    ],
)

TWO_HEADERS = Probe(
    "The same header twice",
    "Nothing is idempotent, but a search by reference finds drafts. A deleted id is not used again.",
    [
        _call("INS_41", 1001, "TWICE", gives={"F1": "<first>"}),
        _call("INS_41", 1001, "TWICE", gives={"F1": "<second>"}),
        _call(
            "QRY_32", None, None, "TWICE", gives={"R": [{"F1": "<first>", "F3": "I"}, {"F1": "<second>", "F3": "I"}]}
        ),
        _call("DEL_45", "<second>", gives={}),
        _call("INS_41", 1001, gives={"F1": "<third>"}),
        _call("QRY_31", "<second>", gives="ERR-1004"),
        _call("INS_41", 1001, "A" * 21, gives="ERR-1001"),
    ],
)

DEBRIS = Probe(
    "A failed order stays",
    "A header and lines are taken for a customer who cannot order. When finalizing fails, they stay.",
    [
        *_draft(1004, "BOLT-M8", 1),
        _call("UPD_43", "<order>", gives="ERR-3007"),
        _call("QRY_32", None, "I", gives={"R": [{"F1": 50185}, {"F1": "<order>"}]}),
    ],
)

DELETE = Probe(
    "Deleting a draft",
    "Deleting takes only an `I` order, lines and all. After it, neither a line nor a finalize can land.",
    [
        _call("DEL_45", 50399, gives="ERR-2005"),
        _call("INS_42", 50399, "BOLT-M8", 1, gives="ERR-2005"),
        _call("UPD_43", 50399, gives="ERR-2005"),
        _call("DEL_45", 50185, gives={"F1": 0}),
        _call("QRY_33", 50185, gives="ERR-1004"),
        _call("INS_42", 50185, "BOLT-M8", 1, gives="ERR-1004"),
        _call("UPD_43", 50185, gives="ERR-1004"),
    ],
)

CANCEL = Probe(
    "Cancelling",
    "Cancelling takes only an `O` order, makes it `X` and puts its stock back. `S` and `C` are past that point.",
    [
        *_draft(1001, "PUMP-200", 2),
        _call("UPD_43", "<order>", gives={}),
        _call("QRY_21", "PUMP-200", gives={"F4": 1}),
        _call("UPD_44", "<order>", gives={"F1": 0}),
        _call("QRY_31", "<order>", gives={"F3": "X"}),
        _call("QRY_21", "PUMP-200", gives={"F4": 3}),
        _call("UPD_44", "<order>", gives="ERR-2005"),
        _call("QRY_31", 50397, gives={"F3": "S"}),
        _call("UPD_44", 50397, gives="ERR-2005"),
        _call("QRY_31", 50001, gives={"F3": "C"}),
        _call("UPD_44", 50001, gives="ERR-2005"),
        _call("UPD_44", 50185, gives="ERR-2005"),
    ],
)

EXPOSURE = Probe(
    "What counts against the limit",
    "Customer 1007 has a limit of 2000000, one `S` order of 151200 and some `C` orders. An order of 1848785 fits and "
    "35 more does not, until the first is cancelled. So the limit is in cents, and `O` and `S` count against it.",
    [
        _call("UPD_47", 1007, "A", gives={}),
        _call("QRY_32", 1007, "S", gives={"R": [{"F5": 151200}]}),
        *_draft(1007, "ROPE-12", 435, "<large>"),
        _call("INS_42", "<large>", "BOLT-M8", 1, gives={"F1": 2}),
        _call("UPD_43", "<large>", gives={"F1": 1848785}),
        *_draft(1007, "BOLT-M8", 1, "<small>"),
        _call("UPD_43", "<small>", gives="ERR-3007"),
        _call("UPD_44", "<large>", gives={}),
        _call("UPD_43", "<small>", gives={"F1": 35}),
    ],
)

OVERLOADED = Probe(
    "One fault, many causes",
    "A hold (1007), a closed account (1009), a block flag (1012) and an order past the limit (1010) look the same.",
    [
        exchange
        for customer, quantity in {1007: 1, 1009: 1, 1012: 1, 1010: 400}.items()
        for exchange in (
            *_draft(customer, "ROPE-12", quantity, f"<order{customer}>"),
            _call("UPD_43", f"<order{customer}>", gives="ERR-3007"),
        )
    ],
)

RELEASE = Probe(
    "Releasing a hold",
    "Setting a status also recalculates the block flag. Customer 1004 is over its limit, so it stays blocked. "
    "Nothing stops a closed customer from being reopened.",
    [
        _call("UPD_47", 1004, "A", gives={"F1": 0}),
        _call("QRY_11", 1004, gives={"F3": "A", "F5": "Y"}),
        *_draft(1004, "BOLT-M8", 1),
        _call("UPD_43", "<order>", gives="ERR-3007"),
        _call("UPD_47", 1009, "A", gives={"F1": 0}),
        _call("QRY_11", 1009, gives={"F3": "A"}),
    ],
)

STALE_FLAG = Probe(
    "A stale block flag",
    "Customer 1012 is active and well within its limit, yet blocked until its status is set to what it already is.",
    [
        _call("QRY_11", 1012, gives={"F3": "A", "F4": 1500000, "F5": "Y"}),
        *_draft(1012, "BOLT-M8", 1),
        _call("UPD_43", "<order>", gives="ERR-3007"),
        _call("UPD_47", 1012, "A", gives={}),
        _call("QRY_11", 1012, gives={"F3": "A", "F5": "N"}),
        _call("UPD_43", "<order>", gives={"F1": 35}),
    ],
)

REFUSALS = Probe(
    "Plain refusals",
    "Each of these faults leaves the draft and the stock as they were.",
    [
        _call("INS_41", 9999, gives="ERR-1002"),
        _call("INS_41", 1001, gives={"F1": "<order>"}),
        _call("INS_42", "<order>", "NOTHING", 1, gives="ERR-1003"),
        _call("INS_42", "<order>", "PUMP-200", 0, gives="ERR-1001"),
        _call("UPD_43", "<order>", gives="ERR-2006"),
        _call("INS_42", "<order>", "PUMP-200", 4, gives={"F1": 1}),
        _call("UPD_43", "<order>", gives="ERR-3011"),
        _call("QRY_31", "<order>", gives={"F3": "I"}),
        _call("QRY_21", "PUMP-200", gives={"F4": 3}),
    ],
)

BUSY = Probe(
    "Six calls in a second",
    "At the default ceiling the sixth call within a second is turned away.",
    [*[_call("QRY_11", 1001, gives={})] * 5, _call("QRY_11", 1001, gives="ERR-9999")],
    needs="calls that go round the guard",
)

ABEND = Probe(
    "A damaged record",
    "Once another program has stored a control character in the name of customer 1002, that record cannot be read.",
    [_call("QRY_11", 1002, gives="ERR-9001"), _call("QRY_11", 1003, gives={"F1": 1003})],
    needs="a record that another program has damaged",
)
