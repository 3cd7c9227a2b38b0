"""The recording file: a header line, then one call and its answer on each line, as JSON."""

import io
import json
import logging
import math
import mmap
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from bridge.errors import Json, UsageError
from bridge.json_values import SURROGATE, escape_surrogates, exact_number, find_invalid_json
from bridge.workbench.recording.call import RecordedCall, RecordedFault
from bridge.workbench.recording.masking import CallMasker

__all__ = ["CallTooLarge", "RecordedCall", "RecordedFault", "RecordingWriter", "open_text", "read_recording"]

FORMAT = "legacy-bridge recording"
FORMAT_VERSION = 1
MAX_LINE = 64 * 1024 * 1024
"""The most characters of one call."""
MAX_DEPTH = 200
"""The most lists and objects that may be nested in one call."""

_TOO_LONG = f"a call has at most {MAX_LINE:,} characters"
_TOO_DEEP = f"a call is nested at most {MAX_DEPTH} deep"
_NOT_FINITE = {"NaN": "NaN", "Infinity": "INF", "-Infinity": "-INF"}
"""JSON has no such numbers, so they are text, spelt as in XML."""
_DECODER = json.JSONDecoder(parse_float=exact_number, parse_constant=_NOT_FINITE.__getitem__)
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BLANK = " \t\r\n\ufeff"

_log = logging.getLogger(__name__)


class CallTooLarge(UsageError):
    """One call is past a limit of the format. The recording is sound, and takes further calls."""

    def __init__(self, operation: str, limit: str) -> None:
        super().__init__(f"a call of {operation} cannot be saved, because {limit}")


