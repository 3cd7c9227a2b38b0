import json
import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from lxml import etree

from tests.legacy_spyne_service.wire import ORDSYS, XML, http, payload

FOLDER = Path(__file__).parents[2] / "wsdl"
STALE = "if the change is meant, run: python wsdl/regenerate.py"
PREFIXES = {
    "con": "http://eviware.com/soapui/config",
    "soap": "http://schemas.xmlsoap.org/wsdl/soap/",
    "wsdl": "http://schemas.xmlsoap.org/wsdl/",
    "xs": "http://www.w3.org/2001/XMLSchema",
}
WSDL = etree.parse(FOLDER / "orders.wsdl")
PROJECT = etree.parse(FOLDER / "orders-soapui-project.xml")
SCHEMA = etree.XMLSchema(etree.fromstring(etree.tostring(WSDL.find(".//xs:schema", PREFIXES))))


def find(tree, path, **variables):
    return tree.xpath(path, namespaces=PREFIXES, **variables)


OPERATIONS = find(WSDL, "//wsdl:portType/wsdl:operation/@name")


def test_served_wsdl_is_the_published_one_with_its_own_address(service):
    published = (FOLDER / "orders.wsdl").read_text("utf-8").replace("http://127.0.0.1:8000/", service.endpoint)
    assert http(service.port, "GET", "/?WSDL", headers={"Host": "localhost"}) == (200, published.encode()), STALE


def test_published_files_are_up_to_date():
    for name, content in runpy.run_path(str(FOLDER / "regenerate.py"))["published"]():
        assert (FOLDER / name).read_text("utf-8") == content.decode(), STALE


def test_wsdl_declares_the_fault_everywhere_and_explains_nothing():
    assert len(find(WSDL, "//wsdl:portType/wsdl:operation/wsdl:fault")) == len(OPERATIONS) == 13
    assert find(WSDL, "//wsdl:documentation | //xs:annotation | //xs:enumeration | //@nillable") == []


def test_soapui_project_names_the_wsdls_binding():
    (binding,) = find(WSDL, "//wsdl:binding/@name")
    assert find(PROJECT, "//con:interface/@bindingName") == [f"{{{ORDSYS}}}{binding}"]
    assert find(PROJECT, "//con:operation/@action") == find(WSDL, "//soap:operation/@soapAction")
    assert set(find(PROJECT, "//con:endpoint/text()")) == set(find(WSDL, "//soap:address/@location"))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_soapui_request_succeeds_on_a_new_database_with_a_valid_reply(service, operation):
    (request,) = find(PROJECT, "//con:operation[@name = $name]/con:call/con:request/text()", name=operation)
    headers = {"Content-Type": XML, "SOAPAction": f'"{operation}"'}
    reply = payload(*http(service.port, "POST", "/", request.encode(), headers))
    assert reply.tag == f"{{{ORDSYS}}}{operation}Response"
    assert etree.QName(reply[0]).localname in ("F1", "R")
    SCHEMA.assertValid(reply)


@pytest.mark.parametrize("sample", ["row", "list", "write", "fault"])
def test_sample_request_gets_the_sample_reply(service, sample):
    _, reply = http(service.port, "POST", "/", (FOLDER / f"samples/{sample}.request.xml").read_bytes())
    expected = (FOLDER / f"samples/{sample}.reply.xml").read_text("utf-8")
    assert etree.canonicalize(reply.decode(), strip_text=True) == etree.canonicalize(expected, strip_text=True)


def test_fault_detail_is_valid_against_the_wsdl():
    (detail,) = etree.parse(FOLDER / "samples/fault.reply.xml").xpath("//detail/*")
    assert find(WSDL, "//wsdl:message[@name = 'ERR']/wsdl:part/@element") == ["tns:ERR"]
    SCHEMA.assertValid(detail)


@pytest.fixture
def php():
    program = shutil.which("php")
    if not program or "soap" not in subprocess.run([program, "-m"], capture_output=True, text=True).stdout.split():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("PHP with its SOAP extension is missing (Debian: apt-get install php-cli php-soap)")
    return program


def test_php_soap_client_calls_every_operation_from_the_wsdl(php, service):
    script = Path(__file__).with_name("place_order.php")
    run = subprocess.run([php, script, service.wsdl, service.endpoint], capture_output=True, timeout=60)
    assert run.returncode == 0, run.stdout + run.stderr
    seen = json.loads(run.stdout)
    assert {arrival.operation for arrival in service.arrivals()} == set(OPERATIONS)
    assert seen["customer"] == {"F1": 1004, "F2": "Harbor Supply", "F3": "H", "F4": 500000, "F5": "Y"}
    assert [row["F2"] for row in seen["customers"]["R"]] == ["Café Môle du Nord"]
    assert (len(seen["items"]["R"]), seen["items"]["MORE"]) == (10, "Y")
    assert (seen["total"], seen["item"]["F4"]) == ({"F1": 8500}, 798)
    assert seen["lines"] == {"R": [{"F1": 1, "F2": "ROPE-12", "F3": 2, "F4": 4250}], "MORE": "N"}
    assert (seen["order"]["F3"], seen["order"]["F6"]) == ("X", "réf <php>")
    assert seen["fault"] == [
        "ERR-3007 CONSTRAINT VIOLATION SEGMENT 4",
        {"ERR": {"CD": "ERR-3007", "TXT": "CONSTRAINT VIOLATION SEGMENT 4"}},
    ]
    assert seen["drafts"] == {"MORE": "N"}
