import pytest

from bridge.contract.model import Contract, ContractField, Message, Operation, RecordType, Scalar
from bridge.workbench.onboard.soap.argument_repair import trials_from_replies
from bridge.workbench.onboard.soap.read_or_write import propose
from bridge.workbench.onboard.starter.field_hints import field_hint

CONTRACT = Contract(
    {}, {"full": RecordType((ContractField("a", "text"),)), "empty": RecordType(), "text": Scalar("string")}
)


@pytest.mark.parametrize(
    ("name", "documentation", "reply", "proposed"),
    [
        ("getOrder", "", "full", "read"),
        ("Order_GetData", "", "full", "read"),
        ("UpdateStatus", "", "full", "write"),
        ("CheckOut", "", "full", "write"),
        ("Getaway", "", "full", "unsure"),
        ("GetOrCreateUser", "", "full", "unsure"),
        ("PriceList_Delete", "", "full", "unsure"),
        ("GetNextNumber", "", "full", "unsure"),
        ("GetOrder", "Marks the order as seen.", "full", "unsure"),
        ("GetOrder", "", "empty", "unsure"),
        ("OP_17", "This method returns a rate.", "full", "read"),
        ("OP_17", "", None, "write"),
    ],
)
def test_proposal_follows_the_evidence_and_is_unsure_where_it_conflicts(name, documentation, reply, proposed):
    proposal = propose(CONTRACT, Operation(name, Message("full"), reply and Message(reply), documentation))
    assert proposal.access == proposed
    assert proposal.evidence


@pytest.mark.parametrize(
    ("name", "kind", "seen", "suspected"),
    [
        ("F4", "string", ["20240131"], "PackedDate"),
        ("F4", "string", ["20241331"], None),
        ("shipDate", "string", [], "PackedDate"),
        ("shipDate", "string", ["2024-01-31"], None),
        ("shipDate", "date", [], None),
        ("unitPrice", "integer", [], "Money"),
        ("unitPrice", "decimal", [], None),
        ("totalCount", "integer", [], None),
        ("F4", "integer", [500000, 1250, 999], "Money"),
        ("F1", "integer", [1000, 1001, 1002], None),
        ("F3", "string", ["A", "H"], "Codes"),
        ("postCode", "string", [], None),
    ],
)
def test_codes_cents_and_dates_are_suspected_from_names_and_values(name, kind, seen, suspected):
    hint = field_hint(name, Scalar(kind), "", seen)
    assert suspected in hint if suspected else hint is None


def test_values_are_borrowed_by_name_and_by_position_only_where_names_say_nothing():
    results = {"List": {"Customers": [{"Id": 7, "Name": "Ada"}]}}
    assert [trial.arguments for trial in trials_from_replies({"q": {"customerID": "x"}}, results)] == [
        {"q": {"customerID": "7"}}
    ]
    assert [trial.arguments for trial in trials_from_replies({"P1": 1}, results)] == [{"P1": 7}]
    assert list(trials_from_replies({"invoice": 1}, results)) == []
