"""Time and memory for importing a HAR file, at several sizes: python -m experiments.har_import"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bridge.workbench.recording.file import read_recording
from experiments.reporting import print_table

_WSDL = Path(__file__).parents[1] / "wsdl" / "orders.wsdl"
_ROWS = 10


def _envelope(operation: str, content: str) -> str:
    return (
        '<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
        f'<s:Body><{operation} xmlns="urn:ordsys:v2">{content}</{operation}></s:Body></s:Envelope>'
    )


def _entry(number: int) -> dict[str, object]:
    """A page of customers. The session cookie changes with every tenth call."""
    rows = "".join(
        f"<R><F1>{key}</F1><F2>Café {key}</F2><F3>A</F3><F4>{key * 100}</F4><F5>N</F5></R>"
        for key in range(number * _ROWS, (number + 1) * _ROWS)
    )
    headers = {"Content-Type": "text/xml; charset=utf-8", "Accept": "*/*", "User-Agent": "client"}
    login = {"Authorization": "Basic YW5uOm9wZW4tc2VzYW1l", "Cookie": f"JSESSIONID={number // 10:032x}"}
    listed = [{"name": name, "value": value} for name, value in (headers | login).items()]
    request = {
        "method": "POST",
        "url": "http://127.0.0.1/",
        "headers": listed,
        "postData": {"mimeType": "text/xml", "text": _envelope("PROC_QRY_12", f"<P3>{number * _ROWS}</P3>")},
    }
    content = {"mimeType": "text/xml", "text": _envelope("PROC_QRY_12Response", f"{rows}<MORE>Y</MORE>")}
    return {"request": request, "response": {"status": 200, "headers": listed[:1], "content": content}}


def _measure(folder: Path, entries: int) -> list[str]:
    har, out = folder / f"{entries}.har", folder / f"{entries}.jsonl"
    with har.open("w", encoding="utf-8") as file:
        file.write('{"log": {"version": "1.2", "entries": [')
        file.writelines(("," if n else "") + json.dumps(_entry(n), indent=2) for n in range(entries))
        file.write("]}}")
    command = [sys.executable, "-m", "bridge", "record", "--wsdl", str(_WSDL), "--out", str(out), str(har)]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        usage = os.wait4(process.pid, 0)[2]
    wall = time.monotonic() - started
    if sum(len(call.result["R"]) for call in read_recording(out)) != entries * _ROWS:
        raise click.ClickException("rows were lost in the import")
    seconds, size = usage.ru_utime + usage.ru_stime, har.stat().st_size
    return [f"{entries:,}", f"{size / 1e6:.0f}", f"{wall:.1f}", f"{seconds:.1f}", f"{usage.ru_maxrss / 1024:.0f}"]


@click.command()
@click.argument("sizes", nargs=-1, type=int)
def main(sizes: tuple[int, ...]) -> None:
    """SIZES are numbers of entries: by default 25,000, 50,000 and 100,000."""
    with TemporaryDirectory() as folder:
        rows = [_measure(Path(folder), each) for each in sizes or (25_000, 50_000, 100_000)]
    print_table(["Entries", "File, MB", "Time, s", "Processor time, s", "Largest process, MiB"], rows)


if __name__ == "__main__":
    main()
