"""A small SOAP service behind a door that really checks, and a backend opened on it from a settings file.

A door is a function of a request and of its connection's own dictionary. It returns the bytes of a refusal, or None.
"""

import asyncio
import time
from contextlib import ExitStack
from xml.sax.saxutils import escape

from lxml import etree

from bridge.backends.interface import Deadline
from bridge.backends.soap.open_service import open_service
from bridge.settings.file import load_settings
from tests import in_process
from tests.raw_server import RawServer, reply

PASSWORD = "c4n&ry<P\u00e4ss> w0rd/+"
ACCOUNT = '{ username = "clerk", password = { env = "SHOP_PASSWORD" } }'
XML = {"Content-Type": "text/xml; charset=utf-8"}


def _record(name, content):
    return (
        f'<xs:element name="{name}"><xs:complexType><xs:sequence>{content}</xs:sequence></xs:complexType></xs:element>'
    )


def field(name, kind="xs:string", least=1, most=1):
    return f'<xs:element name="{name}" type="{kind}" minOccurs="{least}" maxOccurs="{most}"/>'


def contract(operations=None, declarations="", address="http://127.0.0.1:1/", replies=None):
    """`operations` and `replies` give the content of each request and reply."""
    operations = operations or {
        "Login": field("user") + field("password"),
        "Get": field("id", least=0) + field("ticket", least=0),
        "Put": field("id", least=0) + field("ticket", least=0),
    }
    answer = field("text", least=0) + field("status", least=0)
    elements = "".join(
        _record(name, content) + _record(f"{name}Reply", (replies or {}).get(name, answer))
        for name, content in operations.items()
    )
    messages = "".join(
        f'<message name="{name}"><part name="p" element="t:{name}"/></message>'
        for name in ["Session", *operations, *(f"{name}Reply" for name in operations)]
    )
    abstract = "".join(
        f'<operation name="{name}"><input message="t:{name}"/><output message="t:{name}Reply"/></operation>'
        for name in operations
    )
    bound = "".join(
        f'<operation name="{name}"><soap:operation soapAction="urn:shop/{name}"/><input><soap:body use="literal"/>'
        '<soap:header message="t:Session" part="p" use="literal"/></input><output><soap:body use="literal"/></output>'
        "</operation>"
        for name in operations
    )
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
 xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:shop" targetNamespace="urn:shop">
<types><xs:schema targetNamespace="urn:shop" elementFormDefault="qualified">
{declarations}{_record("Session", field("id"))}{elements}</xs:schema></types>{messages}
<portType name="Shop">{abstract}</portType>
<binding name="Soap" type="t:Shop"><soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
{bound}</binding>
<service name="Shop"><port name="Main" binding="t:Soap"><soap:address location="{address}"/></port></service>
</definitions>"""


def envelope(body, status=200, headers=None):
    xml = f'<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{body}</s:Body></s:Envelope>'
    return reply(xml.encode(), status, {**XML, **(headers or {})})


def answer(operation, text="done", headers=None, more=""):
    body = f'<{operation}Reply xmlns="urn:shop"><text>{escape(text)}</text>{more}</{operation}Reply>'
    return envelope(body, headers=headers)


def fault(code, text, status=500, detail="", headers=None):
    content = f"<faultcode>{code}</faultcode><faultstring>{escape(text)}</faultstring><detail>{detail}</detail>"
    return envelope(f"<s:Fault>{content}</s:Fault>", status, headers)


def operation_of(request):
    return etree.QName(etree.fromstring(request.body).find("{*}Body")[0]).localname if request.body else None


def text_at(request, path):
    return etree.fromstring(request.body).findtext("/".join(f"{{*}}{name}" for name in path.split("/")))


class Shop(RawServer):
    def __init__(self, door=None, tls=None):
        super().__init__(self._script_of, tls=tls)
        self.door = door or (lambda request, connection: None)
        self.endpoint = f"{self.url}/shop"
        self.pages = {"/shop?wsdl": contract(address=self.endpoint), "/shop": "The shop"}
        self.served = []
        """The operations that got past the door."""

    def arrivals(self, operation):
        return sum(operation_of(request) == operation for request in self.requests)

    def _script_of(self, peer):
        connection = {"peer": peer}
        while request := peer.read_request():
            peer.send(self.door(request, connection) or self._serve_one(request))
            if connection.get("close"):
                return

    def _serve_one(self, request):
        method, target, _ = request.line.split()
        if method == "GET":
            return reply(self.pages[target].encode(), 200, XML) if target in self.pages else reply(status=404)
        if not request.body:
            return reply(status=400)
        self.served.append(operation_of(request))
        return answer(operation_of(request))


class Bench(ExitStack):
    """Shops and backends for one test. `now` times sessions and pauses, and `clock_step` moves the wall clock."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.now = 0.0
        self.clock_step = 0.0

    def shop(self, door=None, tls=None):
        return self.enter_context(Shop(door, tls))

    def config(self, shop, text, *, wsdl=None, endpoint=True, backend=""):
        """`wsdl` is a URL or a contract's text; the default is the shop's own, as a file."""
        if not (wsdl or "").startswith("http"):
            (self.folder / "shop.wsdl").write_text(wsdl or shop.pages["/shop?wsdl"], "utf-8")
            wsdl = "shop.wsdl"
        named = f'endpoint = "{shop.endpoint}"' if endpoint else ""
        path = self.folder / "legacy-bridge.toml"
        path.write_text(f'[backend]\nwsdl = "{wsdl}"\n{named}\n{backend}\n[state]\nlocation = "state"\n{text}', "utf-8")
        return path

    def open(self, shop, text, **options):
        settings = load_settings(self.config(shop, text, **options))
        backend = open_service(
            settings,
            settings.backend.wsdl,
            self.folder / "cache",
            clock=lambda: self.now + self.clock_step,
            monotonic=lambda: self.now,
        )
        self.callback(backend.close)
        return backend

    def bridge(self, shop, text="", **options):
        """A function that calls a tool of a whole bridge. Get is its read and Put its write, unless `text` says."""
        tools = "" if "[tools]" in text else "[tools]\nread = 'Get'\nwrite = 'Put'\n"
        settings = load_settings(self.config(shop, tools + text, **options), rate="off")
        return self.enter_context(in_process.calling(settings))


async def calling(backend, operation="Get", arguments=None, timeout=10):
    """Put is the write."""
    deadline = Deadline(timeout, time.time() + 10 if operation == "Put" else None)
    return await backend.call(operation, backend.check(operation, arguments or {}), deadline)


def call(backend, operation="Get", arguments=None, timeout=10):
    return asyncio.run(calling(backend, operation, arguments, timeout))


def at_once(backend, count, operation="Get"):
    """Each reply or error."""

    async def together():
        return await asyncio.gather(*(calling(backend, operation) for _ in range(count)), return_exceptions=True)

    return asyncio.run(together())
