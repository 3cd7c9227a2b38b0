"""The commands and their flags, from click."""

import inspect
import re
from collections.abc import Iterator

import click

from bridge.cli import main
from bridge.settings.file import FLAGS
from docs.generators.markdown import table
from legacy_spyne_service.cli import main as stand_in

_SHARED = {"config", "demo", *FLAGS}


def shared_flags() -> str:
    """The flags that name a backend, and the commands that take them all."""
    commands = dict(_commands(main))
    names = ", ".join(f"`{name}`" for name in dict.fromkeys(_with_shared_flags(commands)))
    options = [option for option in _options(commands["serve"]) if option.name in _SHARED]
    return f"These are taken by {names}.\n\n{_flag_table(commands['serve'], options)}"


def commands() -> str:
    return "\n\n".join(_section(name, command) for name, command in _commands(main))


def stand_in_flags() -> str:
    return _flag_table(stand_in, _options(stand_in))


def _commands(group: click.Group, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from _commands(command, f"{prefix}{name} ")
        elif command:
            yield prefix + name, command


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def _takes_shared_flags(command: click.Command) -> bool:
    return {option.name for option in _options(command)} >= _SHARED


def _with_shared_flags(commands: dict[str, click.Command]) -> Iterator[str]:
    return (name.split()[0] for name, command in commands.items() if _takes_shared_flags(command))


def _section(name: str, command: click.Command) -> str:
    context = click.Context(command)
    usage = [name, *(each.make_metavar(context) for each in command.params if isinstance(each, click.Argument))]
    left_out = {"as_json", *_SHARED} if _takes_shared_flags(command) else {"as_json"}
    options = [option for option in _options(command) if option.name not in left_out]
    parts = [f"### `{' '.join(usage)}`", inspect.cleandoc(command.help or "")]
    if options:
        parts.append(_flag_table(command, options))
    return "\n\n".join(parts)


def _flag_table(command: click.Command, options: list[click.Option]) -> str:
    records = filter(None, (option.get_help_record(click.Context(command)) for option in options))
    return table(["Flag", "Meaning"], ((f"`{flag}`", _as_markdown(meaning)) for flag, meaning in records))


def _as_markdown(meaning: str) -> str:
    """Put ranges and references in code spans, where `<` and `$` mean nothing to Markdown."""
    return re.sub(r"\d+<=x<=\d+|x>=\d+|\$\{.*?\}", r"`\g<0>`", meaning)