def read_recording(path: Path, *, unanswered: bool = False) -> Iterator[RecordedCall]:
    """The calls in their order, one at a time; with `unanswered`, those without a reply too. Raises `UsageError`."""
    has_header = False
    with open_text(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
            if not line.strip(_BLANK):
                continue
            try:
                if not has_header:
                    has_header = _is_header(line)
                    if not has_header:
                        raise ValueError("this is not a recording; `legacy-bridge record` makes one")
                elif _is_cut_off(line):
                    _log.warning("%s, line %d: the last call was cut off, and is left out.", path, number)
                elif not _is_header(line):  # recordings may be joined end to end
                    call = RecordedCall.from_json(_parse(line))
                    if call.is_answered or unanswered:
                        yield call
            except ValueError as error:
                raise UsageError(f"{path}, line {number}: {error}") from None
    if not has_header:
        raise UsageError(f"{path} is empty: `legacy-bridge record` makes a recording")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A file in UTF-8, UTF-16 or UTF-32. What is not valid there is read as lone surrogates. Raises `UsageError`."""
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
            with io.TextIOWrapper(file, encoding, errors) as text:
                yield text
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{path} is not text, or is cut off within a character: save it again as UTF-8") from None


class RecordingWriter:
    """Adds calls to a recording that only its owner can read. Raises `UsageError`. For one thread at a time."""

    def __init__(self, path: Path, masker: CallMasker | None = None) -> None:
        self._path = path
        self._masker = masker or CallMasker()
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = io.FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600))
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def append(self, call: RecordedCall, secrets: Iterable[str] = ()) -> RecordedCall:
        """Save the call at once, with its secrets masked. Returns it as it was saved.

        `secrets` travelled with it outside its fields, as a cookie does.
        """
        try:
            masked = self._masker.mask(call, secrets)
            try:
                line = _to_line(masked.to_json())
            except ValueError:  # a number that is not finite, or a lone surrogate
                masked = RecordedCall.from_json(_storable(masked.to_json()))
                line = _to_line(masked.to_json())
        except RecursionError:
            raise CallTooLarge(call.operation, _TOO_DEEP) from None
        if line.count(b"{") + line.count(b"[") > MAX_DEPTH and _is_too_deep(masked.to_json()):
            raise CallTooLarge(call.operation, _TOO_DEEP)
        if len(line) > MAX_LINE:
            raise CallTooLarge(call.operation, _TOO_LONG)
        with self._writing():
            self._write(line)
        return masked

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block raises, take back the calls that it appended, so that running it again repeats none."""
        end = self._file.seek(0, os.SEEK_END)
        try:
            yield
        except BaseException:
            self._file.truncate(end)
            raise

    def close(self) -> None:
        self._file.close()

    def _prepare(self) -> None:
        """Start a new file, or check an old one and make it end with a whole line."""
        status = os.fstat(self._file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{self._path} is not a regular file: name one for the recording")
        if status.st_size:
            self._require_recording()
            self._mend_last_line()
        else:
            self._write(_to_line({"format": FORMAT, "version": FORMAT_VERSION}))
        with suppress(PermissionError):  # some file systems have no modes
            self._path.chmod(0o600)

    def _require_recording(self) -> None:
        with open_text(self._path) as file:
            lines = iter(partial(file.readline, MAX_LINE), "")
            first, encoding = next((line for line in lines if line.strip(_BLANK)), ""), file.encoding
        try:
            if not _is_header(first):
                raise ValueError("it is not a recording; name a new file")
            if not encoding.startswith("utf-8"):
                raise ValueError("it is not in UTF-8; save it as that, or name a new file")
        except ValueError as error:
            raise UsageError(f"nothing was added to {self._path}: {error}") from None

    def _mend_last_line(self) -> None:
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = data.rfind(b"\n") + 1
            start = max(start, data.rfind(b"\r", start) + 1)
            last = data[start : start + MAX_LINE].decode(errors="surrogateescape")
        if _is_cut_off(last):
            _log.warning("%s: the last call was cut off, and is removed.", self._path)
            self._file.truncate(start)
        elif last:
            self._write(b"\n")

    def _write(self, line: bytes) -> None:
        """Write all of it or, as on a full disk, none: half a line would spoil the next one."""
        end, rest = self._file.seek(0, os.SEEK_END), memoryview(line)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._file.truncate(end)
            raise

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"cannot write the recording {self._path}: {error.strerror}") from None


def _is_header(line: str) -> bool:
    """Raises `ValueError` for the header of a version that cannot be read."""
    if FORMAT not in line[:200]:
        return False
    try:
        entry = _parse(line)
    except ValueError:
        return False
    if not isinstance(entry, dict) or entry.get("format") != FORMAT:
        return False
    version = entry.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("the recording's version is not a whole number from 1")
    if version > FORMAT_VERSION:
        raise ValueError(f"this recording is from a newer legacy-bridge, and this one reads version {FORMAT_VERSION}")
    return True


def _is_cut_off(line: str) -> bool:
    """Whether it is what a kill leaves of the last line."""
    if line.endswith("\n") or len(line) > MAX_LINE or not line.startswith("{"):
        return False
    try:
        _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        return isinstance(error, json.JSONDecodeError)
    return False


def _parse(line: str) -> Json:
    """Raises `ValueError`, with a clause that quotes nothing of the line."""
    if len(line) > MAX_LINE:
        raise ValueError(_TOO_LONG)
    if not line.isascii() and SURROGATE.search(line):
        raise ValueError("this is not UTF-8 text; save the file as UTF-8")
    try:
        entry = _DECODER.decode(line.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not JSON, from character {error.pos + 1}; mend or remove the line") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except ValueError:
        raise ValueError("a number has too many digits; put it in quotes") from None
    if line.count("{") + line.count("[") > MAX_DEPTH and _is_too_deep(entry):
        raise ValueError(_TOO_DEEP)
    if _ESCAPED_SURROGATE.search(line) and find_invalid_json(entry):
        raise ValueError("a text holds a lone surrogate, which is half of a character")
    return entry


def _is_too_deep(entry: Json) -> bool:
    level = [entry] if isinstance(entry, dict | list) else []
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in members for item in items if isinstance(item, (dict, list))]
        if not level:
            return False
    return True


def _to_line(entry: Json) -> bytes:
    return _ENCODER.encode(entry).encode() + b"\n"


def _storable(value: Json) -> Json:
    """A copy with text in place of what JSON in UTF-8 cannot hold."""
    if isinstance(value, dict):
        return {escape_surrogates(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return _NOT_FINITE[json.dumps(value)]
    return escape_surrogates(value) if isinstance(value, str) else value
