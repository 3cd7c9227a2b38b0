"""The states of a write, from the transition table."""

from collections import defaultdict

from bridge.writes.state_machine import REPORTS, TRANSITIONS, Outcome, Phase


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
