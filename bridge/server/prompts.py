"""A toolset's prompts: texts that a person picks in the client, to start a job."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass

from bridge.contract.values.coercion import require_valid_json
from bridge.errors import UsageError
from bridge.server.tools.signature import Signature
from bridge.server.tools.tool import description_of
from bridge.toolset.declaration import PromptFunction, Toolset, declared_prompts


@dataclass(frozen=True, slots=True)
class PromptArgument:
    name: str
    description: str | None
    required: bool


class Prompt:
    def __init__(self, function: PromptFunction) -> None:
        """Raises `UsageError` for a signature that clients cannot take."""
        self.name = function.__name__
        self.description = description_of(function)
        self._function = function
        try:
            self._signature = Signature(function, skip=0)
        except (TypeError, NameError) as error:
            raise UsageError(f"the prompt {self.name} cannot be offered: {error}") from error

    @property
    def arguments(self) -> list[PromptArgument]:
        """MCP gives them no schema, so the description names any choices."""
        schema, arguments = self._signature.schema, []
        for name, part in schema["properties"].items():
            notes = [part.get("description"), f"One of {', '.join(part['enum'])}." if "enum" in part else None]
            arguments.append(
                PromptArgument(name, " ".join(filter(None, notes)) or None, name in schema.get("required", ()))
            )
        return arguments

    async def text(self, arguments: Mapping[str, str]) -> str:
        """Raises `InvalidArguments`, or whatever the function does."""
        given = {name: value for name, value in arguments.items() if value}  # clients send a field left blank as ""
        require_valid_json(given)
        text = self._function(**self._signature.check(given))
        if inspect.isawaitable(text):
            text = await text
        if not isinstance(text, str):
            raise TypeError(f"the prompt {self.name} must return a text, and returned a {type(text).__name__}")
        return text


def prompts_of(toolset: Toolset) -> list[Prompt]:
    return [Prompt(function) for function in declared_prompts(toolset).values()]
