"""Open any file that holds recorded calls: a recording, a HAR file or a SoapUI project, told apart by content."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from bridge.backends.soap.mock.published_wsdl import ServiceFiles
from bridge.errors import Json, UsageError
from bridge.settings import Settings
from bridge.workbench.recording.file import (
    FORMAT,
    CallTooLarge,
    RecordedCall,
    RecordingWriter,
    open_text,
    read_recording,
)
from bridge.workbench.recording.imports.bulk_decoding import decode_all
from bridge.workbench.recording.imports.har import NOT_A_SOURCE, read_har
from bridge.workbench.recording.imports.soapui import read_soapui
from bridge.workbench.recording.known_secrets import has_hidden_fields, known_secrets
from bridge.workbench.recording.masking import CallMasker, KeyPath, KnownSecrets
from bridge.workbench.recording.traffic import Skipped, Tally

_OPENING = 64 * 1024

_log = logging.getLogger(__name__)


def open_recording(path: Path, settings: Settings, *, unanswered: bool = False) -> Iterator[RecordedCall]:
    """The calls in the file, masked and in their order, without the hidden fields, which no tool takes.

    With `unanswered`, requests that have no reply come too. What was skipped is logged at the end. Raises `UsageError`.
    """
    sources = Sources(settings)
    hidden = sources.known.hidden if has_hidden_fields(settings) else {}
    for call in sources.calls(path, unanswered=unanswered):
        for place in hidden.get(call.operation, ()):
            call = replace(call, arguments=_without(call.arguments, place))
        yield call


class Sources:
    """Reads files for one service. Its WSDL is read only if a file needs it. Each method raises `UsageError`."""

    def __init__(self, settings: Settings, files: ServiceFiles | None = None) -> None:
        self._settings = settings
        self._given_files = files

    @cached_property
    def known(self) -> KnownSecrets:
        return known_secrets(self._settings, self._files.service.contract)

    def calls(self, path: Path, *, unanswered: bool = False) -> Iterator[RecordedCall]:
        """Masked. What had to be skipped is logged at the end."""
        if _kind_of(path) == "recording":
            yield from read_recording(path, unanswered=unanswered)
            return
        tally, masker = Tally(), CallMasker(self.known)
        for _, call, secrets in self._decoded(path, tally):
            tally.count(call)
            masked = masker.mask(call, secrets)
            if call.is_answered or unanswered:
                yield masked
        for reason in tally.reasons():
            _log.warning("%s: %s", path, reason)
        if not tally.saved:
            raise UsageError(f"{path} holds no call of this service")

    def convert(self, paths: Sequence[Path], out: Path) -> list[Tally]:
        """Add the calls of each file to the recording `out`. If a file is broken, none of them are added."""
        for path in paths:
            _kind_of(path)
            if out.exists() and path.samefile(out):
                raise UsageError(f"{path} cannot be imported into itself: give --out another file")
        tallies = [Tally() for _ in paths]
        with closing(RecordingWriter(out, CallMasker(self.known))) as writer, writer.all_or_nothing():
            for path, tally in zip(paths, tallies, strict=True):
                for where, call, secrets in self._decoded(path, tally):
                    try:
                        writer.append(call, secrets)
                        tally.count(call)
                    except CallTooLarge as error:
                        tally.skip(str(error), where)
        return tallies

    def _decoded(self, path: Path, tally: Tally) -> Iterator[tuple[str, RecordedCall, list[str]]]:
        """Where each call is, the call before masking, and the secrets that travelled beside it."""
        kind = _kind_of(path)
        if kind == "recording":
            calls = read_recording(path, unanswered=True)
            yield from ((f"call {number:,}", call, []) for number, call in enumerate(calls, 1))
            return
        entries = read_har(path) if kind == "har" else read_soapui(path)
        for where, decoded in decode_all(entries, self._files.parts, self._settings.limits):
            if isinstance(decoded, Skipped):
                tally.skip(str(decoded), where)
            else:
                yield where, *decoded

    @cached_property
    def _files(self) -> ServiceFiles:
        return self._given_files or ServiceFiles.named_in(self._settings)


def _kind_of(path: Path) -> Literal["recording", "har", "soapui"]:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a file: name a recording, a HAR file, or a SoapUI project that is one file")
    with open_text(path) as file:
        opening = file.read(_OPENING)
    text = opening.lstrip("\ufeff \t\n")
    if text.startswith("<"):
        return "soapui"
    if not text or f'"{FORMAT}"' in text[:200]:
        return "recording"
    if text.startswith("{"):
        return "har"
    line = opening.count("\n", 0, len(opening) - len(text)) + 1
    advice = "; unpack it first" if text.startswith(("PK\x03", "\x1f\udc8b")) else ""
    raise UsageError(f"{path}, line {line}: {NOT_A_SOURCE}{advice}")


def _without(value: Json, path: KeyPath) -> Json:
    """A copy without the field at `path`, and without any record that this leaves empty."""
    if not isinstance(value, dict) or path[0] not in value:
        return value
    rest = _without(value[path[0]], path[1:]) if path[1:] else {}
    return {key: rest if key == path[0] else item for key, item in value.items() if key != path[0] or rest != {}}
