"""The dictionary is pinned to the WSDL, to the database and to the running service."""

import asyncio
import re
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from lxml import etree

from bridge.backends.interface import Deadline, Fault
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.dictionary.markdown import probes, render
from bridge.settings import Settings
from legacy_spyne_service.codes import Code
from tools import probes as known
from tools.semantics import DICTIONARY

ROOT = Path(__file__).parents[2]
XS = {"xs": "http://www.w3.org/2001/XMLSchema"}
CONDITIONS = {
    known.BUSY.name: lambda system: system.set_ceiling(5),
    known.ABEND.name: lambda system: system.query("UPDATE T_CST SET C_NM = C_NM || CHAR(7) WHERE C_ID = 1002"),
}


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


def agrees(actual, expected, names):
    if isinstance(expected, dict):
        return all(agrees(actual.get(key, []), part, names) for key, part in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(agrees(*pair, names) for pair in zip(actual, expected, strict=True))
    return actual == (names.setdefault(expected, actual) if re.fullmatch(r"<\w+>", str(expected)) else expected)


@pytest.mark.parametrize("probe", probes(DICTIONARY), ids=lambda probe: probe.name)
def test_a_probe_still_shows_what_it_says(order_system, probe):
    names = {"<today>": int(date.today().strftime("%Y%m%d"))}
    faults_of = {procedure.operation: [f.code for f in procedure.faults] for procedure in DICTIONARY.procedures}

    async def rerun(backend):
        for exchange in probe.exchanges:
            arguments = {key: names.get(value, value) for key, value in exchange.arguments.items()}
            try:
                reply = await backend.call(
                    exchange.operation, backend.check(exchange.operation, arguments), Deadline(10)
                )
            except Fault as fault:
                assert fault.text.split()[0] == exchange.answer, exchange
                assert exchange.answer in [*faults_of[exchange.operation], "ERR-9001", "ERR-9999"]
            else:
                assert agrees(reply.result, exchange.answer, names), (exchange, reply.result)

    CONDITIONS.get(probe.name, id)(order_system)
    with closing(SoapBackend(order_system.wsdl, Settings())) as backend:
        asyncio.run(rerun(backend))
