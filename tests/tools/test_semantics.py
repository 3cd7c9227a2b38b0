"""The dictionary is pinned to the WSDL, to the database and to the running service."""

import asyncio
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import etree

from bridge.backends.interface import Deadline, Fault
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.dictionary.markdown import probes, render
from bridge.settings import Settings
from bridge.settings.file import load_settings
from bridge.workbench.rehearsal.probes.caller import open_caller
from bridge.workbench.rehearsal.probes.run import ProbeRunner
from legacy_spyne_service.codes import Code
from tools import probes as known
from tools import toolset
from tools.semantics import DICTIONARY

ROOT = Path(__file__).parents[2]
XS = {"xs": "http://www.w3.org/2001/XMLSchema"}


def test_every_operation_parameter_and_field_of_the_wsdl_is_explained():
    wsdl = etree.parse(ROOT / "wsdl/orders.wsdl")

    def children(type_name):
        found = wsdl.xpath("//xs:complexType[@name=$name]//xs:element", name=type_name, namespaces=XS)
        return {element.get("name"): element.get("type").partition(":")[2] for element in found}

    def content(element_name):
        (type_name,) = wsdl.xpath("//xs:schema/xs:element[@name=$name]/@type", name=element_name, namespaces=XS)
        return children(type_name.partition(":")[2])

    operations = wsdl.xpath("//*[local-name()='portType']/*/@name")
    assert sorted(operations) == sorted(procedure.operation for procedure in DICTIONARY.procedures)
    for procedure in DICTIONARY.procedures:
        assert list(content(procedure.operation)) == list(procedure.takes)
        reply = content(f"{procedure.operation}Response")
        if procedure.pages:
            assert list(reply) == [procedure.pages.rows, procedure.pages.more[0]]
            reply = children(reply[procedure.pages.rows])
        assert list(reply) == (list(procedure.gives) or ["F1"])


def test_every_table_column_and_fault_is_explained_and_has_a_probe(order_system):
    names = order_system.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'T%'")
    actual = {name: [row[1] for row in order_system.query(f"PRAGMA table_info({name})")] for (name,) in names}
    assert actual == {table.name: list(table.columns) for table in DICTIONARY.tables}
    assert [fault.code for fault in DICTIONARY.faults] == [code.number for code in Code]
    assert "unconfirmed" not in render(DICTIONARY)
    for procedure in DICTIONARY.procedures:
        assert procedure.operation in [exchange.operation for exchange in procedure.probe.exchanges]
    for fault in DICTIONARY.faults:
        assert fault.code in [exchange.answer for exchange in fault.probe.exchanges]


def test_a_fault_that_a_probe_draws_is_listed_for_its_procedure():
    listed = {each.operation: [fault.code for fault in each.faults] for each in DICTIONARY.procedures}
    for exchange in (each for probe in probes(DICTIONARY) for each in probe.exchanges):
        if isinstance(exchange.answer, str):
            assert exchange.answer in [*listed[exchange.operation], "ERR-9001", "ERR-9999"]


def run(order_system, state, probe):
    async def rerun():
        async with open_caller(load_settings(None, **flags), toolset) as caller:
            return await ProbeRunner(DICTIONARY, caller, test_system=True).run(probe)

    flags = {"wsdl": [order_system.wsdl], "rate": "off", "state": str(state)}
    result = asyncio.run(rerun())
    return result.status, result.problems


@pytest.mark.parametrize("probe", [each for each in probes(DICTIONARY) if not each.needs], ids=lambda probe: probe.name)
def test_a_probe_still_shows_what_it_says(order_system, tmp_path, probe):
    assert run(order_system, tmp_path, probe) == ("passed", [])


def test_the_probe_of_an_abend_holds_once_the_record_is_damaged(order_system, tmp_path):
    probe = replace(known.ABEND, needs="")
    assert run(order_system, tmp_path, probe)[0] == "false"
    order_system.query("UPDATE T_CST SET C_NM = C_NM || CHAR(7) WHERE C_ID = 1002")
    assert run(order_system, tmp_path, probe) == ("passed", [])


def test_the_probe_of_the_ceiling_holds_without_the_guard(order_system):
    async def answer(backend, exchange):
        try:
            await backend.call(exchange.operation, exchange.arguments, Deadline(10))
        except Fault as fault:
            return fault.text.split()[0]
        return {}

    order_system.set_ceiling(5)
    with closing(SoapBackend(order_system.wsdl, Settings())) as backend:
        answers = [asyncio.run(answer(backend, exchange)) for exchange in known.BUSY.exchanges]
    assert answers == [exchange.answer for exchange in known.BUSY.exchanges]
