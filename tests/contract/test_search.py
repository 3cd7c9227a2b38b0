import random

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


LEDGER = """
    Debtor_Create Debtor_Delete Debtor_GetAll Debtor_GetInvoices Debtor_GetOpenEntries Debtor_GetCreditMaximum
    Debtor_FindByIdList Debtor_SetCreditMaximum
    Creditor_Create Creditor_GetOpenEntries Company_GetCustomFields Invoice_GetAll Invoice_Book
    Product_GetBarCode Product_GetName Product_SetName OrderShipping getAccount getAccounts GetACCOUNT login logoff
"""


def index_of(names, glossary=None):
    return SearchIndex(Contract({name: Operation(name, Message("None")) for name in names.split()}, TYPES), glossary)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("Unpaid invoices of a customer", "Debtor_GetOpenEntries"),
        ("Which bills from vendors are outstanding?", "Creditor_GetOpenEntries"),
        ("shipped orders", "OrderShipping"),
        ("What is a client's credit limit?", "Debtor_GetCreditMaximum"),
        ("client credit limit", "Debtor_GetCreditMaximum"),
        ("raise a client's credit limit", "Debtor_SetCreditMaximum"),
        ("How do I change the credit limit?", "Debtor_SetCreditMaximum"),
        ("I want to register a supplier", "Creditor_Create"),
        ("get rid of a customer", "Debtor_Delete"),
        ("customer remove", "Debtor_Delete"),
        ("rename an article", "Product_SetName"),
        ("post an invoice", "Invoice_Book"),
        ("barcodes", "Product_GetBarCode"),
        ("prodcut barcode", "Product_GetBarCode"),
        ("sign in", "login"),
        ("sign me out", "logoff"),
        ("customers", "Debtor_GetAll"),
        ("our list of clients", "Debtor_GetAll"),
        ("get accounts", "getAccounts"),
    ],
)
def test_business_words_and_the_intent_find_the_operation(query, best):
    assert index_of(LEDGER).search(query)[0] == best


def test_an_exact_name_comes_first_whatever_the_glossary_says():
    index = index_of(LEDGER, {"debtor": ["creditor"], "get": ["set"]})
    assert [index.search(f" {name} ")[0] for name in LEDGER.split()] == LEDGER.split()


def test_an_operation_for_any_record_is_found_by_the_subtypes_that_it_takes():
    types = {**TYPES, "Any": RecordType(subtypes=("{urn:erp}SalesOrder",)), "{urn:erp}SalesOrder": RecordType()}
    types["In"] = RecordType((ContractField("record", "Any"),))
    operations = {"add": Operation("add", Message("In")), "addTag": Operation("addTag", Message("None"))}
    assert SearchIndex(Contract(operations, types)).search("sales orders") == ["add"]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("show a customer", "KundeLesen"),
        ("remove a client", "KundeLöschen"),
        ("Delivery Notes", "LIEFERSCHEINDRUCK"),
        ("Lieferant", "Creditor_Create"),
        ("order", "查询订单列表"),
    ],
)
def test_the_users_glossary_joins_the_built_in_one(query, best):
    names = "KundeLesen KundeLöschen LIEFERSCHEINDRUCK Creditor_Create 查询订单列表"
    glossary = {"customer": ["KUNDE"], "delete": ["loschen"], "delivery note": ["Lieferschein"]}
    glossary |= {"supplier": ["Lieferant"], "order": ["订单"]}
    assert index_of(names, glossary).search(query)[0] == best
    assert index_of(names).search(query)[:1] != [best]


def test_any_text_is_safe_as_a_query_and_in_the_glossary():
    dice = random.Random(16)
    pieces = [
        *"\"'*^:(){}-+\\%_\0 ½ß客\u0301\u200b\ud800",
        "NEAR",
        "OR",
        "NOT ",
        "stock",
        "log ",
        "take ",
        " out",
        "a ",
    ]
    for _ in range(60):
        key, value, query = ("".join(dice.choices(pieces, k=dice.randint(0, 8))) for _ in range(3))
        assert "GetStock" in index_of("GetStock Other", {key: [value]}).search(f"{key} {query} stock")
