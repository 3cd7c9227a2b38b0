from bridge.errors import close_matches, did_you_mean


def test_a_misspelt_name_is_matched_in_any_letter_case():
    assert did_you_mean("GETORDR", ["GetOrder", "Delete"]) == "; did you mean GetOrder?"
    assert close_matches("get_order", ["ping", "get_orders", "get_order_"], 3) == ["get_orders", "get_order_"]


def test_a_name_like_no_other_gets_the_fallback():
    assert did_you_mean("zzz", ["GetOrder"]) == ""
    assert did_you_mean("z" * 1_000_000, ["GetOrder"], otherwise="; there is GetOrder") == "; there is GetOrder"
