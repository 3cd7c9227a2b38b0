"""The generated tools and the catalog, through the whole bridge to a loopback endpoint."""

import asyncio
import json

import pytest

from bridge.settings.file import load_settings
from bridge.toolset.call_context import CallContext
from bridge.wiring import open_bridge
from tests.backends.soap.canned import XML, Endpoint, document, envelope, sequence
from tests.contract.profile import assert_fits_profile

CATALOG = ["search_operations", "describe_operation", "call_read_operation", "call_write_operation"]
MANY = [f"GetThing{n}" for n in range(45)]


def service(names, fields=None, port_type="Back"):
    """The operation Do, and these in a second port type."""
    declared = "".join(
        f'<operation name="{name}"><documentation>About {name}</documentation><input message="t:In"/>'
        '<output message="t:Out"/></operation>'
        for name in names
    )
    bound = "".join(f'<operation name="{name}"/>' for name in (*names, "Lost"))
    more = f'<portType name="{port_type}">{declared}</portType>'
    more += f'<binding name="B" type="t:{port_type}"><soap:binding/>{bound}</binding>'
    return document(fields or sequence(n="int"), sequence(total="decimal"), more=more)


@pytest.fixture
def run(tmp_path):
    """Opens a bridge, makes some calls, and gives its tools and the answers."""
    endpoint = Endpoint()
    endpoint.reply = (200, XML, envelope("<t:Out><total>1.50</total></t:Out>"))

    def run_(source, *calls, may_write=True, settings="", **tools):
        (tmp_path / "s.wsdl").write_text(source, "utf-8")
        (tmp_path / "s.toml").write_text(settings, "utf-8")
        flags = {"wsdl": str(tmp_path / "s.wsdl"), "endpoint": endpoint.url, "state": str(tmp_path / "state"), **tools}

        async def session():
            async with open_bridge(load_settings(tmp_path / "s.toml", rate="off", **flags), recovering=False) as bridge:
                request = CallContext("ann", may_write=may_write)
                answers = [(await bridge.toolbox.call(*each, request)).data for each in calls]
                return bridge.toolbox.tools, *answers

        return asyncio.run(session())

    run_.requests = endpoint.requests
    yield run_
    endpoint.stop()


def test_only_opened_operations_become_tools_and_write_wins(run):
    tools, answer = run(service(["GetA", "GetAndLock", "Drop"]), ("get_a", {"n": "1"}), read=["Get*"], write=["*Lock"])
    assert [(tool.title, tool.hints.read_only) for tool in tools.values()][:2] == [
        ("GetA", True),
        ("GetAndLock", False),
    ]
    assert list(tools) == ["get_a", "get_and_lock", "get_write_status", "read_result", "list_writes"]
    assert (
        tools["get_a"].description.startswith("About GetA") and "without a fault" in tools["get_and_lock"].description
    )
    assert answer == {"result": {"total": "1.50"}, "warnings": []}


def test_a_write_goes_through_the_journal(run):
    write = ("do", {"n": 1, "idempotency_key": "k"})
    _, first, again = run(service([]), write, write, write=["Do"])
    assert (first["outcome"], again["replayed"], len(run.requests)) == ("applied", True, 1)


def test_a_field_named_like_a_write_option_gets_a_suffix(run):
    source = service([], sequence(idempotency_key="string"))
    run(source, ("do", {"idempotency_key_field": "theirs", "idempotency_key": "ours"}), write=["Do"])
    assert b"<idempotency_key>theirs<" in run.requests[0][1] and b"ours" not in run.requests[0][1]


def test_tool_names_fit_every_client_and_do_not_depend_on_what_is_open(run):
    names = ["getXMLData", "GetXmlData", "read_result", "Größe", "注文", "Very" * 20]
    (tools,) = run(service(names), read=["*"])
    titled = {tool.title: name for name, tool in tools.items()}
    assert len(tools) == len(names) + 2 and titled["getXMLData"] == "get_xml_data"
    assert all(name.isascii() and name.isidentifier() and name.islower() and len(name) <= 40 for name in tools)
    assert titled["GetXmlData"] in run(service(names), read=["GetXmlData"])[0]


def test_an_abridged_schema_brings_describe_operation_along(run):
    (tools,) = run(service([], sequence(**{f"field_{n}": "date" for n in range(200)})), write=["Do"])
    assert_fits_profile(tools["do"].input_schema)
    assert "describe_operation" in tools and "describe_operation" in tools["do"].description


@pytest.mark.parametrize(
    ("opened", "surface", "catalog"),
    [(30, "auto", False), (31, "auto", True), (0, "operations", True), (1, "catalog", True), (31, "operations", False)],
)
def test_the_catalog_stands_in_for_many_operations_or_none(run, opened, surface, catalog):
    (tools,) = run(service(MANY), read=MANY[:opened], surface=surface)
    assert (list(tools)[:4] == CATALOG) == catalog
    for tool in tools.values():
        assert_fits_profile(tool.input_schema)


