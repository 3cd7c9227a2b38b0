"""Each arm tries each task, on fresh seed data."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from bridge.workbench.rehearsal.mcp_client import connect
from experiments.capability.books import Books
from experiments.capability.desk import Operator
from experiments.capability.knowledge import from_dictionary, guessed
from experiments.capability.raw_operator import RawOperator
from experiments.capability.tasks import TASKS, Task
from experiments.capability.tool_operator import ToolOperator
from experiments.capability.wire import Wire
from harness.stand_in import StandIn


class Arm(StrEnum):
    RAW = "Raw XML"
    TOOLS = "Curated tools"
    CONTROL = "Raw XML with the dictionary"


@dataclass(frozen=True)
class Attempt:
    task: Task
    before: Books
    after: Books
    answer: object

    @property
    def problem(self) -> str | None:
        return self.task.check(self.before, self.after, self.answer)


async def attempt(task: Task, operator: Operator, stand_in: StandIn) -> Attempt:
    stand_in.reset()
    if task.prepare:
        task.prepare(stand_in)
    before = Books.read(stand_in)
    answer = await task.attempt(operator, before)
    return Attempt(task, before, Books.read(stand_in), answer)


async def run(stand_in: StandIn, state: Path) -> dict[Arm, list[Attempt]]:
    """Give it a stand-in without a ceiling, so that no arm can fail for its pace."""
    wire = Wire.read(stand_in.wsdl)
    async with connect("--wsdl", stand_in.wsdl, "--toolset", "tools", "--rate", "off", "--state", str(state)) as agent:
        operators: dict[Arm, Operator] = {
            Arm.RAW: RawOperator(wire, guessed(wire)),
            Arm.TOOLS: ToolOperator(agent),
            Arm.CONTROL: RawOperator(wire, from_dictionary()),
        }
        return {arm: [await attempt(task, operator, stand_in) for task in TASKS] for arm, operator in operators.items()}
