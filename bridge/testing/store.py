"""The store as a dictionary."""

from collections.abc import Mapping

from bridge.store import Store


class DictStore(Store):
    def __init__(self) -> None:
        self.entries: dict[str, bytes] = {}

    async def get(self, key: str) -> bytes | None:
        return self.entries.get(key)

    async def scan(self, prefix: str, limit: int, *, backwards: bool = False) -> list[tuple[str, bytes]]:
        found = [entry for entry in self.entries.items() if entry[0].startswith(prefix)]
        return sorted(found, reverse=backwards)[:limit]

    async def swap(self, expected: Mapping[str, bytes | None], changes: Mapping[str, bytes | None]) -> bool:
        if any(self.entries.get(key) != value for key, value in expected.items()):
            return False
        for key, value in changes.items():
            if value is None:
                self.entries.pop(key, None)
            else:
                self.entries[key] = value
        return True
