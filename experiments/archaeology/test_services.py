"""The services do what their answer keys say."""

import asyncio
from contextlib import closing
from datetime import date
from random import Random

import pytest

from bridge.backends.interface import Deadline, Fault
from bridge.backends.soap.soap_backend import SoapBackend
from bridge.dictionary.date_forms import DATE_FORMS
from bridge.settings import Settings
from bridge.testing import loop
from bridge.testing.recording import values_by_place
from bridge.testing.script import SoapFault
from experiments.archaeology import services
from experiments.archaeology.frame.in_process import InProcess
from experiments.archaeology.frame.server import Server
from experiments.archaeology.frame.service import InReply
from experiments.archaeology.key import Code, Column, Cursor, Date, Signal

TODAY = date(2026, 3, 14)
each_service = pytest.mark.parametrize("name", services.NAMES)


class Visitor:
    """Calls a service at random. It knows the key, so it mostly sends values that the same column has shown."""

    def __init__(self, name, seed):
        self.service, self.random = services.build(name, seed, TODAY), Random(seed)
        self.key = self.service.key
        self.seen = {}
        self.places = {}

    def arguments(self, elements, optional):
        return {
            each.name: self.value(each.content)
            if isinstance(each.content, Column)
            else self.arguments(each.content, optional)
            for each in elements
            if each.real_name not in optional or self.random.random() < 0.4
        }

    def value(self, column):
        known = self.seen.get(Signal if isinstance(column, Cursor) and column.holds is str else column)
        if known and self.random.random() < 0.75:
            return self.random.choice(self.random.choice([known, known[-1:]]))
        number = self.random.choice([0, 0, 0, 1, 2, *self.random.sample(range(200), 3), 900, -1, 9_999_999])
        return self.random.choice([str(number), "", "?"]) if self.service.is_text(column) else number

    def call(self, operations):
        operation = self.service.operations[self.random.choice(operations)]
        arguments = self.arguments(operation.takes, operation.optional)
        answer = self.service.answer(operation.name, arguments)
        for path, value in {} if isinstance(answer, SoapFault) else values_by_place(answer).items():
            place = ".".join([operation.name, "out", *(step for step in path if isinstance(step, str))])
            column = self.key.columns[place]
            self.seen.setdefault(Signal if type(column) is Signal and column.holds is str else column, []).append(value)
            self.places.setdefault(place, set()).add(value)
        return operation.name, arguments, answer

    def code(self, operation, answer):
        if isinstance(answer, SoapFault):
            (code,) = [each for each in self.key.faults[operation] if each in f"{answer.code} {answer.text}"]
            return code
        failures = self.service.failures
        if not isinstance(failures, InReply):
            return None
        place = next(p for p, each in self.service.operations[operation].columns() if each is failures.status)
        status = values_by_place(answer)[tuple(place.split(".")[2:])]
        return None if status == failures.success else str(status)


@each_service
def test_every_fault_and_field_of_the_key_shows_and_nothing_else_does(name):
    visitor = Visitor(name, 1)
    key = visitor.key
    drawn = {operation: set() for operation in key.faults}
    for operations in [key.reads] * 600 + [[*key.reads, *key.writes * 6]] * 3000:
        operation, _, answer = visitor.call(operations)
        drawn[operation].add(visitor.code(operation, answer))

    assert drawn == {operation: {None, *codes} for operation, codes in key.faults.items()}
    assert visitor.places.keys() == {place for place in key.columns if ".out." in place}
    for place, values in visitor.places.items():
        column = key.columns[place]
        if isinstance(column, Code):
            assert set(visitor.seen[column]) == set(column.values), place
        if isinstance(column, Date):
            texts = [str(value) for value in values - {column.none}]
            read = {form: [reader.parse(text) for text in texts] for form, reader in DATE_FORMS.items()}
            fitting = [form for form, days in read.items() if all(days) and 1990 < max(days).year < 2040]
            assert fitting == [column.form], place


@each_service
def test_the_socket_and_the_backend_in_process_answer_alike(name, tmp_path):
    visitor = Visitor(name, 2)
    calls = [visitor.call([*visitor.key.reads, *visitor.key.writes])[:2] for _ in range(40)]

    async def answers(backend):
        found = []
        for operation, arguments in calls:
            try:
                found.append(await backend.call(operation, backend.check(operation, arguments), Deadline(30)))
            except Fault as fault:
                found.append((fault.code, fault.text, fault.blame))
        return found

    with (
        Server(services.build(name, 2, TODAY), tmp_path) as server,
        closing(SoapBackend(server.wsdl, Settings())) as backend,
    ):
        on_the_socket = asyncio.run(answers(backend))

    assert on_the_socket == loop.run(answers(InProcess(services.build(name, 2, TODAY))))
    assert not any(getattr(answer, "warnings", None) for answer in on_the_socket)


@each_service
def test_the_seed_alone_decides_names_and_orders(name):
    def layout(seed):
        return [(place, type(column)) for place, column in services.build(name, seed, TODAY).key.columns.items()]

    assert layout(1) == layout(1)
    assert [kind for _, kind in layout(1)] != [kind for _, kind in layout(2)]
    assert [place for place, _ in layout(1)] != [place for place, _ in layout(2)]
