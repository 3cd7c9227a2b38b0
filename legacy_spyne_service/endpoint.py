"""The Spyne application: the WSDL, requests checked against it, replies and faults. It knows nothing of HTTP."""

import threading
from dataclasses import dataclass
from typing import Any

from lxml import etree

from legacy_spyne_service.codes import Code, Refusal
from legacy_spyne_service.database import Database
from legacy_spyne_service.operations import OPERATIONS, Kind, Operation, Record
from legacy_spyne_service.procedures import Page, Row
from legacy_spyne_service.spyne_import import Soap11, spyne

NAMESPACE = "urn:ordsys:v2"
ORDSYS = f"{{{NAMESPACE}}}"
SOAP = "{http://schemas.xmlsoap.org/soap/envelope/}"
XSD = "{http://www.w3.org/2001/XMLSchema}"
WSDL_SOAP = "{http://schemas.xmlsoap.org/wsdl/soap/}"


class Malformed(Exception):
    """The request is not a call of any operation in the WSDL."""


@dataclass(frozen=True)
class Request:
    operation: str
    context: Any


@dataclass(frozen=True)
class Answer:
    envelope: bytes
    error_number: str | None


class Endpoint:
    def __init__(self) -> None:
        application = spyne.Application(
            [_service()], NAMESPACE, name="ORDSYS_PORT", in_protocol=StrictSoap11(), out_protocol=QuickSoap11()
        )
        self._spyne = SoapOverHttp(application)
        self._spyne.doc.wsdl11.build_interface_document("")
        self._wsdl: bytes = self._spyne.doc.wsdl11.get_interface_document()

    def wsdl(self, address: str) -> bytes:
        """The same bytes in every run, which Spyne's own document is not."""
        root = etree.fromstring(self._wsdl)
        for schema in root.iter(f"{XSD}schema"):
            schema[:] = sorted(schema, key=lambda child: (str(child.tag), child.get("name", "")))
        for port_address in root.iter(f"{WSDL_SOAP}address"):
            port_address.set("location", address)
        etree.cleanup_namespaces(root, keep_ns_prefixes=["tns", "xs"])
        return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)

    def read(self, body: bytes, charset: str | None) -> Request:
        context = self._context()
        context.in_string = [body]
        try:
            (context,) = self._spyne.generate_contexts(context, charset)
            if context.in_error is None:
                self._spyne.get_in_object(context)
        except (etree.XMLSyntaxError, LookupError, ValueError) as error:
            raise Malformed(str(error)) from error
        if context.in_error is not None:
            reason = context.in_error.faultstring
            raise Malformed(reason.decode() if isinstance(reason, bytes) else reason)
        return Request(context.descriptor.name, context)

    def run(self, request: Request, database: Database) -> Answer:
        request.context.udc = database
        self._spyne.get_out_object(request.context)
        fault = request.context.out_error
        return Answer(self._envelope(request.context), None if fault is None else fault.faultstring.split()[0])

    def refuse(self, code: Code) -> bytes:
        return self._fault(_declared(code))

    def reject(self, error: Malformed) -> bytes:
        printable = "".join(letter if letter.isprintable() else " " for letter in str(error)[:500])
        return self._fault(spyne.Fault("Client", printable))

    def _context(self) -> Any:
        return spyne.MethodContext(self._spyne, spyne.MethodContext.SERVER)

    def _fault(self, fault: Any) -> bytes:
        context = self._context()
        context.out_error = fault
        return self._envelope(context)

    def _envelope(self, context: Any) -> bytes:
        self._spyne.get_out_string(context)
        return b"".join(context.out_string)


class SoapOverHttp(spyne.server.ServerBase):  # type: ignore[misc]
    transport = "http://schemas.xmlsoap.org/soap/http"


