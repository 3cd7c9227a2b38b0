"""How an origin is reached, where that is not directly and with the system's trust."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from bridge.backends.soap.wire.http.request import Origin

if TYPE_CHECKING:
    import ssl


@dataclass(frozen=True, slots=True)
class Proxy:
    origin: Origin
    headers: Mapping[str, str] = field(repr=False)
    """Its own login. These never go into a tunnel."""


class Route(Protocol):
    def proxy(self, origin: Origin) -> Proxy | None: ...

    def tls(self, origin: Origin) -> "ssl.SSLContext | None":
        """None for the default."""


def default_tls() -> "ssl.SSLContext":
    import ssl

    context = ssl.create_default_context()
    # Python 3.13 turns this on, and it rejects many a company's own CA that 3.12 and browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
