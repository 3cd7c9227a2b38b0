"""The `[model]` section: an OpenAI-compatible endpoint. Without it, nothing is sent to any model."""

import re
from typing import Annotated

from pydantic import AfterValidator

from bridge.settings.field_types import Seconds, Secret, Section, Text, Url


def _check_host(url: str) -> str:
    authority = re.split(r"[/?#]", url.partition("://")[2])[0]
    if "@" in authority:
        raise ValueError("give the key as api_key, not in the URL")
    if not re.fullmatch(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?", authority):
        raise ValueError("needs a host, and perhaps a port, as in http://localhost:11434/v1")
    return url


class ModelSettings(Section):
    url: Annotated[Url, AfterValidator(_check_host)]
    """Requests go to `/chat/completions` under it, with no proxy and no redirect."""
    name: Text
    """The model, as the endpoint calls it."""
    api_key: Secret | None = None
    """Sent as a bearer token."""
    timeout: Seconds = 120.0
    """For one request. Any failure is only a warning."""
