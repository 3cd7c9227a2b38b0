"""The benchmark runs, and takes no wrong answer for a time. Its figures are not checked here."""

import asyncio
import sys

import pytest

from experiments.benchmark import contract, costs, crowds
from experiments.benchmark.backend import running_backend
from experiments.benchmark.bench import Bench
from experiments.benchmark.callers import WrongAnswer
from experiments.benchmark.subjects import BRIDGE, EMPTY, EMPTY_SERVER, THE_BRIDGE, ZEEP

ELSEWHERE = contract.wsdl("https://erp.example/orders")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the benchmark needs Linux")
    with running_backend() as backend:
        yield Bench(backend, [THE_BRIDGE], tmp_path_factory.mktemp("benchmark"), b"", effort=0)


def test_each_subject_gets_the_same_row_from_the_backend(bench):
    [row] = asyncio.run(costs.small_read(bench))
    assert list(row.figures) == [ZEEP, BRIDGE, EMPTY]


def test_zeep_and_the_bridge_read_rows_of_both_shapes(bench):
    rows = asyncio.run(costs.large_replies(bench, sizes=[300]))
    assert [(row.measure.split()[1], *row.figures) for row in rows] == [
        ("flat", ZEEP, BRIDGE),
        ("nested", ZEEP, BRIDGE),
    ]


def test_a_server_that_skips_the_backend_gets_no_time(bench):
    idler = Bench(bench.backend, [EMPTY_SERVER], bench.folder, b"")
    with pytest.RaisesGroup(WrongAnswer, flatten_subgroups=True, allow_unwrapped=True):
        asyncio.run(crowds.identical_reads(idler))


def test_a_contract_from_elsewhere_names_only_loopback():
    moved = contract.on_loopback(ELSEWHERE, "http://127.0.0.1:1/")
    assert (b"erp.example" in moved, b"http://127.0.0.1:1/" in moved) == (False, True)


def test_a_contract_with_imports_is_refused():
    with pytest.raises(ValueError, match="imports"):
        contract.on_loopback(ELSEWHERE.replace(b"<types>", b'<import location="x"/><types>'), "http://127.0.0.1:1/")