class StrictSoap11(Soap11):  # type: ignore[misc]
    """Refuses the envelopes that Spyne would crash on, or read only in part."""

    def __init__(self) -> None:
        # The schema has already judged any xsi:type; Spyne would refuse a valid one that it has no class for.
        super().__init__(validator="lxml", parse_xsi_type=False)
        self._validating = threading.Lock()

    def create_in_document(self, ctx: Any, charset: str | None = None) -> None:
        (body,) = ctx.in_string
        if charset:
            body = body.decode(charset).removeprefix("\ufeff").encode()
        parser = etree.XMLParser(
            encoding="utf-8" if charset else None, resolve_entities=False, remove_comments=True, remove_pis=True
        )
        root = etree.fromstring(body, parser)
        if root.getroottree().docinfo.doctype:
            raise Malformed("A SOAP message must not have a DOCTYPE")
        if root.tag != f"{SOAP}Envelope":
            raise Malformed(f"The root element must be {SOAP}Envelope")
        calls = root.findall(f"{SOAP}Body/*")
        if len(calls) != 1 or calls[0].tag == f"{SOAP}Fault" or len(root.findall(f"{SOAP}Body")) != 1:
            raise Malformed("The envelope must have one Body that holds one operation")
        ctx.in_document = (root, {})

    def validate_body(self, ctx: Any, message: object) -> None:
        # The schema has one error log for all threads.
        with self._validating:
            super().validate_body(ctx, message)


class QuickSoap11(Soap11):  # type: ignore[misc]
    """Writes the rows of a list itself: in Spyne's general writer they take most of a call's time."""

    def to_parent(self, ctx: Any, cls: Any, inst: Any, parent: Any, ns: str, *name: str, **options: Any) -> Any:
        if name != ("R",):
            return super().to_parent(ctx, cls, inst, parent, ns, *name, **options)
        row = etree.SubElement(parent, f"{ORDSYS}R")
        for n, value in enumerate(inst, 1):
            etree.SubElement(row, f"{ORDSYS}F{n}").text = str(value)
        return None


def _declared(code: Code) -> Any:
    """Only a plain Fault with a dict puts the fields inside <detail>, where other stacks look for them."""
    detail = {f"{ORDSYS}ERR": {f"{ORDSYS}CD": code.number, f"{ORDSYS}TXT": code.text}}
    return spyne.Fault("Server", f"{code.number} {code.text}", detail=detail)


def _service() -> Any:
    detail = [("CD", _type(Kind.TEXT)), ("TXT", _type(Kind.TEXT))]
    declaration = {"__namespace__": NAMESPACE, "__type_name__": "ERR", "_type_info": detail}
    fault = type(spyne.Fault)("ERR", (spyne.Fault,), declaration)
    rows = {record: _row_type(record) for record in {operation.record for operation in OPERATIONS if operation.paged}}
    methods = {operation.name: _method(operation, rows.get(operation.record), fault) for operation in OPERATIONS}
    return type(spyne.Service)("ORDSYS", (spyne.Service,), methods)


def _method(operation: Operation, row_type: Any, fault: Any) -> Any:
    def call(context: Any, *arguments: object) -> object:
        try:
            return _returned(operation.run(context.udc, arguments))
        except Refusal as refusal:
            raise _declared(refusal.code) from refusal

    call.__name__ = operation.name  # Spyne tells methods apart by it
    parameters = [*map(_type, operation.required), *(_type(kind, least=0) for kind in operation.optional)]
    fields = {"R": row_type, "MORE": _type(Kind.TEXT)} if operation.paged else _fields(operation.record)
    if len(fields) == 1:
        returns = {"_returns": fields["F1"], "_out_variable_name": "F1"}
    else:
        returns = {"_returns": list(fields.values()), "_out_variable_names": list(fields)}
    names = [f"P{n}" for n in range(1, len(parameters) + 1)]
    return spyne.rpc(*parameters, _args=names, _throws=[fault], **returns)(call)


def _returned(result: Row | Page) -> object:
    if isinstance(result, Page):
        return result.rows, "Y" if result.more else "N"
    return result if len(result) > 1 else result[0]


def _row_type(record: Record) -> Any:
    row = spyne.ComplexModel.produce(NAMESPACE, record.name, list(_fields(record).items()))
    return row.customize(max_occurs="unbounded", nillable=False)


def _fields(record: Record) -> dict[str, Any]:
    return {f"F{n}": _type(kind) for n, kind in enumerate(record.fields, 1)}


def _type(kind: Kind, least: int = 1) -> Any:
    return (spyne.Long if kind is Kind.NUMBER else spyne.Unicode)(min_occurs=least, nillable=False)
