import pytest

from bridge.contract.model import ContractField, RecordType
from bridge.errors import InvalidArguments
from bridge.server.tools.signature import Signature
from tests.contract.built import check, contract


def tool(desk, count: int = 1): ...


@pytest.mark.parametrize(
    "checker",
    [Signature(tool).check, lambda value: check(contract(RecordType((ContractField("count", "integer"),))), value)],
)
def test_a_check_stops_at_a_hundred_problems(checker):
    with pytest.raises(InvalidArguments, match="stopped at 100 problems; count0: unknown field") as refusal:
        checker({f"count{number}": 1 for number in range(5000)})
    assert len(refusal.value.problems) == 101
