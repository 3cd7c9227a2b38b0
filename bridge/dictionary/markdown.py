"""A dictionary as a page for people and agents."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from bridge.dictionary.entries import Dictionary, Exchange, FaultCode, Field, Landmine, Probe, Procedure, Table
from bridge.errors import Json


def render(dictionary: Dictionary) -> str:
    blocks = [f"# {_text(dictionary.title)}", _text(dictionary.introduction)]
    sections: dict[str, Iterable[str]] = {
        "Landmines": map(_landmine, dictionary.landmines),
        "Tables": map(_table, dictionary.tables),
        "Procedures": map(_procedure, dictionary.procedures),
        "Faults": [_faults(dictionary.faults)] if dictionary.faults else [],
        "Probes": map(_probe, probes(dictionary)),
    }
    for title, section in sections.items():
        if entries := list(section):
            blocks += [f"## {title}", *entries]
    return "\n\n".join(filter(None, blocks)) + "\n"


def probes(dictionary: Dictionary) -> list[Probe]:
    """Each probe that an entry cites, once."""
    columns = (column for table in dictionary.tables for column in table.columns.values())
    entries: list[Landmine | Field | Procedure | FaultCode] = [
        *dictionary.landmines,
        *columns,
        *dictionary.procedures,
        *dictionary.faults,
    ]
    return list({entry.probe.name: entry.probe for entry in entries if entry.probe}.values())


def _landmine(landmine: Landmine) -> str:
    return (
        f"### {_text(landmine.title)}\n\n{_text(landmine.danger)} {_text(landmine.defence)} "
        f"Probe: {_cite(landmine.probe)}."
    )


def _table(table: Table) -> str:
    rows = (
        (_code(column), _code(field.name), _text(field.meaning), _text(field.kind.describe()), _cite(field.probe))
        for column, field in table.columns.items()
    )
    grid = _grid(("Column", "Name in tools", "Meaning", "On the wire", "Probe"), rows)
    return f"### {_text(table.name)}\n\n{_text(table.meaning)}\n\n{grid}"


def _procedure(procedure: Procedure) -> str:
    def places(fields: Mapping[str, Field]) -> str:
        return ", ".join(f"{_code(place)} {_text(field.name)}" for place, field in fields.items()) or "nothing"

    pages = procedure.pages
    lines = [
        f"- Takes {places(procedure.takes)}.",
        f"- Gives {f'rows {_code(pages.rows)} of ' if pages else ''}{places(procedure.gives)}.",
    ]
    if pages and pages.more and pages.after:
        lines.append(
            f"- While {_code(pages.more[0])} is {_code(str(pages.more[1]))}, call again with the last row's "
            f"{_text(pages.after[1])} as {_text(pages.after[0])}."
        )
    if procedure.faults:
        lines.append(f"- Faults: {', '.join(_code(fault.code) for fault in procedure.faults)}.")
    lines.append(f"- Probe: {_cite(procedure.probe)}.")
    kind = "write" if procedure.writes else "read"
    return f"### {_text(procedure.operation)} ({kind})\n\n{_text(procedure.meaning)}\n\n" + "\n".join(lines)


def _faults(faults: Iterable[FaultCode]) -> str:
    rows = (
        (_code(f.code), _code(f.error), _text(f.meaning), _text(f.remediation), f.effect, _cite(f.probe))
        for f in faults
    )
    return _grid(("Code", "Error in tools", "Meaning", "Remedy", "Effect", "Probe"), rows)


def _probe(probe: Probe) -> str:
    lines = "\n".join(f"    {line}" for line in map(_exchange, probe.exchanges))
    return f"### {_text(probe.name)}\n\n{_text(probe.shows)}\n\n{lines}"


def _exchange(exchange: Exchange) -> str:
    answer = exchange.answer if isinstance(exchange.answer, str) else _values(exchange.answer) or "no fault"
    return " ".join(f"{exchange.operation}({_values(exchange.arguments)}) -> {answer}".splitlines())


def _values(values: Mapping[str, Json]) -> str:
    def spell(value: Json) -> str:
        if isinstance(value, Mapping):
            return f"({_values(value)})"
        if isinstance(value, list):
            return f"[{', '.join(map(spell, value))}]"
        named = isinstance(value, str) and re.fullmatch(r"<\w+>", value)
        return value if named else json.dumps(value, ensure_ascii=False)

    return ", ".join(f"{key}={spell(value)}" for key, value in values.items())


def _cite(probe: Probe | None) -> str:
    if not probe:
        return "none, so unconfirmed"
    anchor = re.sub(r"[^\w-]", "", probe.name.lower().replace(" ", "-"))
    return f"[{_text(probe.name)}](#{anchor})"


def _grid(heads: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    def lines() -> Iterator[str]:
        for row in (heads, ("---",) * len(heads), *rows):
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"

    return "\n".join(lines())


def _text(text: str) -> str:
    """One paragraph in which nothing but a code span is markup: the words may have come from a WSDL."""
    parts = re.split(r"(`[^`]+`)", " ".join(text.split()))
    parts[::2] = [re.sub(r"[\\`*<\[\]&]|^#", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def _code(text: str) -> str:
    return _text(text) if "`" in text or not text else f"`{' '.join(text.split())}`"
