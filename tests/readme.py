"""The client settings and the lines of the demo that the README shows."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def readme_server(shown_clone, clone):
    """The entry whose command lies in the folder `shown_clone`, as it would be for a clone in `clone`."""
    samples = re.findall(r"(?s)```json\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    entries = [json.loads(sample)["mcpServers"]["order-desk"] for sample in samples]
    [entry] = [each for each in entries if each["command"].startswith(shown_clone)]
    return entry | {"command": entry["command"].replace(shown_clone, str(clone))}


def readme_demo_lines():
    """Each line with single spaces, since the demo wraps and pads its own to the terminal's width."""
    excerpts = re.findall(r"(?s)```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    return [" ".join(line.split()) for line in "".join(excerpts).splitlines()]
