"""A SOAP service, opened as the settings describe it."""

from pathlib import Path

from bridge.backend import Source
from bridge.settings import Settings
from bridge.soap.backend import open_soap


def open_service(settings: Settings, wsdl: str, cache: Path | None) -> Source:
    backend = settings.backend
    return open_soap(
        wsdl,
        endpoint=backend.endpoint,
        endpoints=backend.endpoints,
        cache=cache,
        limits=settings.limits.sizes,
        timeout=backend.timeout,
    )
