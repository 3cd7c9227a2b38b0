"""Size limits on what a backend may send, set well above real use."""

from dataclasses import dataclass

MIB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class SizeLimits:
    reply_bytes: int = 128 * MIB
    """One reply, after decompression."""

    wsdl_bytes: int = 64 * MIB
    """A WSDL and everything that it imports, together, after decompression."""

    imports: int = 1000
    """Documents that one WSDL may pull in."""

    nesting: int = 200
    """Depth of elements in a reply, and of values in arguments."""

    reference_expansion: int = 1_000_000
    """Values that resolving the references of one reply may add."""
