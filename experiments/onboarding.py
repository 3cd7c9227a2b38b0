"""Onboard each contract of a folder against its own mock: python -m experiments.onboarding CONTRACTS [NAME ...]

A mock is made from the contract that it serves, so this proves only our side: it says nothing of the real services.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict, dataclass
from glob import escape
from pathlib import Path

import click

from bridge.backends.soap.mock.server import MockServer
from bridge.errors import Json
from bridge.workbench.onboard.options import OnboardOptions
from bridge.workbench.onboard.output.new_settings import as_toml
from bridge.workbench.onboard.pipeline import onboard
from bridge.workbench.rehearsal.mcp_client import BRIDGE
from experiments.checkpoint import ROOT, Checkpoint, current_commit
from experiments.manifest import listed_wsdls
from experiments.reporting import print_table

_SLOWEST_SHOWN = 5
_LIMIT_S = 60


@dataclass(frozen=True)
class Figures:
    status: str
    operations: int
    ran: int
    rehearsed: int
    failed: int
    seconds: float
    cpu_seconds: float
    """Of all the processes and the mock together. Unlike `seconds`, it hardly grows on a busy machine."""
    ruff: bool
    mypy: bool

    @property
    def passed(self) -> bool:
        return self.status == "validated" and self.ruff and self.mypy and self.seconds < _LIMIT_S


def measure(wsdl: Path, scratch: Path) -> Figures:
    """Opens the proposed writes as writes and all else as reads; with no read among them, everything is a read."""
    with MockServer(str(wsdl)) as mock:
        closed = onboard(
            OnboardOptions(source=str(wsdl), out=scratch / "closed", endpoint=mock.endpoint, generate_only=True)
        )
        usable = [each for each in closed.operations if each.status != "broken"]
        writes = [escape(each.name) for each in usable if each.proposed == "write"]
        tools = {"read": ["*"], "write": writes if len(writes) < len(usable) else []}
        config = scratch / "opened.toml"
        config.write_text(as_toml({"tools": tools}), "utf-8")
        flags = ["--config", config, "--endpoint", mock.endpoint, "--rate", "off", "--state", scratch / "state"]
        start, cpu = time.monotonic(), _cpu_seconds()
        report = _onboard(*map(str, [wsdl, "--out", scratch / "opened", *flags]))
        seconds, cpu = time.monotonic() - start, _cpu_seconds() - cpu
    if report["status"] != "validated":
        print(report["reason"], file=sys.stderr)
    toolsets = [str((scratch / each / "toolset").rename(scratch / f"{each}_tools")) for each in ("closed", "opened")]
    statuses = Counter(each["status"] for each in report["operations"])
    return Figures(
        report["status"],
        operations=statuses.total(),
        ran=statuses["ran"],
        rehearsed=statuses["rehearsed"],
        failed=statuses.total() - statuses["ran"] - statuses["rehearsed"],
        seconds=round(seconds, 1),
        cpu_seconds=round(cpu, 1),
        ruff=_passes("ruff", "check", "--quiet", "--config", "pyproject.toml", *toolsets),
        mypy=_passes("mypy", "--no-error-summary", *toolsets),
    )


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def _onboard(*flags: str) -> Json:
    done = subprocess.run([*BRIDGE, "onboard", "--json", *flags], capture_output=True, text=True, check=False)
    if not done.stdout:
        raise click.ClickException(f"onboard gave no report: {done.stderr}")
    return json.loads(done.stdout)


def _passes(*command: str) -> bool:
    return subprocess.run([sys.executable, "-m", *command], cwd=ROOT, check=False).returncode == 0


def _summarise(done: dict[str, Figures], commit: str) -> None:
    slowest = sorted(done, key=lambda name: -done[name].seconds)[:_SLOWEST_SHOWN]
    shown = dict.fromkeys([*slowest, *(name for name in done if not done[name].passed or done[name].failed)])
    print_table(["contract", *Figures.__annotations__], [[name, *asdict(done[name]).values()] for name in shown])
    total = {key: sum(getattr(each, key) for each in done.values()) for key in ("ran", "rehearsed", "failed")}
    print(
        f"\n{sum(each.status == 'validated' for each in done.values())} of {len(done)} validated at {commit}; "
        f"{sum(each.ruff and each.mypy for each in done.values())} starter toolsets pass ruff and mypy.\n"
        "Operations: {ran} ran, {rehearsed} rehearsed, {failed} failed, broken or left out.\n".format(**total)
        + "A mock proves only our side."
    )


@click.command(help=__doc__)
@click.argument("contracts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option(
    "--results",
    type=click.Path(dir_okay=False, path_type=Path),
    default=ROOT / "experiments" / "results" / "onboarding.json",
    help="A run goes on from the figures here, if they are of the same commit. NAMES are measured afresh.",
)
def main(contracts: Path, names: tuple[str, ...], results: Path) -> None:
    entries = listed_wsdls(contracts)
    if unknown := set(names) - entries.keys():
        raise click.UsageError(f"the manifest has no {', '.join(sorted(unknown))}")
    checkpoint = Checkpoint(results, "contracts", current_commit())
    done = {name: Figures(**figures) for name, figures in checkpoint.load().items()}
    for name in names or [name for name in entries if name not in done]:
        with tempfile.TemporaryDirectory() as scratch:
            done[name] = measure(entries[name], Path(scratch))
        print(f"{name}: {done[name].status} in {done[name].seconds} s", flush=True)
        checkpoint.save({name: asdict(figures) for name, figures in done.items()})
    _summarise(done, checkpoint.commit)
    sys.exit(not all(each.passed for each in done.values()))


if __name__ == "__main__":
    main()
