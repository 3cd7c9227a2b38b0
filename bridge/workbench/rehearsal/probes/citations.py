"""Name the entries of a dictionary, for a report of which have become false."""

from bridge.dictionary.entries import Dictionary, FaultCode, Field, Landmine, Probe, Procedure
from bridge.dictionary.markdown import fields_within


class Citations:
    def __init__(self, dictionary: Dictionary) -> None:
        self._entries: dict[int, tuple[str, Landmine | Field | Procedure | FaultCode]] = {}
        for landmine in dictionary.landmines:
            self._add(f'landmine "{landmine.title}"', landmine)
        for table in dictionary.tables:
            for place, field in fields_within(table.columns):
                self._add(f"field {field.name} ({table.name} {place})", field)
        for procedure in dictionary.procedures:
            self._add(f"procedure {procedure.operation}", procedure)
            for place, field in (*fields_within(procedure.gives), *fields_within(procedure.takes)):
                self._add(f"field {field.name} ({procedure.operation} {place})", field)
        for fault in (*dictionary.faults, *(fault for each in dictionary.procedures for fault in each.faults)):
            self._add(f"fault {fault.code}", fault)

    def name_of(self, field: Field) -> str:
        return self._entries[id(field)][0]

    def citing(self, probe: Probe) -> list[str]:
        return [name for name, entry in self._entries.values() if entry.probe == probe]

    def _add(self, name: str, entry: Landmine | Field | Procedure | FaultCode) -> None:
        """A field that stands in several places is named by the first."""
        self._entries.setdefault(id(entry), (name, entry))
