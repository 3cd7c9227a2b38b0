"""Ask a language model at an OpenAI-compatible endpoint. Whatever it answers is untrusted text."""

import json
import re
from contextlib import closing, suppress

from bridge.backends.interface import CallError, Deadline
from bridge.backends.soap.secrets.masking import Masker
from bridge.backends.soap.wire.transport import HttpClient
from bridge.errors import Json, UsageError
from bridge.settings import MIB, LimitSettings
from bridge.settings.language_model import ModelSettings

MAX_ANSWER_BYTES = 2 * MIB

_PATH = "/chat/completions"
_OBJECT_START = re.compile(r'\{\s*"')
_MAX_STARTS = 20


class ModelUnavailable(Exception):
    """The endpoint gave no answer, and asking again at once would not help. The message is a sentence."""


def ask(model: ModelSettings, instructions: str, question: str) -> str:
    """The model's answer. It blocks, sends once and follows no redirect. Raises `ModelUnavailable`.

    Only the model and the messages are sent, since each other parameter is one that some endpoint refuses.
    """
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    body, headers = json.dumps({"model": model.name, "messages": messages}), {"Content-Type": "application/json"}
    base, mark, query = model.url.partition("?")
    url = base.rstrip("/").removesuffix(_PATH) + _PATH + mark + query
    try:
        key = model.api_key.reveal().strip().removeprefix("Bearer ") if model.api_key else ""
        if key:
            headers["Authorization"] = f"Bearer {key}"
        with closing(HttpClient(LimitSettings(reply_bytes=MAX_ANSWER_BYTES))) as http:
            response = http.post(url, body.encode(), headers, Deadline(model.timeout))
    except (CallError, UsageError) as error:
        raise ModelUnavailable(f"{str(error).rstrip('.')}.") from None
    reply, masker = None, Masker([key])
    with suppress(ValueError, RecursionError):
        reply = json.loads(response.body)
    match reply:
        case {"choices": [{"message": {"content": str() | None as answer}}, *_]} if response.status == 200:
            return masker.mask_text(answer or "")
        case {"error": {"message": str(reason)} | str(reason)}:
            problem = f"said: {one_line(masker.mask_text(reason), 200)}"
        case _:
            problem = "sent no chat completion; check url under [model]"
    raise ModelUnavailable(f"{host_of(model)} answered HTTP {response.status}, and {problem.rstrip('.')}.")


def host_of(model: ModelSettings) -> str:
    """The start of the URL. The rest is never shown, since it may hold a key."""
    scheme, _, rest = model.url.partition("://")
    return f"{scheme.lower()}://{re.split('[/?#]', rest)[0]}"


def json_object_in(answer: str, key: str) -> Json:
    """The value of `key` in the JSON object of an answer, which models wrap in prose, fences and thoughts. Or None."""
    answer = answer.rpartition("</think>")[2]
    for _, start in zip(range(_MAX_STARTS), _OBJECT_START.finditer(answer), strict=False):
        with suppress(ValueError, RecursionError, KeyError):
            return json.JSONDecoder(strict=False).raw_decode(answer, start.start())[0][key]
    return None


def one_line(text: str, length: int) -> str:
    """Printable, with single spaces, and cut to at most `length` characters."""
    words = " ".join("".join(each if each.isprintable() else " " for each in text[: 4 * length]).split())
    return words if len(words) <= length else f"{words[: length - 3]}..."
