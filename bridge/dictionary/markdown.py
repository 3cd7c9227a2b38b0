"""Render a data dictionary as a Markdown page for people and agents."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from bridge.dictionary.codec import Rows
from bridge.dictionary.entries import Dictionary, Exchange, FaultCode, Field, Landmine, Pages, Probe, Procedure, Table
from bridge.dictionary.kinds import Kind
from bridge.errors import Json

_ABOUT_PROBES = (
    "A probe is calls that should show an entry to be true. This page has not run them: `legacy-bridge check` does."
)


def render(dictionary: Dictionary, further: Mapping[str, Iterable[str]] | None = None) -> str:
    """The page. `further` has blocks of Markdown by heading, for sections of the caller's own."""
    blocks = [f"# {escape(dictionary.title)}", escape(dictionary.introduction)]
    titles = _ProbeTitles(probes(dictionary))
    sections: dict[str, Iterable[str]] = {
        "Landmines": (_landmine(each, titles) for each in dictionary.landmines),
        "Tables": (_table(each, titles) for each in dictionary.tables),
        "Procedures": (_procedure(each, titles) for each in dictionary.procedures),
        "Fields": _fields_outside_tables(dictionary, titles),
        "Faults": _faults(dictionary, titles),
        **(further or {}),
        "Probes": [_ABOUT_PROBES, *(_probe(*each) for each in titles.titled)] if titles.titled else [],
    }
    for title, section in sections.items():
        if entries := list(section):
            blocks += [f"## {title}", *entries]
    return "\n\n".join(filter(None, blocks)) + "\n"


def probes(dictionary: Dictionary) -> list[Probe]:
    """Each probe that an entry cites, once. Two different probes may have one name."""
    entries: list[Landmine | Field | Procedure | FaultCode] = [
        *dictionary.landmines,
        *(field for table in dictionary.tables for _, field in fields_within(table.columns)),
        *dictionary.procedures,
        *dictionary.faults,
    ]
    for procedure in dictionary.procedures:
        entries += [field for side in (procedure.takes, procedure.gives) for _, field in fields_within(side)]
        entries += procedure.faults
    by_name: dict[str, list[Probe]] = defaultdict(list)
    for probe in (entry.probe for entry in entries if entry.probe):
        if probe not in by_name[probe.name]:
            by_name[probe.name].append(probe)
    return [probe for namesakes in by_name.values() for probe in namesakes]


def fields_within(fields: Mapping[str, Field], above: str = "") -> Iterator[tuple[str, Field]]:
    """Each field with its whole place, those of nested rows included."""
    for place, field in fields.items():
        whole = "/".join(filter(None, (above, place)))
        yield whole, field
        if isinstance(field.kind, Rows):
            yield from fields_within(field.kind.fields, whole)


class _ProbeTitles:
    """A heading for each probe, numbered where two would have one anchor."""

    def __init__(self, all_probes: Iterable[Probe]) -> None:
        self.titled: list[tuple[str, Probe]] = []
        anchors = set()
        for probe in all_probes:
            titles = (f"{probe.name} ({number})" if number > 1 else probe.name for number in count(1))
            title = next(each for each in titles if _anchor(each) not in anchors)
            anchors.add(_anchor(title))
            self.titled.append((title, probe))

    def link(self, probe: Probe | None) -> str:
        if not probe:
            return "none, so unconfirmed"
        title = next(title for title, each in self.titled if each == probe)
        return f"[{escape(title)}](#{_anchor(title)})"


def _anchor(title: str) -> str:
    return re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))


def _landmine(landmine: Landmine, titles: _ProbeTitles) -> str:
    return (
        f"### {escape(landmine.title)}\n\n{escape(f'{landmine.danger} {landmine.defence}')} "
        f"Probe: {titles.link(landmine.probe)}."
    )


def _table(table: Table, titles: _ProbeTitles) -> str:
    rows = ((code_span(column), *_field_cells(field, titles)) for column, field in table.columns.items())
    body = markdown_table(("Column", "Name in tools", "Meaning", "On the wire", "Probe"), rows)
    return f"### {escape(table.name)}\n\n{escape(table.meaning)}\n\n{body}"


def _fields_outside_tables(dictionary: Dictionary, titles: _ProbeTitles) -> list[str]:
    """Beside tables, a field with neither a kind nor a probe is left to its procedure's entry."""
    shown = {_field_cells(field, titles) for table in dictionary.tables for field in table.columns.values()}
    users: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for procedure in dictionary.procedures:
        for _, field in (*fields_within(procedure.takes), *fields_within(procedure.gives)):
            cells = _field_cells(field, titles)
            if cells not in shown and (not dictionary.tables or field.probe or field.kind != Kind()):
                users[cells][procedure.operation] = None
    rows = [(*cells, escape(", ".join(operations))) for cells, operations in users.items()]
    return [markdown_table(("Name in tools", "Meaning", "On the wire", "Probe", "Procedures"), rows)] if rows else []


def _field_cells(field: Field, titles: _ProbeTitles) -> tuple[str, ...]:
    return code_span(field.name), escape(field.meaning), escape(field.kind.describe()), titles.link(field.probe)


