"""What a run may call, and what it will leave alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.backends.soap.secrets.names import role_of
from bridge.contract.field_paths import outline
from bridge.contract.model import Contract, Scalar
from bridge.contract.permissions import Access


@dataclass(frozen=True)
class Plan:
    reads: list[str]
    writes: list[str]
    left_alone: dict[str, str]
    """The open operations that will not be called, each with the reason."""
    closed: int

    @property
    def access(self) -> dict[str, Access]:
        return {**dict.fromkeys(self.reads, "read"), **dict.fromkeys(self.writes, "write")}


def plan_for(contract: Contract, access: Mapping[str, Access], test_system: bool) -> Plan:
    left_alone = {}
    for name, kind in access.items():
        if kind == "write" and not test_system:
            left_alone[name] = "writes need --test-system"
        elif secret := _secret_input(contract, name):
            left_alone[name] = f"a wrong {secret} could lock an account; set it under [auth.hidden]"
    chosen = [name for name in access if name not in left_alone]
    reads = [name for name in chosen if access[name] == "read"]
    return Plan(
        reads, [name for name in chosen if name not in reads], left_alone, len(contract.operations) - len(access)
    )


def _secret_input(contract: Contract, operation: str) -> str | None:
    for path, member in outline(contract, contract.operations[operation].input):
        if role_of(member.key) == "secret" and isinstance(contract.types[member.type], Scalar):
            return path
    return None
