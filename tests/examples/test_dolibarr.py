"""What can be checked of the Dolibarr example without a Dolibarr."""

import asyncio
import re
from decimal import Decimal
from pathlib import Path

import mcp
import pytest

from bridge.server.transports.protocol import Caller, mcp_server
from bridge.settings.file import load_settings
from bridge.wiring import open_bridge
from examples.dolibarr.toolset.kinds import Id, Number
from examples.dolibarr.toolset.semantics import DICTIONARY
from tests.contract.profile import assert_fits_profile

EXAMPLE = Path(__file__).parents[2] / "examples/dolibarr"


def bare_wsdl(names):
    """Operations with no more than the login and the result code, which are all that the settings refer to."""

    def each(template, items):
        return "".join(template.format(item) for item in items)

    field = '<xs:element name="{}" type="xs:string"/>'
    login = each(field, ["login", "password", "dolibarrkey", "sourceapplication", "entity"])
    messages = '<operation name="{}"><input message="t:In"/><output message="t:Out"/></operation>'
    body = '<soap:body use="literal" namespace="urn:bare"/>'
    bound = f'<operation name="{{}}"><input>{body}</input><output>{body}</output></operation>'
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
        xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:bare" targetNamespace="urn:bare">
      <types><xs:schema targetNamespace="urn:bare">
        <xs:complexType name="Login"><xs:all>{login}</xs:all></xs:complexType>
        <xs:complexType name="Result"><xs:all>{each(field, ["result_code", "result_label"])}</xs:all></xs:complexType>
      </xs:schema></types>
      <message name="In"><part name="authentication" type="t:Login"/><part name="id" type="xs:string"/></message>
      <message name="Out"><part name="result" type="t:Result"/><part name="id" type="xs:string"/></message>
      <portType name="Bare">{each(messages, names)}</portType>
      <binding name="Bare" type="t:Bare">
        <soap:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>{each(bound, names)}
      </binding>
      <service name="Bare">
        <port name="Bare" binding="t:Bare"><soap:address location="http://127.0.0.1:8480/"/></port>
      </service>
    </definitions>"""


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """What a client is offered under the example's settings. A curated tool's schema does not depend on the WSDL."""
    monkeypatch.setenv("DOLIBARR_PASSWORD", "a-made-up-password")
    monkeypatch.setenv("DOLIBARR_KEY", "a-made-up-key")
    wsdl = tmp_path / "bare.wsdl"
    wsdl.write_text(bare_wsdl(sorted({procedure.operation for procedure in DICTIONARY.procedures})))
    settings = load_settings(EXAMPLE / "legacy-bridge.toml", wsdl=str(wsdl), state=str(tmp_path))

    async def listed():
        async with (
            open_bridge(settings) as bridge,
            mcp.Client(mcp_server(bridge.toolbox, lambda _: Caller("agent"))) as client,
        ):
            return (await client.list_tools()).tools

    return asyncio.run(listed())


def test_every_tool_fits_the_strictest_clients(tools):
    assert 0 < len(tools) <= 40
    for tool in tools:
        assert re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", tool.name) and 0 < len(tool.description) <= 1000
        assert_fits_profile(tool.input_schema)


def test_invoicing_and_cancelling_are_marked_as_destructive(tools):
    writes = {tool.name: tool.annotations.destructive_hint for tool in tools if not tool.annotations.read_only_hint}
    assert writes == {"place_order": False, "validate_order": False, "invoice_order": True, "cancel_order": True}


def test_the_readme_names_every_tool(tools):
    named = set(re.findall(r"`(\w+)`", (EXAMPLE / "README.md").read_text("utf-8")))
    assert {tool.name for tool in tools} - named <= {"get_write_status", "read_result", "list_writes"}


@pytest.mark.parametrize(("raw", "text"), [("20.0000", "20"), (100.0, "100"), (5.5, "5.5"), (1e-07, "0.0000001")])
def test_a_number_is_the_same_however_it_is_spelt(raw, text):
    assert Number().to_wire(Number().from_wire(raw)) == text
    assert Number().from_wire(text) == Decimal(text)


@pytest.mark.parametrize(("kind", "raw"), [(Id(), ""), (Id(), "1.5"), (Id(), "(PROV7)"), (Number(), "5,5")])
def test_an_unknown_spelling_is_not_guessed(kind, raw):
    with pytest.raises(ValueError, match="is not"):
        kind.from_wire(raw)
