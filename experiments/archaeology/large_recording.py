"""What it costs to analyse a long recording of a client's reads, with no call of its own."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from bridge.backends.interface import Fault
from bridge.errors import Json
from bridge.testing import loop
from bridge.workbench.recording.file import RecordedCall, RecordedFault, RecordingWriter
from experiments.archaeology.score import Score
from experiments.archaeology.stand_in_key import stand_in_key
from experiments.archaeology.trial import explore_command, run, score_in
from harness.virtual.backend import OrderSystem
from legacy_spyne_service.seed import seed

_WSDL = Path(__file__).parents[2] / "wsdl/orders.wsdl"
_EXCHANGES_PER_COPY = 1_000
# A child's peak starts at that of its parent, so a small process stands between this one and the command.
_WITH_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass(frozen=True)
class Cost:
    exchanges: int
    file_bytes: int
    seconds: float
    peak_bytes: int
    score: Score


def analyse(exchanges: int) -> Cost:
    key = stand_in_key()
    with TemporaryDirectory() as name:
        folder, recording = Path(name), Path(name) / "traffic.jsonl"
        loop.run(_record(recording, exchanges))
        command = [*explore_command(str(_WSDL), key, folder), f"--recording={recording}", "--calls=0"]
        peak, seconds = run([sys.executable, "-c", _WITH_PEAK, *command, "--endpoint=http://127.0.0.1:0/"])
        peak_bytes = int(peak) * (1 if sys.platform == "darwin" else 1024)
        return Cost(exchanges, recording.stat().st_size, seconds, peak_bytes, score_in(folder, key, writes=False))


async def _record(path: Path, exchanges: int) -> None:
    """The customers and orders grow with the recording, so that a longer one is not just more of the same values."""
    system = OrderSystem("")
    db = system.db
    seed(db, date.today())
    ((customers, last_customer),) = db.execute("SELECT COUNT(*), MAX(C_ID) FROM T_CST")
    ((orders, last_order),) = db.execute("SELECT COUNT(*), MAX(O_ID) FROM T_ORD_H")
    for n in range(1, exchanges // _EXCHANGES_PER_COPY):
        customer, order = f"C_ID + {n * customers}", f"O_ID + {n * orders}"
        db.executescript(f"""
            INSERT INTO T_CST SELECT {customer}, C_NM || ' {n}', C_STS, C_CR_LIM * {n + 1}, C_CR_BLK
                FROM T_CST WHERE C_ID <= {last_customer};
            INSERT INTO T_ORD_H SELECT {order}, {customer}, O_STS, O_DT, O_TOT * {n + 1}, O_REF
                FROM T_ORD_H WHERE O_ID <= {last_order};
            INSERT INTO T_ORD_L SELECT {order}, L_NO, I_ID, L_QTY * {n + 1}, L_PRC
                FROM T_ORD_L WHERE O_ID <= {last_order};
        """)
    with closing(RecordingWriter(path)) as writer:
        for call in islice(_traffic(system, Random(1)), exchanges):
            writer.append(call)


def _traffic(system: OrderSystem, random: Random) -> Iterator[RecordedCall]:
    """A clerk looks a customer up, pages through its orders, and opens some of them. Now and then an id is mistyped."""

    def call(operation: str, **arguments: Json) -> RecordedCall:
        answer = system.run(f"PROC_QRY_{operation}", arguments)
        system.landings.clear()
        if isinstance(answer, Fault):
            return RecordedCall(f"PROC_QRY_{operation}", arguments, fault=RecordedFault(answer.code, answer.text))
        return RecordedCall(f"PROC_QRY_{operation}", arguments, answer.result)

    def pages(operation: str, cursor: str, **filters: Json) -> Iterator[RecordedCall]:
        yield (page := call(operation, **filters))
        while page.result["MORE"] == "Y":
            yield (page := call(operation, **filters, **{cursor: page.result["R"][-1]["F1"]}))

    customers = system.query("SELECT C_ID, C_NM FROM T_CST")
    while True:
        customer, name = random.choice(customers)
        if random.random() < 0.1:
            yield call(random.choice(("11", "31")), P1=random.randrange(1000))
            yield from islice(pages("12", "P3", P1=name[:2]), 3)
            yield from pages("22", "P2")
        yield call("11", P1=customer)
        listed = list(pages("32", "P4", P1=customer))
        yield from listed
        for order in (row["F1"] for page in listed for row in page.result["R"] if random.random() < 0.3):
            yield call("31", P1=order)
            yield (lines := call("33", P1=order))
            yield call("21", P1=random.choice(lines.result["R"])["F2"])
