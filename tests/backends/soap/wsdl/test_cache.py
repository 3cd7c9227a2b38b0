import os
import subprocess
import sys
import threading

import pytest

from bridge.backends.soap.wsdl import service_loader
from tests.backends.soap.canned import XML, call, document, element, schema, sequence, wsdl
from tests.backends.soap.test_requests import SHAPES

OLD, NEW = document(sequence(old="int")), document(sequence(new="int"))
INCLUDING = wsdl('<xs:include schemaLocation="t.xsd"/>')


@pytest.fixture
def start(desk):
    """Opens a WSDL with the cache, and gives the name of its first field."""

    def first_field(source):
        contract = desk.open(source, cache=desk.folder / "cache").contract
        return contract.record(contract.operations["Do"].input.type).fields[0].key

    return first_field


def join_checks():
    for thread in threading.enumerate():
        if thread.name == "wsdl-check":
            thread.join(20)


def test_the_cached_model_equals_the_fresh_one(desk):
    choice = f'<xs:choice maxOccurs="3">{sequence(a="t:Shape")}<xs:any namespace="##other"/></xs:choice>'
    fresh, cached = (desk.open(document(choice, declarations=SHAPES), cache=desk.folder / "cache") for _ in range(2))
    assert type(fresh.contract.types) is not type(cached.contract.types)
    assert cached.contract == fresh.contract
    assert call(cached, "Do", {"a": [{"_type": "Disc", "radius": 1}]}).result == {}


def test_a_warm_start_imports_no_xml_library(desk, start):
    start(OLD)
    script = """import sys, pathlib
from bridge.settings import Settings
from bridge.backends.soap.soap_backend import SoapBackend
SoapBackend(sys.argv[1], Settings(), pathlib.Path(sys.argv[2])).check("Do", {"old": 1})
print(sorted({"zeep", "elementpath", "lxml"} & set(sys.modules)))"""
    arguments = [sys.executable, "-c", script, desk.folder / "service.wsdl", desk.folder / "cache"]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.strip() == "[]"


def test_a_changed_local_import_is_noticed(desk, start):
    for name in ("old", "new"):
        (desk.folder / "t.xsd").write_text(schema(element("In", sequence(**{name: "int"}))))
        assert start(INCLUDING) == name


def test_a_changed_remote_wsdl_is_used_at_once_if_the_host_is_quick(desk, start, monkeypatch):
    monkeypatch.setattr(service_loader, "_GRACE", 20)
    for source, name in ((OLD, "old"), (NEW, "new")):
        desk.endpoint.pages["/w"] = source
        assert start(f"{desk.endpoint.url}/w") == name


def test_a_slow_host_does_not_hold_up_the_start_and_is_noticed_by_the_next(desk, start, caplog):
    url, started = f"{desk.endpoint.url}/w", threading.Event()
    desk.endpoint.pages["/w"] = OLD
    start(url)
    desk.endpoint.pages["/w"] = lambda _: started.wait(20) and NEW
    assert start(url) == "old"
    started.set()
    join_checks()
    desk.endpoint.pages.clear()
    assert start(url) == "new" and "has changed" in caplog.text


@pytest.mark.parametrize("answer", [(503, {}, b""), (200, XML, b"<html><title>Maintenance</title></html>")])
@pytest.mark.parametrize("page", ["/w", "/t.xsd"])
def test_a_backend_that_is_down_leaves_the_cache_in_use(desk, start, page, answer):
    inline = element("In", sequence('<xs:element ref="t:old" minOccurs="0"/>')) + '<xs:include schemaLocation="t.xsd"/>'
    desk.endpoint.pages = {"/w": wsdl(inline), "/t.xsd": schema('<xs:element name="old" type="xs:int"/>')}
    url = f"{desk.endpoint.url}/w"
    start(url)
    desk.endpoint.pages[page] = answer
    for lose_the_model in (False, False, True):
        if lose_the_model:
            next((desk.folder / "cache").glob("*.model")).unlink()
        start(url)
        join_checks()
        assert desk.opened[-1].check("Do", {"old": "1"}) == {"old": 1}


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-50], lambda data: data.replace(b"old", b"odd")]
)
def test_a_damaged_cache_is_rebuilt(desk, start, damage):
    start(OLD)
    (model,) = (desk.folder / "cache").iterdir()
    sound = model.read_bytes()
    model.write_bytes(damage(sound))
    assert (start(OLD), model.read_bytes()) == ("old", sound)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_the_owner_can_read_the_cache_and_it_holds_no_password(desk, start):
    desk.endpoint.pages["/w"] = OLD
    start(desk.endpoint.url.replace("//", "//ann:secret@") + "/w")
    files = list((desk.folder / "cache").iterdir())
    assert [path.stat().st_mode & 0o077 for path in (desk.folder / "cache", *files)] == [0, 0, 0]
    assert not any(b"secret" in path.read_bytes() for path in files)


def test_a_cache_that_cannot_be_written_only_costs_time(desk, start, caplog):
    (desk.folder / "cache").write_text("in the way")
    assert start(OLD) == "old" and "could not be cached" in caplog.text
