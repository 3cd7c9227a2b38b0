import random
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse

import pytest

from tests.legacy_spyne_service.wire import ORDSYS, SOAP, XML, SoapFault, envelope, http, payload, tables, texts, wrap

HEADER = "<PROC_INS_41><P1>1001</P1></PROC_INS_41>"
GOOD = wrap(HEADER)
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xs="http://www.w3.org/2001/XMLSchema"'

BODIES = {
    "empty": "",
    "blank": " \r\n",
    "json": '{"P1": 1001}',
    "cut off": GOOD[:-9],
    "noise after": GOOD + "x",
    "no envelope": f'<PROC_INS_41 xmlns="{ORDSYS}"><P1>1001</P1></PROC_INS_41>',
    "soap 1.2": GOOD.replace(SOAP, "http://www.w3.org/2003/05/soap-envelope"),
    "no body": GOOD.replace("s:Body", "s:Header"),
    "empty body": wrap(""),
    "two bodies": GOOD.replace("<s:Body>", "<s:Body/><s:Body>"),
    "two operations": wrap(HEADER * 2),
    "a fault": wrap("<s:Fault/>"),
    "a reply": wrap("<PROC_INS_41Response><F1>1</F1></PROC_INS_41Response>"),
    "unknown operation": GOOD.replace("INS_41", "INS_40"),
    "wrong namespace": GOOD.replace("v2", "v1"),
    "unqualified parameter": GOOD.replace("<P1>", '<P1 xmlns="">'),
    "missing parameter": wrap("<PROC_INS_41/>"),
    "unknown parameter": GOOD.replace("</P1>", "</P1><P9>1</P9>"),
    "repeated parameter": GOOD.replace("</P1>", "</P1><P1>1002</P1>"),
    "parameters out of order": GOOD.replace("<P1>", "<P2>x</P2><P1>"),
    "nil": GOOD.replace("<P1>1001", f'<P1 {XSI} xsi:nil="true">'),
    "wrong xsi:type": GOOD.replace("<P1>", f'<P1 {XSI} xsi:type="xs:string">'),
    "href": GOOD.replace("<P1>", '<P1 id="a"/><P1 href="#b">'),
    "empty number": GOOD.replace("1001", ""),
    "word for a number": GOOD.replace("1001", "Société &lt;b&gt;"),
    "decimal for a number": GOOD.replace("1001", "1001.0"),
    "number beyond xs:long": GOOD.replace("1001", str(2**63)),
    "endless number": GOOD.replace("1001", "9" * 5000),
    "element for a number": GOOD.replace("1001", "<P1>1001</P1>"),
    "control character": GOOD.replace("</P1>", "</P1><P2>\x01</P2>"),
    "doctype": '<!DOCTYPE x [<!ENTITY who "1001">]>' + GOOD.replace("1001", "&who;"),
    "too deep": wrap("<a>" * 5000 + "</a>" * 5000),
    "too large": GOOD + " " * 3_000_000,
}


def assert_client_fault(service, before, reply):
    with pytest.raises(SoapFault) as caught:
        payload(*reply)
    assert caught.value.code == "Client"
    assert 10 < len(str(caught.value)) <= 500
    assert tables(service) == before


@pytest.mark.parametrize("kind", BODIES)
def test_malformed_body_gets_a_client_fault_and_changes_nothing(service, kind):
    assert_client_fault(service, tables(service), http(service.port, "POST", "/", BODIES[kind].encode()))


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "ascii", "klingon", "hex", "undefined"])
def test_body_that_is_not_in_its_charset_gets_a_client_fault(service, charset):
    body = GOOD.replace("</P1>", "</P1><P2>é</P2>").encode("latin-1")
    headers = {"Content-Type": f"text/xml; charset={charset}"}
    assert_client_fault(service, tables(service), http(service.port, "POST", "/", body, headers))


