"""A contract together with how each of its operations travels, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

from bridge.contract.model import Contract, ContractField


@dataclass(frozen=True)
class Body:
    element: ContractField | None = None
    """The one element that holds the message: a document, or an rpc wrapper. None where the Body holds the parts."""
    rpc: bool = False
    encoded: bool = False
    boxed: bool = False
    """Whether the element is no record, so that the arguments hold its content under `value`."""


@dataclass(frozen=True)
class Binding:
    envelope: str
    """The namespace of the envelope, which tells SOAP 1.1 from 1.2."""
    action: str
    input: Body
    output: Body | None
    address: str = ""
    ports: tuple[str, ...] = ()
    addressing: str = ""
    """The namespace of WS-Addressing, where the operation uses it."""
    addressing_action: str = ""


@dataclass(frozen=True)
class Service:
    contract: Contract
    bindings: Mapping[str, Binding]
    ports: Mapping[str, str]
    """The address of each port in use; empty where the WSDL gives none."""
