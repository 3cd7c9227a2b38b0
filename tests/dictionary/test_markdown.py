import re

import pytest
from markdown_it import MarkdownIt

from bridge import Dictionary, Exchange, FaultCode, Field, Money, Probe, Procedure, Rows
from bridge.dictionary.markdown import escape, probes, render


def probe(name, number=0):
    return Probe(name, "", [Exchange("Get", {"id": number}, {"R": [{"id": 1}, "..."]})])


PRICE = Field("price", "For one unit.", Money(), probe=probe("Same", 1))
GET = Procedure(
    "Get",
    "",
    writes=False,
    takes={"id": Field("id", "", probe=probe("Same", 2))},
    gives={"best": PRICE, "R": Field("lines", "", Rows({"P": PRICE, "Q": Field("count", "", probe=probe("Nested"))}))},
    faults=[FaultCode("E1", "gone", "", "", effect="unknown", probe=probe("Fault"))],
)
DICTIONARY = Dictionary("Shop", procedures=[GET])


def test_every_cited_probe_is_found_once_even_under_a_shared_name():
    assert probes(DICTIONARY) == [probe("Same", 2), probe("Same", 1), probe("Nested"), probe("Fault")]


def test_a_page_without_tables_shows_each_field_once_with_its_own_probe():
    page = render(DICTIONARY)
    assert re.findall(r"\| `price` .*", page) == [
        "| `price` | For one unit. | minor units: 1250 is 12.50 | [Same (2)](#same-2) | Get |"
    ]
    assert re.search(r"### Same \(2\)\s+Get\(id=1\) -> R=\[\(id=1\), \.\.\.\]", page)
    assert "| `E1` | `backend_fault` |  |  | as the settings say | [Fault](#fault) |" in page
    assert "`legacy-bridge check`" in page


@pytest.mark.parametrize("text", ["~~~ a", "> a", "- a", "12. a", "---", "___", "`a``<b>`", "`<b>``a`"])
def test_text_starts_no_block_and_no_tag(text):
    assert MarkdownIt().render(escape(text)) == f"<p>{text.replace('<', '&lt;').replace('>', '&gt;')}</p>\n"
