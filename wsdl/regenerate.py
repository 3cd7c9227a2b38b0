"""Write the WSDL, the SoapUI project and the sample envelopes from the service: python wsdl/regenerate.py"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from lxml import etree
from lxml.builder import ElementMaker

from legacy_spyne_service.database import Database
from legacy_spyne_service.endpoint import NAMESPACE, Endpoint

ADDRESS = "http://127.0.0.1:8000/"
SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
SOAPUI = "http://eviware.com/soapui/config"
XSI = "http://www.w3.org/2001/XMLSchema-instance"

# Each succeeds on a new database, where 50185 is the stranded draft and 50400 is an open order.
REQUESTS: dict[str, tuple[str, dict[str, int | str]]] = {
    "PROC_QRY_11": ("Get a customer", {"P1": 1004}),
    "PROC_QRY_12": ("Find active customers by name", {"P1": "société", "P2": "A"}),
    "PROC_QRY_21": ("Get an item", {"P1": "ROPE-12"}),
    "PROC_QRY_22": ("Find items", {"P1": "pump"}),
    "PROC_QRY_31": ("Get an order", {"P1": 50185}),
    "PROC_QRY_32": ("List a customer's unpaid orders", {"P1": 1001, "P2": "S"}),
    "PROC_QRY_33": ("List an order's lines", {"P1": 50185}),
    "PROC_INS_41": ("Open a draft", {"P1": 1001, "P2": "PO-7303"}),
    "PROC_INS_42": ("Add a line to the stranded draft", {"P1": 50185, "P2": "BOLT-M8", "P3": 100}),
    "PROC_UPD_43": ("Finalize the stranded draft", {"P1": 50185}),
    "PROC_UPD_44": ("Cancel an open order", {"P1": 50400}),
    "PROC_DEL_45": ("Delete the stranded draft", {"P1": 50185}),
    "PROC_UPD_47": ("Release a hold", {"P1": 1007, "P2": "A"}),
}
SAMPLES: dict[str, tuple[str, dict[str, int | str]]] = {
    "row": ("PROC_QRY_11", {"P1": 1004}),
    "list": ("PROC_QRY_22", {"P1": "pump"}),
    "write": ("PROC_INS_41", {"P1": 1001, "P2": "PO-7303"}),
    "fault": ("PROC_UPD_44", {"P1": 50185}),
}


def published() -> Iterator[tuple[str, bytes]]:
    endpoint = Endpoint()
    yield "orders.wsdl", endpoint.wsdl(ADDRESS)
    yield "orders-soapui-project.xml", _document(_project())
    with TemporaryDirectory() as folder, closing(Database(Path(folder) / "orders.db")) as database:
        for name, (operation, parameters) in SAMPLES.items():
            request = _document(_envelope(operation, parameters))
            reply = endpoint.run(endpoint.read(request, None), database).envelope
            yield f"samples/{name}.request.xml", request
            yield f"samples/{name}.reply.xml", _document(etree.fromstring(reply))


def _envelope(operation: str, parameters: dict[str, int | str]) -> etree._Element:
    prefixes = {"soapenv": SOAP, "urn": NAMESPACE}
    soap, ordsys = ElementMaker(namespace=SOAP, nsmap=prefixes), ElementMaker(namespace=NAMESPACE, nsmap=prefixes)
    call = ordsys(operation, *(ordsys(name, str(value)) for name, value in parameters.items()))
    return soap.Envelope(soap.Header(), soap.Body(call))


def _project() -> etree._Element:
    con = ElementMaker(namespace=SOAPUI, nsmap={"con": SOAPUI, "xsi": XSI})
    interface = con.interface(
        {f"{{{XSI}}}type": "con:WsdlInterface"},
        con.settings(),
        con.definitionCache(),
        con.endpoints(con.endpoint(ADDRESS)),
        *(_operation(con, name) for name in REQUESTS),
        name="ORDSYS_PORT",
        type="wsdl",
        bindingName=f"{{{NAMESPACE}}}ORDSYS_PORT",
        soapVersion="1_1",
        wsaVersion="NONE",
        anonymous="optional",
        definition=f"{ADDRESS}?wsdl",
    )
    about = {"name": "ORDSYS", "activeEnvironment": "Default", "resourceRoot": "", "soapui-version": "5.7.0"}
    return con("soapui-project", about, con.settings(), interface, con.properties(), con.wssContainer())


def _operation(con: ElementMaker, name: str) -> etree._Element:
    title, parameters = REQUESTS[name]
    request = con.request()
    request.text = etree.CDATA(etree.tostring(_envelope(name, parameters), encoding="unicode", pretty_print=True))
    return con.operation(
        con.settings(),
        con.call(con.settings(), con.encoding("UTF-8"), con.endpoint(ADDRESS), request, name=title),
        name=name,
        bindingOperationName=name,
        action=name,
        type="Request-Response",
        isOneWay="false",
        inputName=name,
        outputName=f"{name}Response",
        receivesAttachments="false",
        sendsAttachments="false",
        anonymous="optional",
    )


def _document(root: etree._Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


if __name__ == "__main__":
    for path, content in published():
        (Path(__file__).parent / path).write_bytes(content)
