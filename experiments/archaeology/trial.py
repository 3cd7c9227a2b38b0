"""Run the real `legacy-bridge explore` on one service, cold, and score what it writes."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.archaeology import services
from experiments.archaeology.frame.server import Server
from experiments.archaeology.key import AnswerKey
from experiments.archaeology.score import Score, score_file
from experiments.archaeology.stand_in_key import stand_in_key
from harness.stand_in import Ending, StandIn

STAND_IN = "stand-in"
CEILING = 5


@dataclass(frozen=True)
class Result:
    service: str
    writes: bool
    score: Score
    calls: Sequence[str]
    """The operation of each call that the service got."""
    seconds: float
    busy_faults: int | None = None
    """None for a service without a ceiling."""


def on_the_stand_in(*, writes: bool) -> Result:
    """At the bridge's default rate, which is the stand-in's ceiling."""
    with TemporaryDirectory() as folder, StandIn(Path(folder), ceiling=CEILING) as stand_in:
        score, seconds = _explore(stand_in.wsdl, stand_in_key(), Path(folder), writes)
        arrivals = stand_in.arrivals()
    busy = sum(each.ending == Ending.BUSY for each in arrivals)
    return Result(STAND_IN, writes, score, [each.operation for each in arrivals], seconds, busy)


def on_service(name: str, seed: int, *, writes: bool) -> Result:
    service = services.build(name, seed)
    with TemporaryDirectory() as folder, Server(service, Path(folder)) as server:
        score, seconds = _explore(server.wsdl, service.key, Path(folder), writes, "--rate=off")
    return Result(name, writes, score, server.calls, seconds)


def explore_command(wsdl: str, key: AnswerKey, folder: Path) -> list[str]:
    """It is told which operations read, and nothing else. Its findings go to `folder`."""
    places = [f"--wsdl={wsdl}", f"--out={folder / 'found'}", f"--state={folder / 'state'}"]
    return [sys.executable, "-m", "bridge", "explore", *places, *(f"--read={each}" for each in key.reads)]


def score_in(folder: Path, key: AnswerKey, *, writes: bool) -> Score:
    return score_file(folder / "found/findings.json", key, writes=writes)


def run(command: Sequence[str]) -> tuple[str, float]:
    """What the command prints, and the seconds that it takes."""
    began = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"explore exited with {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout, time.monotonic() - began


def _explore(wsdl: str, key: AnswerKey, folder: Path, writes: bool, *flags: str) -> tuple[Score, float]:
    opened = ["--test-system", *(f"--write={each}" for each in key.writes)] if writes else []
    _, seconds = run([*explore_command(wsdl, key, folder), *opened, *flags])
    return score_in(folder, key, writes=writes), seconds
