"""Get the service that a WSDL describes: from the cache while that is true, and from its documents otherwise."""

import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from bridge.backends.soap.service import Service
from bridge.backends.soap.wire.transport import Http
from bridge.backends.soap.wsdl.contract_cache import CachedContract, ContractCache
from bridge.backends.soap.wsdl.sources import SourceFile, Sources, Unreadable, entry_location, is_remote, shown
from bridge.errors import UsageError
from bridge.settings.size_limits import SizeLimits

_GRACE = 0.15
"""Seconds that a warm start gives a remote host to show that its WSDL has changed."""
_PARTING = 1.0
"""Seconds that closing waits for that answer, so that short commands notice a change too."""

_log = logging.getLogger(__name__)


class ServiceLoader:
    def __init__(self, wsdl: str, cache: Path | None, http: Http, limits: SizeLimits, timeout: float) -> None:
        self.entry = entry_location(wsdl)
        self._cache = ContractCache(cache, self.entry) if cache else None
        self._sources: Callable[[Mapping[str, SourceFile] | None], Sources]
        self._sources = lambda kept: Sources(http, limits, timeout, kept)
        self._check: threading.Thread | None = None
        self._compared = threading.Event()
        self._started = threading.Event()
        self._newer: Service | None = None

    def load(self) -> Service:
        """Raises `UsageError`."""
        cached = self._cache.model() if self._cache else None
        if cached is None or _differs(cached, self._sources(None), remote=False):
            return self._cold()
        if not any(map(is_remote, cached.digests)):
            return cached.service
        self._check = threading.Thread(target=self._refresh, args=(cached,), name="wsdl-check", daemon=True)
        self._check.start()
        if self._compared.wait(_GRACE):
            self._check.join()
        self._started.set()
        return self._newer or cached.service

    def close(self) -> None:
        if self._check:
            self._check.join(_PARTING)

    def _cold(self) -> Service:
        kept = self._kept()
        sources = self._sources(None)
        try:
            service = _read(self.entry, sources)
            if kept.keys().isdisjoint(sources.unusable):
                return self._saved(service, sources)
        except UsageError:
            if kept.keys().isdisjoint(sources.unusable) and self.entry not in kept:
                raise
        _log.warning("The WSDL %s cannot be read in full just now, so its cached copy is used.", shown(self.entry))
        sources = self._sources(sources.found | kept)
        return self._saved(_read(self.entry, sources), sources)

    def _refresh(self, cached: CachedContract) -> None:
        sources = self._sources(None)
        try:
            if not _differs(cached, sources, remote=True):
                return
            if not sources.failed:
                self._compared.set()
            service = _read(self.entry, sources)
            # A host that is half down must not replace a whole contract with a part of one.
            if not sources.unusable or sources.unusable.isdisjoint(self._kept()):
                self._newer = self._saved(service, sources)
                if self._started.is_set():
                    _log.warning("The WSDL %s has changed. Restart to use the new one.", shown(self.entry))
        except UsageError as error:
            _log.warning("The cached WSDL is used. %s", error)
        finally:
            self._compared.set()

    def _kept(self) -> dict[str, SourceFile]:
        return self._cache.documents() if self._cache else {}

    def _saved(self, service: Service, sources: Sources) -> Service:
        if self._cache:
            self._cache.save(service, sources)
        return service


def _read(entry: str, sources: Sources) -> Service:
    from bridge.backends.soap.wsdl.operations import (
        read_service,  # a warm start needs neither lxml nor the schema reader
    )

    return read_service(entry, sources)


def _differs(cached: CachedContract, sources: Sources, remote: bool) -> bool:
    """Whether a local, or a remote, document has changed. A host that does not answer has shown no change."""
    changed = False
    for location, digest in cached.digests.items():
        if is_remote(location) == remote:
            try:
                changed |= sources.read(location).digest != digest
            except Unreadable:
                if remote and digest:
                    return changed
                changed |= digest is not None
    return changed
