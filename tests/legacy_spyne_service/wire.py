"""A bare SOAP caller that shares no code with the service or the bridge."""

from contextlib import closing
from http.client import HTTPConnection
from xml.sax.saxutils import escape

from lxml import etree

SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
ORDSYS = "urn:ordsys:v2"
XML = "text/xml; charset=utf-8"


class SoapFault(Exception):
    def __init__(self, element):
        super().__init__(element.findtext("faultstring"))
        prefix, _, self.code = element.findtext("faultcode").partition(":")
        assert element.nsmap[prefix] == SOAP
        self.detail = element.find("detail/*")


def wrap(body):
    return f'<s:Envelope xmlns:s="{SOAP}" xmlns="{ORDSYS}"><s:Body>{body}</s:Body></s:Envelope>'


def envelope(operation, *arguments):
    """Arguments are P1, P2, ...; None leaves one out."""
    fields = "".join(f"<P{n}>{escape(str(value))}</P{n}>" for n, value in enumerate(arguments, 1) if value is not None)
    return wrap(f"<{operation}>{fields}</{operation}>").encode()


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port, timeout=30))


def http(port, method, path, body=None, headers=None):
    with connect(port) as connection:
        connection.request(method, path, body, {"Content-Type": XML} if headers is None else headers)
        reply = connection.getresponse()
        return reply.status, reply.read()


def payload(status, body):
    (element,) = etree.fromstring(body).find(f"{{{SOAP}}}Body")
    if element.tag == f"{{{SOAP}}}Fault":
        assert status == 500
        raise SoapFault(element)
    assert status == 200
    return element


def texts(element):
    return [texts(child) if len(child) else child.text or "" for child in element]


class Caller:
    def __init__(self, port):
        self.port = port

    def __call__(self, operation, *arguments):
        """The reply's fields as text. A list is its rows, then Y or N."""
        return texts(payload(*http(self.port, "POST", "/", envelope(operation, *arguments))))

    def ending(self, operation, *arguments):
        try:
            self(operation, *arguments)
        except SoapFault as fault:
            return str(fault).split()[0]
        return "ok"

    def rows(self, operation, *filters):
        *rows, more = self(operation, *filters)
        while more == "Y":
            *page, more = self(operation, *filters, rows[-1][0])
            rows += page
        return rows

    def draft(self, customer, *lines):
        (order,) = self("PROC_INS_41", customer)
        for item, quantity in lines:
            self("PROC_INS_42", order, item, quantity)
        return int(order)


def tables(stand_in):
    return [stand_in.query(f"SELECT * FROM {name}") for name in ("T_CST", "T_ITM", "T_ORD_H", "T_ORD_L")]
