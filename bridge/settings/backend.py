"""The `[backend]` section: the contract, and where calls go."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from bridge.settings.field_types import Location, Seconds, Section, Text, Url, resolve_path


def as_list(locations: str | Sequence[str] | None) -> list[str]:
    """One location, or several, as a list."""
    return [locations] if isinstance(locations, str) else list(locations or ())


def _resolve_locations(value: object, info: ValidationInfo) -> str | list[str]:
    given: list[Any] = value if isinstance(value, list) else [value]
    if not given or not all(isinstance(each, str) and each for each in given):
        raise ValueError("needs a path or URL in quotes, or a list of them")
    resolved = [resolve_path(each, info) for each in given]
    return resolved if len(resolved) > 1 else resolved[0]


_Locations = Annotated[str | list[str], BeforeValidator(_resolve_locations)]


class BackendSettings(Section):
    wsdl: _Locations | None = None
    """A WSDL or a zip, or a list of them."""
    live_wsdl: _Locations | None = None
    """Where the originals of the pinned `wsdl` are published, in any order. `doctor` compares them."""
    overlay: Location | None = None
    """A schema whose declarations replace the vendor's."""
    endpoint: Url | None = None
    """Where calls go, in place of the WSDL's address. `--endpoint` also overrides `endpoints`."""
    endpoints: dict[str, Url] = {}
    """An address for each port, by name. Naming a port chooses it, with its SOAP version and policy."""
    timeout: Seconds = 20.0
    """For one whole call, from name lookup and login to the last byte. Past 35, an answer may come later than clients
    wait."""
    settle: Seconds | None = None
    """The longest that a call can take to land and to show in reads. By default 60, or twice `timeout` if that is
    more."""
    name: Text | None = None
    """The backend's identity in the store, by default its endpoint and login. Set it if the address may change or has
    two spellings."""

    @property
    def wsdls(self) -> list[str]:
        return as_list(self.wsdl)

    @property
    def live_wsdls(self) -> list[str]:
        return as_list(self.live_wsdl)

    @property
    def settle_seconds(self) -> float:
        return self.settle or max(60.0, 2 * self.timeout)
