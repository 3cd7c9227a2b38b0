"""Keep a WSDL's documents and model on disk, so that the bridge starts fast, and starts while the backend is down.

A file is one line with its format and checksum, then JSON. One that does not fit is ignored and written again.
"""

import base64
import hashlib
import json
import logging
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic_core import from_json

from bridge.backends.soap.service import Binding, Body, HttpsPort, Policy, Scope, Service
from bridge.backends.soap.wsdl.sources import Digests, SourceFile, Sources, is_remote, shown
from bridge.contract import serialization
from bridge.contract.model import ContractField
from bridge.errors import Json
from bridge.store.atomic_file import write_atomically

_FORMAT = 1
_log = logging.getLogger(__name__)


class ContractCache:
    def __init__(self, folder: Path, entries: Sequence[str], overlay: str, ports: Collection[str]) -> None:
        """`entries` are the locations of the WSDLs, `overlay` is empty if there is none, and `ports` are the chosen."""
        self._keys = {each: shown(each) for each in (*entries, overlay) if each} | {entries[0]: ""}
        """What the user's own locations are cached under: a URL may hold a password."""
        self._locations = {key: location for location, key in self._keys.items()}
        self._model = folder / f"{_file_stem(json.dumps([entries, overlay, sorted(ports)]))}.model"
        self._documents = folder / f"{_file_stem(entries[0])}.documents"  # new settings find the same copies

    def model(self) -> tuple[Service, Digests] | None:
        data = _read(self._model)
        if data is None or data["reader"] != _reader_version():
            return None
        service = Service(
            serialization.load(data["contract"]),
            serialization.LazyTable[Binding](data["bindings"], (Binding, Body, ContractField)),
            data["ports"],
            data["zeep_wsdl"],
            tuple(Policy(tuple(names), tuple(map(tuple, demands))) for names, demands in data["policies"]),
            tuple(HttpsPort(name, address, tuple(names)) for name, address, names in data["https_ports"]),
            tuple(data["local_addresses"]),
            tuple(
                Scope(zeep_wsdl, types, serialization.LazyTable[ContractField](elements, (ContractField,)))
                for zeep_wsdl, types, elements in data["scopes"]
            ),
        )
        return service, {self._locations.get(key, key): digest for key, digest in data["digests"].items()}

    def documents(self) -> dict[str, SourceFile]:
        """The remote documents as they were last read."""
        return {
            self._locations.get(key, key): SourceFile(base64.b64decode(data), base, content_type)
            for key, (data, base, content_type) in (_read(self._documents) or {}).items()
        }

    def save(self, service: Service, sources: Sources) -> None:
        model = {
            "reader": _reader_version(),
            "digests": {self._keys.get(where, where): digest for where, digest in sources.digests().items()},
            "contract": serialization.dump(service.contract),
            "bindings": serialization.dump_table(service.bindings),
            "ports": dict(service.ports),
            "zeep_wsdl": service.zeep_wsdl,
            "policies": [(policy.operations, policy.alternatives) for policy in service.policies],
            "https_ports": [(port.name, port.address, port.operations) for port in service.https_ports],
            "local_addresses": service.local_addresses,
            "scopes": [
                (each.zeep_wsdl, each.types, serialization.dump_table(each.elements)) for each in service.scopes
            ],
        }
        documents = {
            self._keys.get(where, where): (base64.b64encode(source.data).decode(), source.base, source.content_type)
            for where, source in (sources.found | sources.zips).items()
            if is_remote(where) and where not in sources.unusable
        }
        try:
            if documents:
                _write(self._documents, documents)
            _write(self._model, model)
        except OSError as error:
            _log.warning("The WSDL could not be cached, so each start will read it again: %s", error)


def _file_stem(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _reader_version() -> int:
    """Changes with the code that builds the model, so that an upgrade never serves an older reading."""
    bridge = Path(__file__).parents[3]
    files = sorted([*bridge.glob("contract/**/*.py"), *bridge.glob("backends/soap/**/*.py")])
    return zlib.crc32(b"".join(path.read_bytes() for path in files))


def _header_line(payload: bytes) -> bytes:
    return b"legacy-bridge cache %d %08x" % (_FORMAT, zlib.crc32(payload))


def _read(path: Path) -> Json:
    try:
        header, _, payload = path.read_bytes().partition(b"\n")
        return from_json(payload, cache_strings=False) if header == _header_line(payload) else None
    except (OSError, ValueError):  # the parser is twice as quick as `json`, but refuses a path that is not UTF-8
        return None


def _write(path: Path, data: Json) -> None:
    payload = json.dumps(data, separators=(",", ":")).encode()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, _header_line(payload) + b"\n" + payload, private=True)
