"""What one call takes along, from the event loop to the thread that frames and sends it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, repr=False)
class CallCredentials:
    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: Mapping[str, str] = field(default_factory=dict)
    soap_headers: Mapping[str, str] = field(default_factory=dict)
    """Values for SOAP headers that the WSDL does not declare, by path."""
    is_login: bool = False
    set_cookies: list[str] = field(default_factory=list)
    """Filled from the reply."""