@pytest.mark.parametrize(
    "framing",
    [
        f"Content-Length: {len(GOOD) + 1}\r\n\r\n{GOOD}",
        "Content-Length: -1\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\nzz\r\n",
        f"Transfer-Encoding: chunked\r\n\r\n{len(GOOD):x}\r\n{GOOD}\r\n",
    ],
    ids=["short body", "negative length", "bad chunk", "no last chunk"],
)
def test_broken_http_framing_gets_a_client_fault(service, framing):
    before = tables(service)
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(f"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\n{framing}".encode())
        connection.shutdown(socket.SHUT_WR)
        reply = HTTPResponse(connection)
        reply.begin()
        assert_client_fault(service, before, (reply.status, reply.read()))


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
def test_other_methods_get_a_client_fault(service, method):
    assert_client_fault(service, tables(service), http(service.port, method, "/", GOOD.encode()))


def test_other_paths_are_not_found(service):
    assert http(service.port, "POST", "/orders", GOOD.encode())[0] == 404


QUERY = wrap("<PROC_QRY_12><P1>café</P1><P3>1001</P3></PROC_QRY_12>")
LATIN_1 = '<?xml version="1.0" encoding="ISO-8859-1"?>'
FORMS = {
    "charset in the header": (QUERY.encode("latin-1"), 'text/xml; charset="ISO-8859-1"'),
    "charset in the declaration": ((LATIN_1 + QUERY).encode("latin-1"), "text/xml"),
    "header overrules declaration": ((LATIN_1 + QUERY).encode(), XML),
    "byte order mark": (QUERY.encode("utf-8-sig"), XML),
    "utf-16": (QUERY.encode("utf-16"), "text/xml; charset=utf-16"),
    "chunked": ([QUERY[:40].encode(), QUERY[40:].encode()], XML),
    "comments": (QUERY.replace("caf", "ca<!-- x -->f<?pi?>").replace("<P3>", "<!--Optional:--><P3>").encode(), XML),
    "cdata": (QUERY.replace("café", "<![CDATA[café]]>").encode(), XML),
    "padded number": (QUERY.replace("1001", "\n" + " " * 40 + "+0001001\n").encode(), XML),
    "xsi:type": (QUERY.replace("<P3>", f'<P3 {XSI} xsi:type="xs:long">').encode(), XML),
    "narrower xsi:type": (QUERY.replace("<P3>", f'<P3 {XSI} xsi:type="xs:int">').encode(), XML),
    "unknown header": (QUERY.replace("<s:Body>", '<s:Header><Trace id="1"/></s:Header><s:Body>').encode(), XML),
}


@pytest.mark.parametrize("form", FORMS)
def test_unusual_but_valid_request_is_served(service, form):
    body, content_type = FORMS[form]
    *rows, _ = texts(payload(*http(service.port, "POST", "/", body, {"Content-Type": content_type})))
    assert [row[1] for row in rows] == ["Café Môle du Nord"]


def test_randomly_damaged_requests_always_get_a_soap_answer(service):
    chance = random.Random(1)
    endings = set()
    for _ in range(300):
        body = bytearray(envelope("PROC_QRY_32", 1001, "S", "PO-7300", 50000))
        start = chance.randrange(len(body))
        body[start : start + chance.randint(0, 3)] = chance.choice([chance.randbytes(2), b"7", b"", b"<x/>", b"&"])
        try:
            payload(*http(service.port, "POST", "/", bytes(body)))
            endings.add("ok")
        except SoapFault as fault:
            endings.add(str(fault) if fault.code == "Server" else fault.code)
    assert {"ok", "Client"} <= endings <= {"ok", "Client", "ERR-1001 INVALID PARAMETER"}


def test_concurrent_bad_requests_each_get_their_own_complaint(call):
    def complaint(number):
        with pytest.raises(SoapFault, match=f"'bad-{number}'"):
            call("PROC_QRY_11", f"bad-{number}")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(complaint, range(100)))
