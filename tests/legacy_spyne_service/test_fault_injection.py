import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import IncompleteRead, RemoteDisconnected

import pytest

from harness.stand_in import Fault, StandIn
from tests.legacy_spyne_service.wire import Caller, connect, envelope, http, tables

WRITE = envelope("PROC_INS_41", 1001, "MINE")


def written(service):
    return len(service.query("SELECT 1 FROM T_ORD_H WHERE O_REF = 'MINE'"))


def log(service):
    return [(arrival.operation, arrival.ending, arrival.injected) for arrival in service.arrivals()]


@pytest.mark.parametrize(
    ("fault", "seen", "rows", "ending"),
    [
        (Fault.REQUEST_LOST, RemoteDisconnected, 0, "dropped"),
        (Fault.REPLY_LOST, RemoteDisconnected, 1, "ok"),
        (Fault.REPLY_CUT, IncompleteRead, 1, "ok"),
    ],
)
def test_connection_breaks_once_on_the_right_side_of_the_commit(service, fault, seen, rows, ending):
    service.arm("PROC_INS_41", fault)
    with pytest.raises(seen):
        http(service.port, "POST", "/", WRITE)
    assert written(service) == rows
    assert http(service.port, "POST", "/", WRITE)[0] == 200
    assert log(service) == [("PROC_INS_41", ending, fault), ("PROC_INS_41", "ok", None)]


def test_gateway_page_comes_after_the_commit(service):
    service.arm("PROC_INS_41", Fault.BAD_GATEWAY)
    status, body = http(service.port, "POST", "/", WRITE)
    assert (status, body[:6], written(service)) == (502, b"<html>", 1)


def test_late_call_is_logged_on_arrival_and_commits_after_its_caller_has_gone(service):
    service.arm("PROC_INS_41", Fault.LATE, seconds=0.3)
    sent = time.time()
    with connect(service.port) as connection:
        connection.request("POST", "/", WRITE)
    (arrival,) = service.wait_until(len)
    service.wait_until(lambda _: written(service))
    assert sent <= arrival.time <= time.time() - 0.29
    assert service.wait_until_idle()[0].ending == "ok"


def test_held_call_has_committed_and_answers_when_released(service, call):
    service.arm("PROC_INS_41", Fault.HOLD, seconds=600)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(http, service.port, "POST", "/", WRITE)
        service.wait_until_held()
        assert (written(service), call.ending("PROC_INS_41", 1001), reply.done()) == (1, "ok", False)
        service.release()
        assert reply.result()[0] == 200


def test_held_call_answers_by_itself_when_its_time_is_up(service, call):
    service.arm("PROC_QRY_11", Fault.HOLD, seconds=0.05)
    assert call.ending("PROC_QRY_11", 1) == "ERR-1002"
    assert log(service) == [("PROC_QRY_11", "ERR-1002", Fault.HOLD)]


def test_faults_wait_for_the_nth_call_that_reaches_their_operation(service, call):
    service.arm("PROC_INS_41", Fault.BAD_GATEWAY, nth=2)
    service.arm("PROC_INS_41", Fault.BAD_GATEWAY, nth=2)
    service.arm("PROC_INS_41", Fault.BAD_GATEWAY, nth=5)
    call("PROC_QRY_11", 1001)
    call.ending("PROC_INS_41", "malformed")
    service.set_ceiling(1)
    assert call.ending("PROC_INS_41", 1001) == "ERR-9999"
    service.set_ceiling(0)
    assert [http(service.port, "POST", "/", WRITE)[0] for _ in range(6)] == [200, 502, 502, 200, 502, 200]


def test_outage_answers_503_and_changes_nothing(service):
    service.set_outage(True)
    assert [http(service.port, "POST", "/", WRITE)[0], http(service.port, "GET", "/?wsdl")[0]] == [503, 503]
    assert (written(service), log(service)) == (0, [("PROC_INS_41", "outage", None)])
    service.set_outage(False)
    service.clear_arrivals()
    assert http(service.port, "POST", "/", WRITE)[0] == 200
    assert log(service) == [("PROC_INS_41", "ok", None)]


def test_slow_calls_overlap_and_idle_connections_starve_nobody(service, call):
    with ExitStack() as stack:
        for _ in range(60):
            stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
        for _ in range(40):
            used = stack.enter_context(connect(service.port))
            used.request("POST", "/", envelope("PROC_QRY_11", 1001))
            used.getresponse().read()
            assert used.sock is not None
        service.clear_arrivals()
        service.set_latency(600)
        for _ in range(64):
            stack.enter_context(connect(service.port)).request("POST", "/", WRITE)
        arrivals = service.wait_until(lambda arrivals: len(arrivals) == 64)
        assert {arrival.ending for arrival in arrivals} == {"running"}
        service.set_latency(0)
        assert (call.ending("PROC_QRY_11", 1001), written(service)) == ("ok", 0)


def test_reset_restores_everything_and_a_waiting_call_never_lands(service, call):
    before = tables(service)
    first = call.draft(1001)
    service.query("DROP TABLE T_ITM")
    service.arm("PROC_INS_41", Fault.LATE, seconds=600)
    service.arm("PROC_INS_41", Fault.REQUEST_LOST, nth=2)
    with connect(service.port) as waiting:
        waiting.request("POST", "/", WRITE)
        service.wait_until(lambda arrivals: arrivals[-1].injected)
        service.set_outage(True)
        service.set_latency(600)
        service.set_ceiling(1)
        service.reset()
        with pytest.raises(RemoteDisconnected):
            waiting.getresponse()
    assert (tables(service), log(service)) == (before, [])
    assert call.draft(1001, ("BOLT-M8", 1)) == first


def test_stopped_service_refuses_connections_and_returns_with_its_data(tmp_path):
    with StandIn(tmp_path) as service:
        call = Caller(service.port)
        order = call.draft(1001)
        with service.stopped(), pytest.raises(ConnectionRefusedError):
            call("PROC_QRY_31", order)
        assert call("PROC_QRY_31", order)[2] == "I"


@pytest.mark.parametrize(
    ("route", "body", "complaint"),
    [
        ("set", "", "JSON object"),
        ("set", "[]", "JSON object"),
        ("set", '{"outage": true, "latency": NaN}', "latency must be"),
        ("set", '{"ceiling": true}', "ceiling must be"),
        ("set", '{"outage": "no"}', "outage must be"),
        ("set", '{"delay": 1}', "unknown key 'delay'"),
        ("arm", '{"fault": "reply_lost"}', "required"),
        ("arm", '{"operation": ["PROC_QRY_11"], "fault": "reply_lost"}', "PROC_UPD_47"),
        ("arm", '{"operation": "PROC_QRY_11", "fault": "fire"}', "reply_cut"),
        ("arm", '{"operation": "PROC_QRY_11", "fault": "reply_lost", "nth": 0}', "nth must be"),
        ("arm", '{"operation": "PROC_QRY_11", "fault": "hold"}', "need seconds"),
        ("explode", "{}", "POST arm"),
    ],
)
def test_bad_control_request_is_explained_and_has_no_effect(service, call, route, body, complaint):
    status, answer = http(service.port, "POST", f"/_faults/{route}", body)
    assert status in (400, 404)
    assert complaint in json.loads(answer)["error"]
    assert call.ending("PROC_QRY_11", 1001) == "ok"