def test_the_catalog_calls_only_what_is_open_and_only_as_what_it_is(run):
    tried = [(tool, name) for tool in CATALOG[2:] for name in ("Get", "Put", "Do", "Lost", "Gett")]
    calls = [(tool, {"operation": name, "arguments": '{"n": 1}'}) for tool, name in tried]
    _, *answers = run(service(["Get", "Put"]), *calls, read=["Get"], write=["Put"], surface="catalog")
    refused = ["not_allowed", "not_allowed", "invalid_arguments"]
    assert [answer.get("error") for answer in answers] == [None, "not_allowed", *refused, "not_allowed", None, *refused]
    assert len(run.requests) == 2 and "did you mean Get" in answers[4]["meaning"]


@pytest.mark.parametrize(
    ("glob", "opened"), [("Do", ["Do", "Getter.Do"]), ("Get*", []), ("Getter.*", ["Getter.Do"]), ("Desk.Do", ["Do"])]
)
def test_a_glob_matches_a_port_type_only_where_it_says_so(run, glob, opened):
    _, found = run(service(["Do"], port_type="Getter"), ("search_operations", {}), read=[glob], surface="catalog")
    assert [each["operation"] for each in found["operations"] if each["access"] == "read"] == opened


def test_mistaken_globs_and_broken_operations_are_logged(run, caplog):
    run(service(["GetOrder"]), read=["getorder*"])
    assert "Did you mean GetOrder?" in caplog.text and "Lost cannot be called" in caplog.text


def test_search_pages_through_everything(run):
    seen, arguments = [], {"query": "thing"}
    while arguments:
        _, page = run(service(MANY), ("search_operations", arguments))
        seen += [each["operation"] for each in page["operations"]]
        arguments = {"cursor": page["next_cursor"]} if "next_cursor" in page else None
    assert sorted(seen) == sorted(MANY)


def test_describe_gives_schema_example_and_parts(run):
    inner = f'<xs:element name="opt" minOccurs="0"><xs:complexType>{sequence(day="date")}</xs:complexType></xs:element>'
    asks = [{}, {"full": True}, {"path": "opt"}]
    _, least, full, part = run(
        service([], sequence(inner, n="int")), *(("describe_operation", {"operation": "Do", **each}) for each in asks)
    )
    assert (least["example"], least["returns"], least["access"]) == ({"n": 1}, ["total"], "closed")
    assert full["example"] == {"opt": part["example"], "n": 1}
    assert json.dumps(part["input_schema"]) == json.dumps(least["input_schema"]["properties"]["opt"])


def test_search_uses_the_glossary_of_the_settings(run):
    source, ask = service(["ReadKUNNR", "ReadLIFNR"]), ("search_operations", {"query": "clients"})
    _, page = run(source, ask, settings='[tools.glossary]\ncustomer = "KUNNR"')
    assert [each["operation"] for each in page["operations"]] == ["ReadKUNNR"]


def test_the_example_of_an_operation_that_requires_nothing_has_values_and_can_be_called(run):
    source = service([], sequence('<xs:element name="id" type="xs:int" minOccurs="0"/>'))
    _, described = run(source, ("describe_operation", {"operation": "Do"}))
    run(source, ("do", described["example"]), read=["Do"])
    assert b"<id>1</id>" in run.requests[0][1]


SCRIPTS = {
    "ПолучитьЗаказ": "poluchit_zakaz", "ЖУРНАЛ_ЗАЯВОК": "zhurnal_zayavok", "СчётНДСЗаГод": "schet_nds_za_god",
    "获取订单": "huo_qu_ding_dan", "获取Order列表": "huo_qu_order_lie_biao", "ΛήψηΤιμής": "lipsi_timis",
    "getطلب": "get_tlb", "ユーザー": "yuza", "Größe": "gro_e", "Café": "cafe",
}  # fmt: skip


def test_names_in_any_script_give_readable_tools(run):
    (tools,) = run(service([*SCRIPTS, "公式", "攻势"]), read=["*"])
    titled = {tool.title: name for name, tool in tools.items()}
    assert {name: titled[name] for name in SCRIPTS} == SCRIPTS
    assert (titled["公式"], titled["攻势"][:-4]) == ("gong_shi", "gong_shi_")
    assert "Calls 获取订单." in tools["huo_qu_ding_dan"].description


