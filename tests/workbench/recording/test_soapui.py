"""A SoapUI project's requests are paired with the responses that its mock services have for them."""

import base64
import gzip
from xml.sax.saxutils import escape

import pytest

from bridge.errors import UsageError
from bridge.workbench.recording.file import RecordedCall, read_recording
from bridge.workbench.recording.sources import Sources, open_recording
from tests.workbench.recording.shop_traffic import fault, message, shop_settings


def call(name, text, tag="call", attributes=""):
    return f'<con:{tag} name="{name}"><con:request{attributes}>{escape(text)}</con:request></con:{tag}>'


def get(name, id_, **fields):
    return call(name, message("Get", id=id_, **fields))


def response(name, text):
    content = text if text.startswith("<") else message("GetReply", text=text)
    return (
        f'<con:response name="{name}"><con:responseContent><![CDATA[{content}]]></con:responseContent></con:response>'
    )


def properties(**values):
    each = (
        f"<con:property><con:name>{k}</con:name><con:value>{v}</con:value></con:property>" for k, v in values.items()
    )
    return f"<con:properties>{''.join(each)}</con:properties>"


def project(calls, responses, style="SEQUENCE", dispatch="", more="", operation="Get"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<con:soapui-project name="Shop" xmlns:con="http://eviware.com/soapui/config">
<con:interface name="Soap"><con:operation name="{operation}">{"".join(calls)}</con:operation></con:interface>
<con:mockService><con:mockOperation name="Mocked" interface="Soap" operation="{operation}">
<con:dispatchStyle>{style}</con:dispatchStyle>{dispatch}{"".join(responses)}</con:mockOperation></con:mockService>
{more}</con:soapui-project>"""


@pytest.fixture
def imported(tmp_path):
    def convert(text, encoding="utf-8"):
        (tmp_path / "project.xml").write_text(text, encoding)
        [tally] = Sources(shop_settings(tmp_path)).convert([tmp_path / "project.xml"], tmp_path / "out.jsonl")
        return list(read_recording(tmp_path / "out.jsonl")), list(tally.reasons())

    return convert


def pairs(calls):
    return [(each.arguments["id"], each.fault.text if each.fault else each.result["text"]) for each in calls]


TWO = [get("Request 1", "1"), get("Request 2", "2")]
QUERY = (
    "<con:defaultResponse>a</con:defaultResponse><con:dispatchConfig><con:query><con:query>declare namespace t="
    "'urn:shop';\n{}</con:query><con:match>1</con:match><con:response>b</con:response></con:query></con:dispatchConfig>"
)
A_AND_B = [response("a", "A"), response("b", fault("Client", "B"))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (project(TWO, [response("x", "A")], "SCRIPT"), [("1", "A"), ("2", "A")]),
        (project(TWO, A_AND_B), [("1", "A"), ("2", "B")]),
        (project(TWO, A_AND_B, "QUERY_MATCH", QUERY.format("//t:Get/t:id")), [("1", "B"), ("2", "A")]),
        (project(TWO, A_AND_B, "QUERY_MATCH", QUERY.format("//*[//*[//*]]")), []),
        (project([get("B Request", "1"), get("other", "2")], A_AND_B, "SCRIPT"), [("1", "B")]),
        (project(TWO, [response("Response 1", "A"), response("Response 2", "B")], "RANDOM"), []),
    ],
    ids=["only response", "sequence", "query", "costly query", "name", "default names"],
)
def test_a_request_is_paired_only_where_the_project_says_with_what(imported, text, expected):
    assert pairs(imported(text)[0]) == expected


def test_a_request_that_cannot_be_paired_is_kept_without_a_reply_for_those_who_ask(imported, tmp_path):
    calls, reasons = imported(project(TWO, A_AND_B).replace('interface="Soap"', 'interface="Other"'))
    assert calls == []
    assert reasons == [
        "No reply was kept for 2 of the requests, so the mock cannot replay them.",
        "Skipped 2: no request is paired with this mock response (first at line 5).",
    ]
    requests = [RecordedCall("Get", {"id": each}, is_answered=False) for each in "12"]
    for name in ("project.xml", "out.jsonl"):
        assert list(open_recording(tmp_path / name, shop_settings(tmp_path))) == []
        assert list(open_recording(tmp_path / name, shop_settings(tmp_path), unanswered=True)) == requests


def test_test_steps_are_read_with_the_properties_of_their_scopes(imported):
    request = call("step", message("Get", id="${#TestCase#ID}-${#Project#year}"), "request")
    step = f"<con:config><con:interface>Soap</con:interface><con:operation>Get</con:operation>{request}</con:config>"
    own = properties(id="${#Project#n}")
    case = f'<con:testCase><con:testStep type="request">{step}</con:testStep>{own}</con:testCase>'
    more = f"<con:testSuite>{case}</con:testSuite>{properties(n=7, year=2030)}"
    assert pairs(imported(project([], [response("x", "A")], more=more), "utf-16")[0]) == [("7-2030", "A")]


def test_placeholders_and_unknown_properties_never_become_values(imported):
    requests = [get("a", "?", ticket="?"), get("b", "7", ticket="?"), get("c", "${=random()}"), call("d", "")]
    calls, reasons = imported(project(requests, [response("x", "A")]))
    assert [each.arguments for each in calls] == [{"id": "7"}]
    assert [each.split()[2:6] for each in reasons] == [
        ["a", "message", "is", "a"],
        ["a", "message", "holds", "a"],
        ["a", "message", "is", "empty,"],
    ]


def test_a_password_from_elsewhere_is_masked_like_any_other(imported):
    login = call("a", message("Login", user="ann", password="${#Global#password}"))
    [saved], _ = imported(project([login], [response("x", message("LoginReply", status="OK"))], operation="Login"))
    assert saved.arguments == {"user": "ann", "password": "[masked]"}


def test_compressed_requests_and_escaped_line_ends_are_read(imported):
    text = message("Get", id="C:\\_rates").replace("<s:Body>", "\\r\n<s:Body>").replace("<id>", "\\r\n<id>")
    packed = call("a", base64.b64encode(gzip.compress(text.encode())).decode(), attributes=' compression="gzip"')
    assert imported(project([packed], [response("x", "A")]))[0][0].arguments == {"id": "C:\\rates"}


def test_properties_that_grow_without_end_are_cut_short(imported, monkeypatch):
    monkeypatch.setattr("bridge.workbench.recording.imports.soapui.MAX_MESSAGE", 10_000)
    more = properties(a="${#Project#a}" * 100)
    _, [reason, _] = imported(project([get("a", "${#Project#a}")], [response("x", "A")], more=more))
    assert "a message has more than" in reason


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (project([], [], more="<con:encryptedContent>AAAA</con:encryptedContent>"), "is encrypted"),
        (project(TWO, A_AND_B)[:-30], "not well-formed XML .* line 5"),
    ],
    ids=["encrypted", "cut off"],
)
def test_a_project_that_cannot_be_read_is_refused(imported, text, problem):
    with pytest.raises(UsageError, match=f"project.xml.*{problem}"):
        imported(text)
