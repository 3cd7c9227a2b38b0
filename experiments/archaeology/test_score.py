"""The scorer gives full marks to the truth, and fails each kind of wrong finding."""

import json

import pytest

from experiments.archaeology import services
from experiments.archaeology.key import Code, Cursor, Date, Id, Money
from experiments.archaeology.score import KINDS, score, score_file
from experiments.archaeology.stand_in_key import stand_in_key

KEY = stand_in_key()
SEQUENCE = {"open": "PROC_INS_41.out.F1", "lines": ["PROC_INS_42.in.P1"], "commit": "PROC_UPD_43.in.P1"}


def finding(kind, places, **fields):
    return {"kind": kind, "places": [f"PROC_{place}" for place in places.split()], **fields}


def the_truth(key):
    places = {}
    for place, column in key.columns.items():
        places.setdefault(column, []).append(place)
    for column, each in places.items():
        if isinstance(column, Id):
            yield {"kind": "link", "places": each}
        elif isinstance(column, Code):
            yield {"kind": "code", "places": each, "values": column.values}
        elif isinstance(column, Date):
            yield {"kind": "date", "places": each, "form": column.form, "none": [column.none]}
        elif isinstance(column, Money):
            yield {"kind": "money", "places": each, "decimals": column.decimals}
        elif isinstance(column, Cursor):
            yield from ({"kind": "paging", "places": [place], "style": column.styles[0]} for place in each)
    for operation, codes in key.faults.items():
        for code in codes:
            causes = key.causes.get((operation, code), ())
            conditions = [{"cause": each.kind, "places": places.get(each.column, [])} for each in causes]
            yield {"kind": "fault", "places": [operation], "code": code, "conditions": conditions}
    if key.sequence:
        yield {"kind": "sequence", "places": key.writes, **key.sequence, "lines": [key.sequence["lines"]]}
    for operation, changes in key.changes.items():
        yield from ({"kind": "side_effect", "places": [operation, *places[each]]} for each in changes.elsewhere)


@pytest.mark.parametrize("name", ["stand-in", *services.NAMES])
def test_the_truth_gets_full_marks(name, tmp_path):
    key = KEY if name == "stand-in" else services.build(name, 1).key
    (tmp_path / "findings.json").write_text(json.dumps({"version": 1, "findings": list(the_truth(key))}))

    result = score_file(tmp_path / "findings.json", key, writes=True)

    assert (result.share_recovered, result.share_right, result.mistakes()) == (1, 1, [])
    assert all(found == causes > 1 for found, causes in result.causes.values())


def test_the_stand_ins_key_counts_what_its_dictionary_says():
    def truths(writes):
        return [score([], KEY, writes=writes).kinds[kind].truths for kind in KINDS]

    assert truths(writes=False) == [14, 6, 2, 7, 4, 6, 0, 0]
    assert truths(writes=True) == [22, 6, 2, 8, 4, 25, 1, 3]
    assert score([], KEY, writes=False).share_right == 0


