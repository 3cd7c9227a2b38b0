"""Rewrite the parts of the manual that are made from the code."""

import re
from collections import defaultdict
from pathlib import Path

from bridge.dictionary.markdown import render
from bridge.writes.state_machine import REPORTS, TRANSITIONS, Outcome, Phase
from tools.semantics import DICTIONARY

DOCS = Path(__file__).parent


def state_diagram() -> str:
    lines = ["stateDiagram-v2", f"    [*] --> {Phase.STARTED}", f"    [*] --> {Phase.AWAITING_APPROVAL}"]
    for phase, steps in TRANSITIONS.items():
        events = defaultdict(list)
        for event, target in steps.items():
            events[target].append(event)
        lines += [f"    {phase} --> {target}: {', '.join(names)}" for target, names in events.items()]
    colours = {
        Outcome.APPLIED: "#cfe8cf",
        Outcome.PARTIAL: "#f4b6b6",
        Outcome.NOT_APPLIED: "#d9d9d9",
        Outcome.UNKNOWN: "#ffd9a0",
    }
    for outcome, colour in colours.items():
        phases = ",".join(phase for phase, (reported, _) in REPORTS.items() if reported is outcome)
        lines += [f"    classDef is_{outcome} fill:{colour},color:#000", f"    class {phases} is_{outcome}"]
    return "\n".join(["```mermaid", *lines, "```"])


def pages() -> dict[Path, str]:
    guarantees = DOCS / "guarantees.md"
    return {
        DOCS / "reference" / "data-dictionary.md": render(DICTIONARY),
        guarantees: re.sub(r"(?s)```mermaid.*?```", state_diagram(), guarantees.read_text("utf-8")),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
