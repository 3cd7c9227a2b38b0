"""A service that answers to any WSDL with made-up replies, to rehearse on."""

from bridge.backends.soap.mock.fault_injection import Trouble
from bridge.backends.soap.mock.server import MockServer

__all__ = ["MockServer", "Trouble"]
