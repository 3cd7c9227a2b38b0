import pytest

from bridge.errors import UsageError
from tests.settings.test_file import load


def test_a_word_has_one_synonym_or_a_list(tmp_path):
    settings = load(tmp_path, '[tools.glossary]\ncustomer = ["Kunde", "sold-to party"]\n"delivery note" = "送货单"')
    assert settings.tools.glossary == {"customer": ["Kunde", "sold-to party"], "delivery note": ["送货单"]}


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("customer = []", "customer: needs the words that mean the same"),
        ("customer = 7", "customer: needs the words that mean the same"),
        ("customer.de = 'Kunde'", "customer: needs the words that mean the same"),
        ("customer = ['Kunde', 7]", "customer: needs to be a valid string"),
        ("customer = ['*']", "customer: needs a word"),
        ("customer = 'Kunde, KUNNR'", "customer: takes one word or phrase in each pair of quotes"),
        ("'customer, client' = 'Kunde'", "customer, client: takes one word or phrase"),
        ("'?' = 'Kunde'", "?: needs a word"),
    ],
)
def test_a_mistake_names_its_line_and_word(tmp_path, line, says):
    with pytest.raises(UsageError) as caught:
        load(tmp_path, f"[tools.glossary]\norder = 'Auftrag'\n{line}\n")
    assert f"line 3: tools.glossary.{says}" in str(caught.value)
