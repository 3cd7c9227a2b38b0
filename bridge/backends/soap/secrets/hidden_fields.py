"""The fields that the bridge fills in: kept from callers, and added below the journal."""

import enum
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from bridge.backends.interface import LoginRefused
from bridge.backends.soap.secrets.undeclared_headers import element_names, is_undeclared
from bridge.backends.soap.secrets.vault import Vault
from bridge.backends.soap.secrets.visible_contract import Keys, NoSuchField, find_field, without
from bridge.contract import keys
from bridge.contract.model import Contract, ContractField, Message, RecordType
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments, Json, UsageError
from bridge.settings import Settings
from bridge.settings.auth import LoginSettings
from bridge.settings.field_types import Secret


class _Later(enum.Enum):
    TOKEN = enum.auto()


_Filler: TypeAlias = str | Secret | _Later


class HiddenFields:
    def __init__(self, contract: Contract, settings: Settings, vault: Vault) -> None:
        """Raises `UsageError`."""
        self._whole = Checker(contract, settings.limits.nesting)
        self._vault = vault
        self._declared: dict[str, dict[Keys, _Filler]] = {}
        self._undeclared: dict[str, dict[str, _Filler]] = {}
        self._members: dict[tuple[str, Keys], ContractField] = {}
        auth, login = settings.auth, settings.auth.login
        for path, value in auth.hidden.items():
            self._place(contract.operations, path, value, "hidden under [auth]")
        for name in settings.operations.keys() & contract.operations.keys():
            for path, secret in settings.operations[name].hidden.items():
                self._place([name], path, secret, f"hidden under [operations.{name}]")
        if login:
            self._place_login(login)
        self.contract = without(contract, self._declared) if self._declared else contract
        if login:
            self.contract = _withholding(self.contract, login.operation)
        self._visible = Checker(self.contract, settings.limits.nesting)

    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        hidden = self._declared.get(operation, {})
        _refuse_any(hidden, arguments)
        checked: dict[str, Json] = self._visible.check(self.contract.operations[operation].input, arguments)
        if hidden:
            _refuse_any(hidden, checked)  # it may have come as a string of JSON, and been let through by a wildcard
            if problems := self._lacks(operation, checked):
                raise InvalidArguments(problems)
        return checked

    def filled(self, operation: str, arguments: Mapping[str, Json], token: str) -> Mapping[str, Json]:
        if operation not in self._declared:
            return arguments
        try:
            return self._with(operation, arguments, lambda filler: self._value(filler, token))
        except InvalidArguments as error:  # its text quotes the values
            paths = ", ".join(problem.partition(": ")[0] for problem in error.problems)
            raise LoginRefused(f"What the bridge fills in does not fit {paths} of {operation}. Check [auth].") from None

    def sketched(self, operation: str, arguments: Mapping[str, Json], mask: str) -> Mapping[str, Json]:
        """For showing a request: `mask` stands in for each secret, whatever its type."""
        for path, filler in self._declared.get(operation, {}).items():
            member = self._members[operation, path]
            text = filler if isinstance(filler, str) else mask
            record = self._whole.contract.types[member.type]
            value = {record.text.key: text} if isinstance(record, RecordType) and record.text else text
            arguments = _setting(arguments, path, [value] if member.repeats else value)
        return arguments

    def soap_headers(self, operation: str, token: str) -> dict[str, str]:
        return {path: self._value(filler, token) for path, filler in self._undeclared.get(operation, {}).items()}

    def _value(self, filler: _Filler, token: str) -> str:
        return token if filler is _Later.TOKEN else self._vault.reveal(filler)

    def _with(self, operation: str, arguments: Mapping[str, Json], value: Callable[[_Filler], Json]) -> dict[str, Json]:
        for path, filler in self._declared.get(operation, {}).items():
            arguments = _setting(arguments, path, value(filler))
        whole: dict[str, Json] = self._whole.check(self._whole.contract.operations[operation].input, arguments)
        return whole

    def _lacks(self, operation: str, arguments: Mapping[str, Json]) -> list[str]:
        """What is wrong once the hidden fields are there, such as a missing sibling of one."""
        ours = tuple(".".join(path) + mark for path in self._declared.get(operation, ()) for mark in ":[")
        try:
            self._with(operation, arguments, lambda _: None)
        except InvalidArguments as error:
            return [problem for problem in error.problems if not problem.startswith(ours)]
        return []

    def _place_login(self, login: LoginSettings) -> None:
        others = [name for name in self._whole.contract.operations if name != login.operation]
        for path in login.into_field:
            self._place(others, path, _Later.TOKEN, "into_field under [auth.login]")
        for path, value in login.arguments.items():
            self._place([login.operation], path, value, "arguments under [auth.login]")
        if problems := self._lacks(login.operation, {}):
            raise UsageError(f"{login.operation} needs more in arguments under [auth.login]: {'; '.join(problems)}")

    def _place(self, operations: Iterable[str], path: str, filler: _Filler, setting: str) -> None:
        if is_undeclared(path):
            element_names(path)
            for name in operations:
                self._undeclared.setdefault(name, {})[path] = filler
            return
        contract, found, misses = self._whole.contract, list[ContractField](), list[str]()
        for name in operations:
            try:
                where, member = find_field(contract, contract.operations[name], path)
            except NoSuchField as miss:
                misses.append(f"in {name}, {miss}")
            else:
                self._declared.setdefault(name, {})[where] = filler
                self._members[name, where] = member
                found.append(member)
        if not found:
            hint = min(misses, key=lambda miss: "did you mean" not in miss, default="there is no other operation")
            raise UsageError(f"{setting} names {path}, which the WSDL does not have: {hint}")
        if filler is not _Later.TOKEN and not all(self._fits(key, filler) for key in {each.type for each in found}):
            raise UsageError(f"the value for {path} does not fit its type in the WSDL: check {setting}")

    def _fits(self, key: str, value: str | Secret) -> bool:
        with suppress(InvalidArguments):
            self._whole.check(Message(key), self._vault.reveal(value))
            return True
        return False


def _withholding(contract: Contract, login: str) -> Contract:
    """Its reply is a credential, so no glob may open it."""
    operations = {name: operation for name, operation in contract.operations.items() if name != login}
    return replace(contract, operations=operations)


def _refuse_any(hidden: Iterable[Keys], arguments: Json) -> None:
    if given := [".".join(path) for path in hidden if _holds(arguments, path)]:
        raise InvalidArguments([f"{path}: is filled in by the bridge; leave it out" for path in given])


def _holds(value: Json, path: Keys) -> bool:
    if not path:
        return True
    spellings = {path[0], keys.published(path[:1])[path[0]]}
    return isinstance(value, Mapping) and any(_holds(value[key], path[1:]) for key in spellings if key in value)


def _setting(record: Json, path: Keys, value: Json) -> Json:
    if not path:
        return value
    record = record if isinstance(record, Mapping) else {}
    return {**record, path[0]: _setting(record.get(path[0]), path[1:], value)}
