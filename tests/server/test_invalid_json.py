"""Values that Python's JSON parser takes but no tool can, on each kind of tool."""

import json

import pytest

from bridge.settings import Settings
from tests.backends.soap.canned import document, sequence
from tests.in_process import calling

TOOLSET = '''
from decimal import Decimal
from bridge import Dictionary, Legacy, Toolset
toolset = Toolset("mine", Dictionary("Mine"))
@toolset.read
async def do(desk: Legacy, box: dict[str, Decimal] = {}, ratio: float = 0, text: str = "") -> dict:
    """Says it again."""
    return {"box": box}
'''
BOXES = {
    '{"\\ud83d": 1}': "box.\\ud83d: holds the lone surrogate U+D83D",
    '{"a": "\\ud83d"}': "box.a: holds the lone surrogate U+D83D",
    '{"a": [NaN]}': "box.a[0]: needs a finite number",
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    box = '<xs:element name="box" minOccurs="0"><xs:complexType><xs:sequence/></xs:complexType></xs:element>'
    (folder / "a.wsdl").write_text(document(sequence(box, '<xs:element name="ratio" type="xs:double" minOccurs="0"/>')))
    (folder / "echoing.py").write_text(TOOLSET)
    (folder / "repo").mkdir()
    (folder / "repo" / "boxes.py").write_text("def do(box: dict):\n    return box\n")
    soap = {"backend": {"wsdl": str(folder / "a.wsdl"), "endpoint": "http://127.0.0.1:1/"}}
    sections = {
        "generated": {**soap, "tools": {"write": "*"}},
        "curated": {**soap, "tools": {"toolset": str(folder / "echoing.py")}},
        "python": {"python": {"source": str(folder / "repo")}, "tools": {"read": "*"}},
    }
    return {
        kind: Settings.model_validate(each | {"state": {"location": str(folder / kind)}})
        for kind, each in sections.items()
    }


@pytest.mark.parametrize("kind", ["generated", "curated", "python"])
def test_they_are_refused_by_path_in_values_keys_and_json_text(kinds, kind):
    with calling(kinds[kind]) as call:
        for text, says in BOXES.items():
            assert call("do", box=text)["meaning"].startswith(says)
            assert call("do", box=json.loads(text))["meaning"].startswith(says)
        for box in ({"a": 10**5000}, f'{{"a": {"9" * 5000}}}'):
            assert call("do", box=box)["meaning"] == "box.a: is a number of more than 4,000 digits"


@pytest.mark.parametrize(
    ("kind", "arguments", "says"),
    [
        ("generated", {"idempotency_key": "\ud83d"}, "idempotency_key: holds the lone surrogate"),
        ("generated", {"idempotency_key": "a\0"}, "idempotency_key: holds the character U+0000"),
        ("generated", {"ratio": "1e400"}, "ratio: must be a number"),
        ("curated", {"text": "a\0"}, "text: holds the character U+0000"),
        ("curated", {"ratio": 10**400}, "ratio: needs a finite number"),
        ("curated", {"box": {"a": "1e999999999"}}, "box.a: is a number of more than 4,000 digits"),
        ("curated", {"box": {"a": "1e-999999999"}}, "box.a: is a number of more than 4,000 digits"),
    ],
)
def test_a_nul_or_a_number_out_of_range_is_refused(kinds, kind, arguments, says):
    with calling(kinds[kind]) as call:
        refusal = call("do", **arguments)
    assert refusal["error"] == "invalid_arguments" and refusal["meaning"].startswith(says)
    assert refusal.get("outcome") == ("not_applied" if kind == "generated" else None)
