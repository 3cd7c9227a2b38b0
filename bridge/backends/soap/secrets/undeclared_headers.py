"""Paths such as `_headers.{urn:shop}Session.Id`, which name a SOAP header that the WSDL does not declare."""

import re

from bridge.contract import keys
from bridge.errors import UsageError

UNDECLARED = f"{keys.HEADERS}.{{"
"""How every such path starts."""
_STEP = r"(?:\{([^{}\s]*)\})?([^\W\d][\w-]*)"


def element_names(path: str) -> list[str]:
    """A step without a namespace has that of the step before it; `{}` stands for none. Raises `UsageError`."""
    steps = path.removeprefix(f"{keys.HEADERS}.")
    if not re.fullmatch(rf"{_STEP}(?:\.{_STEP})*", steps):
        raise UsageError(f"{path} is not a path of XML names: write it like _headers.{{urn:shop}}Session.Id")
    names, namespace = [], ""
    for step in re.finditer(_STEP, steps):
        namespace = namespace if step[1] is None else step[1]
        names.append(f"{{{namespace}}}{step[2]}" if namespace else step[2])
    return names
