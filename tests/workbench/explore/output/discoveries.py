"""Discoveries made by hand: of the stand-in, and of a depot whose messages are nested."""

from contextlib import closing

from bridge import Exchange
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.settings import Settings
from bridge.workbench.explore.findings import (
    CodeFinding,
    Condition,
    DateFinding,
    Discoveries,
    DraftStatus,
    FaultFinding,
    LinkFinding,
    MoneyFinding,
    MoreSign,
    PagingFinding,
    Place,
    Question,
    SequenceFinding,
    SideEffectFinding,
)
from bridge.workbench.recording.file import RecordedCall
from tests.workbench.onboard.services import element


def at(text):
    """`Op.out.R.F1`, where `QRY_11` is short for `PROC_QRY_11`."""
    operation, *rest = text.split(".")
    return Place(f"PROC_{operation}" if operation[3:4] == "_" else operation, "".join(rest[:1]), tuple(rest[1:]))


def places(text):
    return tuple(map(at, text.split()))


def found(finding, where, **more):
    return finding(**{"places": places(where), "confidence": 0.9, "summary": "Seen.", "evidence": (), **more})


def fault(operation, code, cause=None, where="", **more):
    conditions = (Condition(cause=cause, places=places(where), text=f"{where}: {cause}"),) if cause else ()
    return found(FaultFinding, operation, code=code, conditions=conditions, **more)


def contract_of(wsdl):
    with closing(SoapBackend(str(wsdl), Settings())) as backend:
        return backend.contract


def _by_key(operation, argument):
    more = MoreSign(by="flag", place=at(f"{operation}.out.MORE"), value="Y")
    rows, key = places(f"{operation}.out.R {operation}.out.R.F1")
    return found(PagingFinding, f"{operation}.in.{argument}", style="key", rows=rows, source=key, more=more)


_CUSTOMER = "QRY_11.out.F1 QRY_11.in.P1 QRY_31.out.F2 QRY_32.in.P1 QRY_32.out.R.F2 INS_41.in.P1"
_ORDER = "QRY_31.out.F1 QRY_31.in.P1 QRY_32.out.R.F1 QRY_32.in.P4 QRY_33.in.P1"
_ITEM = "QRY_22.out.R.F1 QRY_33.out.R.F2 INS_42.in.P2"
_SAME = ["QRY_31.out.F3 QRY_32.out.R.F3 QRY_32.in.P2", "QRY_31.out.F4 QRY_32.out.R.F4", "QRY_31.out.F5 QRY_32.out.R.F5"]
_HARBOR = (Exchange("PROC_QRY_11", {"P1": 1004}, {"F2": "Harbor Supply", "F4": 500000}),)

ORDER_ENTRY = found(
    SequenceFinding,
    "INS_41 INS_42 UPD_43 DEL_45",
    open=at("INS_41.out.F1"),
    lines=places("INS_42.in.P1"),
    commit=at("UPD_43.in.P1"),
    discard=at("DEL_45.in.P1"),
    discard_is_guarded=True,
    status=DraftStatus(
        id_input=at("QRY_31.in.P1"), place=at("QRY_31.out.F3"), draft_values=("I",), gone_fault="ERR-1004"
    ),
    reference=at("INS_41.in.P2"),
    find_by_reference=at("QRY_32.in.P3"),
)
STAND_IN = Discoveries(
    findings=[
        *(found(LinkFinding, each, keys=places(each)[:1]) for each in (_CUSTOMER, _ORDER, _ITEM)),
        found(CodeFinding, "QRY_31.out.F3", values=("O", "S", "C", "X")),
        found(CodeFinding, "QRY_11.out.F5", values=("Y", "N")),
        found(DateFinding, "QRY_31.out.F4", form="YYYYMMDD"),
        found(MoneyFinding, "QRY_11.out.F4 QRY_31.out.F5 QRY_33.out.R.F4", summary="Harbor Supply.", probe=_HARBOR),
        _by_key("QRY_22", "P2"),
        _by_key("QRY_32", "P4"),
        _by_key("QRY_33", "P2"),
        fault("QRY_31", "ERR-1004", "not_found", "QRY_31.in.P1", changes_nothing=True),
        fault("DEL_45", "ERR-1004", "not_found", "DEL_45.in.P1", changes_nothing=True),
        fault("INS_42", "ERR-1003", "not_found", "INS_42.in.P2", changes_nothing=True),
        ORDER_ENTRY,
        found(SideEffectFinding, "UPD_43 QRY_22.out.R.F4"),
    ],
    questions=[Question(places("QRY_11.out.F2"), "Is Harbor Supply a name?")],
    columns=[places(each) for each in (*_SAME, "INS_41.in.P2 QRY_31.out.F6 QRY_32.out.R.F6")],
    examples={
        f"PROC_QRY_{number}": RecordedCall(f"PROC_QRY_{number}", arguments, {})
        for number, arguments in {11: {"P1": 1004}, 22: {}, 31: {"P1": 50399}, 32: {}, 33: {"P1": 50399}}.items()
    },
)

_MANY = {"minOccurs": 0, "maxOccurs": "unbounded"}
_LINE = element("Lines", element("Line", element("ItemNo") + element("V4", "int"), **_MANY))
_HEAD = element(
    "Head", element("Id", "int") + element("ShipTo", "int") + element("BillTo", "int") + element("V1", "int")
)
DEPOT = {
    "ZX10": (element("Id", "int"), element("Note", _HEAD + _LINE + element("V2", "int", **_MANY))),
    "ZX20": (
        element("Q", element("V1", "int") + element("V2") + element("From", "int") + element("Size", "int")),
        element("Count", "int") + element("Row", element("Id", "int") + element("V1", "int"), **_MANY),
    ),
    "ZX30": (element("Id", "int") + element("V2") + _LINE, element("Done", "boolean")),
    "ZX40": (element("Options", element("V9", minOccurs=0)), element("Any", "anyType")),
}
DEPOT_ACCESS = {"ZX10": "read", "ZX20": "read", "ZX30": "write", "ZX40": "read"}
DEPOT_FOUND = Discoveries(
    findings=[
        found(LinkFinding, "ZX10.out.Note.Head.ShipTo ZX10.out.Note.Head.BillTo", keys=()),
        found(DateFinding, "ZX10.out.Note.Head.V1", form="CYYMMDD", none=(0,)),
        found(DateFinding, "ZX10.out.Note.V2", form="YYYYDDD"),
        found(MoneyFinding, "ZX10.out.Note.Lines.Line.V4 ZX30.in.Lines.Line.V4 ZX40.out.Any.T.C1", decimals=3),
        found(
            PagingFinding,
            "ZX20.in.Q.From",
            style="offset",
            first=1,
            rows=at("ZX20.out.Row"),
            more=MoreSign(by="total", place=at("ZX20.out.Count")),
            page_size=2,
            size_input=at("ZX20.in.Q.Size"),
        ),
    ],
    columns=[places("ZX10.out.Note.Head.V1 ZX20.in.Q.V1 ZX20.out.Row.V1"), places("ZX40.out.Any.T.C2")],
    examples={
        "ZX20": RecordedCall("ZX20", {"Q": {"V1": 0, "V2": "", "From": 1, "Size": 2}}, {}),
        "ZX30": RecordedCall("ZX30", {"Id": 7, "V2": "", "Lines": {}}, {}),
        "ZX40": RecordedCall("ZX40", {"Options": {}}, {"Any": {"T": [{"C1": "5"}, {"C1": "6"}]}}),
    },
)