def test_a_transliteration_never_takes_the_name_of_another_tool(run):
    tools, _ = run(service(["Заказ", "Zakaz", "Оп"]), ("op", {"n": 1}), read=["*"])
    assert (tools["zakaz"].title, tools["op"].title, len(tools)) == ("Zakaz", "Заказ", 5)


def test_a_write_is_the_same_under_each_spelling_of_its_tool_and_keys(run):
    source = service(["Создать", "Удалить"], sequence(Имя="string", Число="int"))
    tools, *answers = run(
        source,
        ("op_3056", {"field": "a", "field_2": 1, "idempotency_key": "k"}),
        ("udalit", {"Imya": "a", "Chislo": 1, "idempotency_key": "k"}),
        ("udalit", {"Имя": "a", "Число": 1, "idempotency_key": "k"}),
        write=["Удалить"],
    )
    assert [(each["outcome"], each.get("replayed", False)) for each in answers[1:]] == [("applied", True)] * 2
    assert len(run.requests) == 1 and "<Имя>a<".encode() in run.requests[0][1]
    assert list(tools) == ["udalit", "get_write_status", "read_result", "list_writes"]
    assert_fits_profile(tools["udalit"].input_schema)
    assert tools["udalit"].input_schema["properties"]["Imya"]["description"] == "Named Имя."


@pytest.mark.parametrize(
    ("query", "found"),
    [("заказ", "ПолучитьЗаказ"), ("poluchit_zakaz", "ПолучитьЗаказ"), ("订单", "获取订单"), ("ding dan", "获取订单")],
)
def test_search_finds_a_name_by_either_spelling(run, query, found):
    _, page = run(service(list(SCRIPTS)), ("search_operations", {"query": query}))
    assert page["operations"][0]["operation"] == found


@pytest.mark.parametrize(
    "call", [("do", {"n": "1"}), ("call_write_operation", {"operation": "Do", "arguments": {"n": "1"}})]
)
def test_a_dry_run_previews_the_checked_request_and_sends_nothing(run, call):
    name, arguments = call
    surface = "operations" if name == "do" else "catalog"
    _, answer = run(service([]), (name, {**arguments, "dry_run": True}), write=["Do"], surface=surface)
    assert (answer["outcome"], run.requests) == ("dry_run", [])
    assert answer["preview"] == {"operation": "Do", "arguments": {"n": 1}}


def test_a_dry_run_of_a_closed_operation_is_refused(run):
    _, answer = run(service([]), ("call_write_operation", {"operation": "Do", "dry_run": True}))
    assert (answer["error"], answer["outcome"]) == ("not_allowed", "dry_run")


@pytest.mark.parametrize(("field", "others"), [("dry_run", 0), ("dry-run", 0), ("dry_run", 300)])
def test_an_operation_keeps_a_dry_run_field_of_its_own_even_where_its_schema_has_no_room_for_it(run, field, others):
    optional = "".join(f'<xs:element name="field_{n}" type="xs:int" minOccurs="0"/>' for n in range(others))
    own = f'<xs:element name="{field}" type="xs:boolean" minOccurs="0"/>'
    source = service([], f"<xs:sequence>{optional}{own}</xs:sequence>")
    calls = ("do", {"dry_run": True, "bridge_dry_run": True}), ("do", {"dry_run": True})
    tools, previewed, sent = run(source, *calls, write=["Do"])
    assert_fits_profile(tools["do"].input_schema)
    assert ("dry_run" in tools["do"].input_schema["properties"]) == (not others)
    assert (previewed["outcome"], sent["outcome"], len(run.requests)) == ("dry_run", "applied", 1)
    assert f"<{field}>true<".encode() in run.requests[0][1]


def test_an_operation_keeps_the_name_list_writes(run):
    tools, theirs, ours = run(
        service(["ListWrites"]), ("list_writes", {"n": 1}), ("bridge_list_writes", {}), read=["List*"], write=["Do"]
    )
    assert (tools["list_writes"].title, theirs["result"], ours) == ("ListWrites", {"total": "1.50"}, {"writes": []})


def test_a_caller_that_only_reads_is_not_sent_to_the_write_tool(run):
    call = ("call_read_operation", {"operation": "Do"})
    _, answer = run(service([]), call, write=["Do"], surface="catalog", may_write=False)
    assert (answer["retry"], "call_write" in answer["remediation"]) == ("no", False)


def test_without_the_search_tool_a_wrong_name_leads_to_the_descriptions(run):
    source = service([], sequence(**{f"field_{n}": "int" for n in range(300)}))
    tools, wrong, right = run(source, *(("describe_operation", {"operation": n}) for n in ("zzzz", "Do")), read=["Do"])
    assert "search" not in wrong["meaning"] and "after `Calls`" in wrong["meaning"]
    assert "Calls Do." in tools["do"].description and right["operation"] == "Do"
