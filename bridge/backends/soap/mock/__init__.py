"""A service that answers to any WSDL with made-up replies, to rehearse on."""

from bridge.soap.mock.server import MockServer
from bridge.soap.mock.trouble import Trouble

__all__ = ["MockServer", "Trouble"]
