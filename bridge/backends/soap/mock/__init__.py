"""A mock service for any WSDL, which answers with generated replies."""

from bridge.backends.soap.mock.fault_injection import Trouble
from bridge.backends.soap.mock.server import MockServer

__all__ = ["MockServer", "Trouble"]
