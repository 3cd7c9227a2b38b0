"""Save the exchanges that pass through the relay, and say what became of each."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bridge.backends.soap.mock.published_wsdl import ServiceFiles
from bridge.errors import UsageError
from bridge.settings import Settings
from bridge.workbench.recording.decoder import ExchangeDecoder
from bridge.workbench.recording.file import RecordingWriter
from bridge.workbench.recording.known_secrets import known_secrets
from bridge.workbench.recording.masking import CallMasker
from bridge.workbench.recording.traffic import RawExchange, Skipped, Tally


class Recorder:
    """Thread-safe. Once it exists it raises nothing, since a failure to record must not harm the client's call."""

    def __init__(
        self, out: Path, files: ServiceFiles, settings: Settings, tally: Tally, log: Callable[[str], None]
    ) -> None:
        """`log` is given a line for each exchange, without any of its values. Raises `UsageError`."""
        self._tally = tally
        self._decoder = ExchangeDecoder(files.parts, settings.limits)
        self._writer = RecordingWriter(out, CallMasker(known_secrets(settings, files.service.contract)))
        self._log = log
        self._lock = threading.Lock()

    def save(self, exchange: RawExchange, part: int) -> None:
        try:
            call, secrets = self._decoder.decode(exchange, part)
            with self._lock:
                self._writer.append(call, secrets)
                self._tally.count(call)
        except (Skipped, UsageError) as error:
            self.skip(str(error))
        except Exception as error:  # a bug, whose text may quote a secret
            self.skip(f"it could not be decoded or saved ({type(error).__name__})")
        else:
            self._say(f"{exchange.status} {call.operation}{' (a fault)' if call.fault else ''}")

    def skip(self, reason: str) -> None:
        with self._lock:
            self._tally.skip(reason, f"call {self._tally.saved + self._tally.skipped.total() + 1:,}")
        self._say(f"Not saved: {reason}.")

    def close(self) -> None:
        with self._lock:
            self._writer.close()

    def _say(self, line: str) -> None:
        with suppress(OSError):  # the terminal or pipe has gone
            self._log(line)