def _procedure(procedure: Procedure, titles: _ProbeTitles) -> str:
    def places(fields: Mapping[str, Field]) -> str:
        return ", ".join(f"{code_span(place)} {named(field)}" for place, field in fields.items()) or "nothing"

    def named(field: Field) -> str:
        rows = f" (rows of {places(field.kind.fields)})" if isinstance(field.kind, Rows) else ""
        return escape(field.name) + rows

    pages = procedure.pages
    lines = [f"- Takes {places(procedure.takes)}."]
    if procedure.fixed:
        lines.append(f"- Always sends {code_span(_values(procedure.fixed))}.")
    if procedure.defaults:
        lines.append(f"- Unless given, sends {code_span(_values(procedure.defaults))}.")
    rows = f"rows {code_span(pages.rows)} of " if pages else ""
    lines.append(f"- Gives {rows}{places(procedure.gives)}.")
    if pages:
        lines += _paging(pages)
    if procedure.faults:
        lines.append(f"- Faults: {', '.join(code_span(fault.code) for fault in procedure.faults)}.")
    lines.append(f"- Probe: {titles.link(procedure.probe)}.")
    kind = "write" if procedure.writes else "read"
    return f"### {escape(procedure.operation)} ({kind})\n\n{escape(procedure.meaning)}\n\n" + "\n".join(lines)


def _paging(pages: Pages) -> Iterator[str]:
    sign, step = _sign_of_more(pages), _step_to_next_page(pages)
    if sign and step:
        yield f"- {sign}, call again with {step}."
    if pages.size_argument:
        yield f"- Sends {pages.size} as {escape(pages.size_argument)}."


def _sign_of_more(pages: Pages) -> str | None:
    if pages.more:
        return f"While {code_span(pages.more[0])} is {code_span(str(pages.more[1]))}"
    if pages.until:
        last = "" if pages.until[1] in (None, "") else f" or {code_span(str(pages.until[1]))}"
        return f"Until {code_span(pages.until[0])} is blank{last}"
    if pages.total:
        return f"Until there are as many rows as {code_span(pages.total)} says"
    if pages.token:
        return f"Until {code_span(pages.token[1])} is blank"
    if pages.size:
        return f"While a page has {pages.size} rows" if pages.size > 1 else "Until a page has no new row"
    return None


def _step_to_next_page(pages: Pages) -> str | None:
    if pages.after:
        repeat = ", and skip that row when it comes again" if pages.repeats_key else ""
        return f"the last row's {escape(pages.after[1])} as {escape(pages.after[0])}{repeat}"
    if pages.offset:
        return f"the next row's position as {escape(pages.offset[0])}, counted from {pages.offset[1]}"
    if pages.number:
        return f"the next page's number as {escape(pages.number[0])}, counted from {pages.number[1]}"
    return f"the reply's {code_span(pages.token[1])} as {escape(pages.token[0])}" if pages.token else None


def _faults(dictionary: Dictionary, titles: _ProbeTitles) -> list[str]:
    """A fault that only a procedure lists is explained, but no call is judged by it."""
    judged = {each.code: each for each in dictionary.faults}
    others = {f.code: f for each in dictionary.procedures for f in each.faults if f.code not in judged}
    rows = [
        (
            code_span(f.code),
            code_span(f.error if f.code in judged else "backend_fault"),
            escape(f.meaning),
            escape(f.remediation),
            f.effect if f.code in judged else "as the settings say",
            titles.link(f.probe),
        )
        for f in (*dictionary.faults, *others.values())
    ]
    return [markdown_table(("Code", "Error in tools", "Meaning", "Remedy", "Effect", "Probe"), rows)] if rows else []


def _probe(title: str, probe: Probe) -> str:
    lines = "\n".join(f"    {line}" for line in map(_exchange, probe.exchanges))
    return f"### {escape(title)}\n\n{escape(probe.shows)}\n\n{lines}"


def _exchange(exchange: Exchange) -> str:
    answer = exchange.answer if isinstance(exchange.answer, str) else _values(exchange.answer) or "no fault"
    return " ".join(f"{exchange.operation}({_values(exchange.arguments)}) -> {answer}".splitlines())


def _values(values: Mapping[str, Json]) -> str:
    def literal(value: Json) -> str:
        if isinstance(value, Mapping):
            return f"({_values(value)})"
        if isinstance(value, list):
            items = [*map(literal, value[:-1]), "..."] if value[-1:] == ["..."] else map(literal, value)
            return f"[{', '.join(items)}]"
        named = isinstance(value, str) and re.fullmatch(r"<\w+>", value)
        return value if named else json.dumps(value, ensure_ascii=False)

    return ", ".join(f"{key}={literal(value)}" for key, value in values.items())


def markdown_table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    all_rows = (headings, ("---",) * len(headings), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in all_rows)


def escape(text: str) -> str:
    """The text as one paragraph, with all markup but code spans escaped: it may have come from a WSDL."""
    parts = re.split(r"(`[^`]+`)", " ".join(text.split()))
    parts[::2] = [re.sub(r"[\\`*<\[\]&]|^#", r"\\\g<0>", part) for part in parts[::2]]
    if any(not between for between in parts[2:-1:2]):  # two spans that touch would be read as one with a longer fence
        return re.sub(r"[\\`*<\[\]&]|^#", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^([0-9]+(?=[.)] )|(?=[-+>~=]|___))", r"\1\\", "".join(parts))  # or it would start a block


def code_span(text: str) -> str:
    return escape(text) if "`" in text or not text else f"`{' '.join(text.split())}`"
