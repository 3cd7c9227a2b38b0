"""What tells one fault from another."""

import re
from collections.abc import Collection, Iterator

from bridge.json_values import leaves
from bridge.workbench.recording.call import RecordedFault

_TEXT_READ = 300
_GENERIC = ("", "client", "server", "sender", "receiver")
_CODE = r"[A-Z]{1,8}[-_]?[0-9]{2,}[A-Z]?|[A-Z]+(?:_[A-Z0-9]+)+"
_CANDIDATE = re.compile(rf"\b(?:{_CODE}|[0-9]{{2,6}})\b")
_BEFORE_A_CODE = re.compile(r"(?i)(?:^\W*|\b(?:error|err|code|rc|fault|status|sqlcode|reason)\W{0,4}|[(\[^|#])$")


def fault_code(fault: RecordedFault, arguments: Collection[object] = ()) -> str:
    """Its own code, or else one in its text or its detail, or else its text with `*` for what varies.

    A code of its own that is only a word, such as `AppError`, gives way to a better one.
    """
    quoted = {str(each) for each in arguments}
    has_own_code = fault.code.lower() not in _GENERIC
    if has_own_code and re.search(r"[0-9_]", fault.code):
        return fault.code
    found = (code for code in (*_in_text(fault.text[:_TEXT_READ]), *_in_detail(fault)) if code not in quoted)
    return next(found, fault.code if has_own_code else text_pattern(fault, arguments))


def text_pattern(fault: RecordedFault, arguments: Collection[object] = ()) -> str:
    """The fault's text as `[faults]` and probes match it, with `*` for the arguments that it quotes and for numbers."""
    text = " ".join(fault.text[:_TEXT_READ].split())
    for argument in sorted(map(str, arguments), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(argument)}(?!\w)", "*", text)
    return re.sub(r"[0-9]+", "*", text).strip("* :'\".") or fault.code or "fault"


def _in_text(text: str) -> Iterator[str]:
    """A bare number counts only where a code would stand: it may as well be an amount."""
    for found in _CANDIDATE.finditer(text):
        if not found[0].isdigit() or _BEFORE_A_CODE.search(text[: found.start()]):
            yield found[0]


def _in_detail(fault: RecordedFault) -> Iterator[str]:
    values = [(path, str(value).strip()) for path, value in leaves(fault.detail)]
    yield from (
        value for path, value in values if re.search(r"code$", path, re.IGNORECASE) and re.fullmatch(r"\S{1,40}", value)
    )
    yield from (value for _, value in values if re.fullmatch(rf"{_CODE}|[0-9]{{2,5}}", value))
