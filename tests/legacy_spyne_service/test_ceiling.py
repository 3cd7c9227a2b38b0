from legacy_spyne_service.ceiling import Ceiling
from tests.legacy_spyne_service.wire import http, tables


def admitted(limit, times):
    ceiling = Ceiling()
    return [ceiling.admits(now, limit) for now in times]


def test_second_slides_rather_than_starting_afresh():
    assert admitted(2, [0.5, 0.75, 1.25, 2.0]) == [True, True, False, True]


def test_calls_exactly_a_second_apart_do_not_meet():
    assert admitted(1, [0, 1, 2]) == [True] * 3


def test_refused_calls_keep_a_hammering_caller_locked_out():
    assert admitted(1, [0, 0.75, 1.5, 2.25, 3.25]) == [True, False, False, False, True]


def test_zero_lifts_the_limit():
    assert all(admitted(0, [0] * 1000))


def test_busy_call_changes_nothing_and_wsdl_fetches_do_not_count(service, call):
    service.set_ceiling(1)
    before = tables(service)
    assert [http(service.port, "GET", "/?wsdl")[0] for _ in range(3)] == [200] * 3
    assert [call.ending("PROC_QRY_11", 1001), call.ending("PROC_INS_41", 1001)] == ["ok", "ERR-9999"]
    assert tables(service) == before
    assert [arrival.ending for arrival in service.arrivals()] == ["ok", "busy"]
