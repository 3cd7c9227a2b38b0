"""A service as a backend without a socket, for the virtual clock or a real one."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.backends.interface import Deadline, Reply
from bridge.contract.values.checker import Checker
from bridge.errors import Json
from bridge.settings import Settings
from bridge.testing.network import TRAVEL
from bridge.testing.script import SoapFault
from bridge.testing.service import CheckedService, as_received
from experiments.archaeology.frame.service import Service
from experiments.archaeology.frame.wsdl import write_wsdl


class InProcess:
    """Its replies are written as XML and decoded again, so they are just what the socket would give."""

    def __init__(self, service: Service) -> None:
        self._service = service
        with TemporaryDirectory() as folder:
            settings = Settings().but("backend", wsdl=write_wsdl(service, Path(folder)))
            self._soap = CheckedService(settings)
        assert self._soap.contract
        self.contract = self._soap.contract
        self._checker = Checker(self.contract, settings.limits.nesting)

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        checked: dict[str, Json] = self._checker.check(self.contract.operations[operation].input, arguments)
        return checked

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        if deadline.final_check:
            await asyncio.wrap_future(deadline.final_check())
        await asyncio.sleep(TRAVEL)
        answer = self._service.answer(operation, arguments)
        if isinstance(answer, SoapFault):
            raise as_received(answer)
        return self._soap.reply(operation, answer)
