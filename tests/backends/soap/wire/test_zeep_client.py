"""zeep holds the user's own WSDL, and makes every call."""

from contextlib import closing

import pytest
import zeep
from lxml import etree
from zeep.plugins import HistoryPlugin

from bridge.backends.soap.soap_backend import SoapBackend
from bridge.settings import Settings
from legacy_spyne_service.operations import OPERATIONS
from tests.backends.soap.canned import XML, call, document, envelope, sequence

PLAIN = document(sequence(n="int"), sequence(total="decimal"))


@pytest.fixture(params=["parsed", "cached"])
def stand_in(request, order_system, tmp_path):
    """A backend on the stand-in's WSDL, and the plugin that records its calls."""
    history = HistoryPlugin()
    options = {"settings": Settings(backend={"endpoint": order_system.endpoint}), "cache": tmp_path}
    if request.param == "cached":
        SoapBackend(order_system.wsdl, **options).close()
    with closing(SoapBackend(order_system.wsdl, plugins=[history], **options)) as backend:
        yield backend, history


def operations_by_port(client):
    return {
        (service.name, port.name, port.binding.name.text): {
            name: operation.soapaction for name, operation in port.binding.all().items()
        }
        for service in client.wsdl.services.values()
        for port in service.ports.values()
    }


def test_the_zeep_client_holds_the_stand_ins_real_operations(stand_in, order_system):
    ours = operations_by_port(stand_in[0].zeep().client)
    assert ours == operations_by_port(zeep.Client(order_system.wsdl))
    assert [len(operations) for operations in ours.values()] == [len(OPERATIONS)]


def test_a_zeep_plugin_sees_each_call_and_its_reply(stand_in):
    backend, history = stand_in
    for customer in (1001, 1002):
        call(backend, "PROC_QRY_11", {"P1": customer})
        request, reply = (each["envelope"].find("{*}Body")[0] for each in (history.last_sent, history.last_received))
        assert (etree.QName(request).localname, request.findtext("{*}P1")) == ("PROC_QRY_11", str(customer))
        assert str(customer) in reply.itertext()


def test_what_a_plugin_changes_is_what_is_signed_sent_and_decoded(desk):
    signed = []

    class Doubler(zeep.Plugin):
        def egress(self, envelope, http_headers, operation, binding_options):
            envelope.find(".//n").text *= 2
            http_headers["X-Operation"] = operation.name

        def ingress(self, envelope, http_headers, operation):
            envelope.find(".//total").text *= 2

    class Signer:
        def apply(self, envelope, headers):
            signed.append(envelope.findtext(".//n"))
            return envelope, headers

    desk.endpoint.reply = (200, XML, envelope("<t:Out><total>3</total></t:Out>"))
    reply = call(desk.open(PLAIN, plugins=[Doubler()], wsse=Signer()), "Do", {"n": 7})
    assert (signed, desk.endpoint.sent.findtext(".//n"), reply.result) == (["77"], "77", {"total": "33"})
    assert desk.endpoint.requests[0][0]["X-Operation"] == "Do"


def test_a_reply_that_needs_repair_is_still_read_with_a_plugin_in_place(desk):
    desk.endpoint.reply = (200, XML, b"Warning: line 3\n" + envelope("<t:Out><total>3</total></t:Out>"))
    assert call(desk.open(PLAIN, plugins=[zeep.Plugin()]), "Do", {"n": 7}).result == {"total": "3"}


@pytest.mark.parametrize(
    ("sound", "odd"),
    [
        ("DeskSoap", "Desk Soap 1.1"),
        ('type="t:Desk"', 'type="nowhere:Desk"'),
        ('<service name="Depot">', "<service>"),
        ('transport="http://schemas.xmlsoap.org/soap/http"', ""),
        (' targetNamespace="urn:test">\n<types>', ">\n<types>"),
        ('<operation name="Do">', '<operation name=" Do ">'),
    ],
)
def test_a_mistake_that_the_bridge_forgives_does_not_stop_zeep(desk, sound, odd):
    assert sound in PLAIN
    assert desk.send(PLAIN.replace(sound, odd), {"n": 7}).findtext(".//n") == "7"
    assert desk.endpoint.requests[0][0]["SOAPAction"] == '"urn:test/Do"'
