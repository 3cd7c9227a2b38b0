"""The values of the secrets that the settings point at, and of those that the backend hands out."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from cachetools import LRUCache

from bridge.backends.soap.secrets.masking import Masker
from bridge.errors import UsageError
from bridge.settings.field_types import Secret, secrets_in

_MAX_REMEMBERED = 32
_SCHEME = re.compile(r"[\w.-]+[ =](\S{8,})$")


class Vault:
    def __init__(self, *settings: object) -> None:
        """Raises `UsageError` if a secret that the settings name cannot be read."""
        self.values = {secret: secret.reveal() for each in settings for secret in secrets_in(each)}
        self._remembered: LRUCache[str, None] = LRUCache(_MAX_REMEMBERED)
        self._lock = threading.Lock()
        self._masker_for = lru_cache(maxsize=1)(Masker)

    def reveal(self, value: str | Secret) -> str:
        return value if isinstance(value, str) else self.values[value]

    def reload_files(self) -> bool:
        """Read the files again, so that a secret can be replaced without a restart. True if one has changed."""
        changed = False
        for secret, old in self.values.items():
            with suppress(UsageError):  # the file is being replaced
                new = secret.reveal() if secret.file else old
                if new != old:
                    self.remember(old)
                    self.values[secret] = new
                    changed = True
        return changed

    def remember(self, *secrets: str) -> None:
        """Mask these values too. Only the most recently used are kept, so call this at each use."""
        with self._lock:
            self._remembered.update(dict.fromkeys(secrets))

    @property
    def masker(self) -> Masker:
        with self._lock:
            return self._masker_for(frozenset([*_with_bare_tokens(self.values.values()), *self._remembered]))


def _with_bare_tokens(values: Iterable[str]) -> Iterator[str]:
    """A header's value such as `Token abc` is often echoed without its first word."""
    for value in values:
        yield value
        if found := _SCHEME.match(value):
            yield found[1]
