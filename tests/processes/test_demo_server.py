import signal
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bridge.workbench.rehearsal.mcp_client import BRIDGE

ORDER = {"customer_id": 1001, "lines": [{"item_id": "BOLT-M8", "quantity": 7}], "idempotency_key": "demo"}


def processes_using(state):
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], stdout=subprocess.PIPE, text=True, check=True)
    return [line for line in listing.stdout.splitlines() if str(state) in line]


def wait_until_none_uses(state):
    give_up = time.monotonic() + 30
    while left := processes_using(state):
        assert time.monotonic() < give_up, left
        time.sleep(0.02)


def test_demo_keeps_its_data_shares_it_with_a_second_copy_and_leaves_no_process(serve, tmp_path):
    state = tmp_path / "state"
    demo = [*BRIDGE, "serve", "--demo", "--state", str(state)]
    first = serve(demo)
    placed = first.call("place_order", ORDER)
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    assert len(processes_using(state)) == 2
    cached = sorted(state.glob("contracts/*"))
    first.signal(signal.SIGKILL)
    wait_until_none_uses(state)

    with ThreadPoolExecutor() as pool:  # both at once, as an editor starts them
        second, third = pool.map(serve, [demo, demo])
    assert second.call("get_order", {"order_id": placed["order_id"]})["status"] == "open"
    assert third.call("place_order", ORDER) == {**placed, "replayed": True}
    second.close_input()
    assert second.exit_code() == 0
    assert third.call("get_order", {"order_id": placed["order_id"]})["status"] == "open"
    third.signal(signal.SIGTERM)
    assert third.exit_code() == 0
    assert processes_using(state) == []
    assert sorted(state.glob("contracts/*")) == cached
