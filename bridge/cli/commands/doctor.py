"""`legacy-bridge doctor`"""

import asyncio
import functools
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from bridge.cli.shared_flags import json_flag, with_settings
from bridge.contract.wording import counted
from bridge.errors import UsageError
from bridge.workbench.doctor.check_result import CheckResult, Status

if TYPE_CHECKING:
    from bridge.settings import Settings

_COLOURS = {Status.OK: "green", Status.WARNING: "yellow", Status.FAILED: "red", Status.SKIPPED: None}
_DETAILS_SHOWN = 30


def _reporting_mistakes(command: Callable[..., None]) -> Callable[..., None]:
    """Settings that cannot be read are what this command is for, so they are a finding and not a wrong usage."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        try:
            command(**given)
        except UsageError as error:
            finding = CheckResult("settings", Status.FAILED, str(error))
            if not given["as_json"]:
                _print(finding)
            _conclude([finding], given["as_json"])

    return run


@click.command("doctor")
@json_flag
@_reporting_mistakes
@with_settings
def command(settings: "Settings", as_json: bool) -> None:
    """Check the settings, WSDL, TLS, login and store, and say what to fix. Exits with 1 if a check fails.

    It calls no operation but the login. With live_wsdl set, it also names the changes since the WSDL was pinned.
    """
    from bridge.workbench.doctor.checks import examine

    _conclude(asyncio.run(examine(settings, (lambda _: None) if as_json else _print)), as_json)


def _print(finding: CheckResult) -> None:
    from bridge.cli.terminal import harmless

    status = click.style(f"{finding.status:8}", fg=_COLOURS[finding.status])
    click.echo(f"{status} {finding.check:11} {harmless(finding.message)}")
    more = len(finding.details) - _DETAILS_SHOWN
    for line in (*finding.details[:_DETAILS_SHOWN], *[f"and {more:,} more, which --json lists"] * (more > 0)):
        click.echo(f"{'':21}- {harmless(line)}")


def _conclude(findings: list[CheckResult], as_json: bool) -> None:
    failed = sum(finding.status is Status.FAILED for finding in findings)
    if as_json:
        click.echo(json.dumps({"ok": not failed, "checks": [asdict(finding) for finding in findings]}, indent=2))
    else:
        click.echo(f"\n{counted(failed, 'check')} failed." if failed else "\nNo check failed.")
    sys.exit(1 if failed else 0)
