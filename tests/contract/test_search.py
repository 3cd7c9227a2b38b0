import pytest

from bridge.contract.model import Contract, ContractField, Message, Operation, RecordType, Scalar
from bridge.contract.search import SearchIndex

NOTES = {
    "Customer_GetAll": "",
    "Customer_FindByEmail": "",
    "CustomerGroup_GetAll": "",
    "createInvoice": "",
    "createInvoiceLine": "",
    "DeleteInvoice": "Cannot be undone; create a credit note for a customer instead.",
    "PROC_47": "Releases the hold on an account.",
    "PROC_48": "",
    "GETWAREHOUSESTOCK": "",
}
TYPES = {"None": RecordType(), "Postal": RecordType((ContractField("zipCode", "text"),)), "text": Scalar("string")}
OPERATIONS = {
    name: Operation(name, Message("None"), Message("Postal" if name == "PROC_48" else "None"), notes)
    for name, notes in NOTES.items()
}
INDEX = SearchIndex(Contract(OPERATIONS, TYPES))


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("list all the customers", "Customer_GetAll"),
        ("customer email", "Customer_FindByEmail"),
        ("add an invoice", "createInvoice"),
        ("create invoice lines", "createInvoiceLine"),
        ("remove invoce", "DeleteInvoice"),
        ("release hold", "PROC_47"),
        ("zip code", "PROC_48"),
        ("stock", "GETWAREHOUSESTOCK"),
        ("customergroup_getall", "CustomerGroup_GetAll"),
    ],
)
def test_the_best_match_comes_first(query, best):
    assert INDEX.search(query)[0] == best


def test_no_words_list_everything_and_strange_words_nothing():
    assert (INDEX.search(" * "), INDEX.search("xylophone")) == (list(NOTES), [])


@pytest.mark.parametrize("query", ['"stock', "stock NEAR(", "text:stock*", "stock AND NOT", "stock \x00 \ud800 ½"])
def test_a_query_is_never_read_as_search_syntax(query):
    assert "GETWAREHOUSESTOCK" in INDEX.search(query)


def test_the_word_asked_for_outranks_a_rarer_synonym():
    names = ["listGrids", "listCells", "listRows", "lookupGrid"]
    index = SearchIndex(Contract({name: Operation(name, Message("None")) for name in names}, TYPES))
    assert index.search("list grids")[0] == "listGrids"


def test_words_in_any_script_are_found():
    notes = {"A": "Остаток на складе", "B": "查询客户余额", "C": "Größe ändern"}
    index = SearchIndex(Contract({name: Operation(name, Message("None"), None, notes[name]) for name in notes}, TYPES))
    assert [index.search(query) for query in ("склад", "客户", "andern")] == [["A"], ["B"], ["C"]]