@pytest.mark.parametrize(
    "wrong",
    [
        finding("link", "QRY_11.in.P1 QRY_11.out.F1 QRY_31.out.F1"),
        finding("link", "QRY_11.out.F2 QRY_12.out.R.F2"),
        finding("link", "QRY_11.out.F3 QRY_12.in.P2"),
        finding("link", "QRY_11.in.P1 QRY_11.out.F9"),
        finding("code", "QRY_33.out.R.F3", values=[1, 2, 3]),
        finding("code", "QRY_11.out.F3", values=["A", "H", "O"]),
        finding("code", "QRY_11.out.F3", values=[]),
        finding("code", "QRY_11.out.F3 QRY_31.out.F3", values=["X"]),
        finding("date", "QRY_31.out.F4", form="DDMMYYYY"),
        finding("date", "QRY_31.out.F4", form=None),
        finding("date", "QRY_31.out.F4", form="YYYYMMDD", none=[20260101]),
        finding("date", "QRY_31.out.F1", form="YYYYMMDD"),
        finding("money", "QRY_21.out.F3 QRY_21.out.F4", decimals=2),
        finding("money", "QRY_21.out.F3", decimals=3),
        finding("paging", "QRY_32.in.P1", style="key"),
        finding("paging", "QRY_32.in.P4", style="offset"),
        finding("fault", "QRY_11", code="ERR-1003"),
        finding("fault", "QRY_11", code="Server"),
        finding("fault", "QRY_11", code="ERR-10020"),
        finding("sequence", "INS_41", **SEQUENCE, discard="PROC_UPD_44.in.P1"),
        finding("sequence", "INS_41", **SEQUENCE | {"commit": "PROC_DEL_45.in.P1"}),
        finding("side_effect", "UPD_47 QRY_11.out.F3"),
        finding("side_effect", "INS_42 QRY_21.out.F4"),
        finding("side_effect", "UPD_47"),
    ],
    ids=lambda each: f"{each['kind']} {each['places'][-1]}",
)
def test_a_wrong_finding_is_counted_and_recovers_nothing(wrong):
    tally = score([wrong], KEY, writes=True).kinds[wrong["kind"]]

    assert (tally.wrong, tally.right, tally.recovered) == ([wrong], 0, 0)


@pytest.mark.parametrize(
    "idle",
    [
        finding("code", "QRY_12.out.MORE", values=["Y", "N"]),
        finding("link", "QRY_12.in.P3 QRY_12.out.R.F1"),
        finding("link", "QRY_32.in.P3 QRY_32.out.R.F6"),
        finding("fault", "QRY_11", code="ERR-9999"),
        finding("sequence", "INS_41", **SEQUENCE),
        finding("side_effect", "UPD_43 QRY_31.out.F3"),
    ],
    ids=lambda each: f"{each['kind']} {each['places'][-1]}",
)
def test_a_true_finding_that_recovers_nothing_is_not_counted(idle):
    tally = score([idle], KEY, writes=True).kinds[idle["kind"]]

    assert (tally.findings, tally.recovered) == (0, 0)


def test_an_identifier_found_in_two_parts_counts_with_the_larger():
    customers = finding("link", "QRY_11.in.P1 QRY_11.out.F1 QRY_12.out.R.F1 QRY_12.in.P3")
    orders = finding("link", "QRY_32.in.P1 QRY_32.out.R.F2")
    bridge = finding("link", "QRY_11.in.P1 QRY_32.in.P1")

    assert score([customers, orders], KEY, writes=False).kinds["link"].recovered == 3
    assert score([customers, orders, bridge], KEY, writes=False).kinds["link"].recovered == 5


def test_saying_a_thing_twice_does_not_raise_the_share_that_is_right():
    right, wrong = (finding("money", place, decimals=2) for place in ("QRY_21.out.F3", "QRY_21.out.F4"))

    assert score([right, right, right, wrong], KEY, writes=False).share_right == 0.5


def test_line_numbers_may_be_taken_for_keys_or_offsets():
    for style, right in {"key": 1, "offset": 1, "page": 0}.items():
        assert score([finding("paging", "QRY_33.in.P2", style=style)], KEY, writes=False).kinds["paging"].right == right


def test_only_true_and_distinct_causes_are_counted():
    def found(*conditions):
        listed = [{"cause": cause, "places": [f"PROC_{place}"]} for cause, place in conditions]
        result = score([finding("fault", "UPD_43", code="ERR-3007", conditions=listed)], KEY, writes=True)
        return result.causes["PROC_UPD_43", "ERR-3007"][0]

    assert found(("state", "QRY_11.out.F3"), ("over_limit", "INS_42.in.P3")) == 2
    assert found(("state", "QRY_11.out.F3"), ("state", "QRY_12.out.R.F3")) == 1
    assert found(("state", "QRY_31.out.F3"), ("no_lines", "UPD_43.in.P1")) == 0
