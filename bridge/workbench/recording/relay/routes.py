"""Which address of the backend each path of the relay stands for."""

from urllib.parse import urlsplit

from bridge.backends.soap.mock.published_wsdl import ServiceFiles
from bridge.backends.soap.wire.messages import Unsendable, split_url
from bridge.errors import UsageError
from bridge.settings import Settings


class Routes:
    """The relay has the backend's own paths, so that a cookie's path and a Digest login still fit."""

    def __init__(self, files: ServiceFiles, settings: Settings) -> None:
        """Raises `UsageError`."""
        self._backend = settings.backend
        self._paths: dict[str, str] = {}
        self._addresses: dict[str, str] = {}
        self.paths: list[str] = []
        """That of each WSDL."""
        for part in files.parts:
            binding = next(iter(part.bindings.values()))
            chosen = next((port for port in binding.ports if port in self._backend.endpoints), "")
            path = self.path_for(chosen, binding.address)
            if path is None:
                raise UsageError("the WSDL gives no usable http or https address to pass calls on to: give --endpoint")
            self.paths.append(self._free_path(self._addresses[path]) if path in self.paths else path)

    def path_for(self, port: str, stated: str) -> str | None:
        """The relay's path for a port whose address in the WSDL is `stated`. None if calls cannot go there."""
        try:
            origin, target = split_url(self._backend.endpoints.get(port) or self._backend.endpoint or stated)
        except Unsendable:
            return None
        address = f"{origin}{target}"
        if address not in self._paths:
            self._paths[address] = self._free_path(address)
        return self._paths[address]

    def _free_path(self, address: str) -> str:
        """Its own path or, if another address or WSDL has that, the same after a number."""
        path = urlsplit(address).path
        while path in self._addresses:
            path = f"/{len(self._addresses) + 1}{path}"
        self._addresses[path] = address
        return path

    def part_at(self, target: str) -> int:
        """The number of the WSDL to which a request's target belongs."""
        path = target.partition("?")[0]
        return self.paths.index(path) if path in self.paths else 0

    def url_for(self, target: str) -> str:
        """Where a request goes. Any path that no port has is taken for one on the first port's host."""
        path, mark, query = target.partition("?")
        path = path if path.startswith("/") else f"/{path}"  # or it would run on into the host's name
        first = self._addresses[self.paths[0]]
        address = self._addresses.get(path, first if path == "/" else f"{split_url(first)[0]}{path}")
        return address.partition("?")[0] + mark + query if query else address
