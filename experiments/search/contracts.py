"""Read a contract from the disk alone."""

from pathlib import Path

from bridge.backends.soap.wire.transport import HttpClient
from bridge.backends.soap.wsdl.operations import read_service
from bridge.backends.soap.wsdl.sources import Sources
from bridge.contract.model import Contract
from bridge.settings import Settings


def read_contract(wsdl: Path) -> Contract:
    """An import from a URL is left unread, since real WSDLs name real hosts."""
    settings = Settings()
    sources = Sources(HttpClient(settings.limits), settings.limits, settings.backend.timeout, copies={})
    return read_service([str(wsdl)], sources, settings).contract
