"""The settings of one section, from its model and the docstring under each field."""

import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from bridge.settings import MIB, Settings
from bridge.settings.field_types import Secret, Section
from docs.generators.markdown import code_list, table

_TYPE_NAMES = {
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "str": "text",
    "list": "list",
    "dict": "table",
    "Count": "integer",
    "GlossarySettings": "table",
    "Location": "path",
    "_Locations": "path or URL",
    "NamedValues": "table",
    "Seconds": "seconds",
    "Secret": "secret",
    "Text": "text",
    "TextOrSecret": "text or secret",
    "Texts": "list",
    "Url": "URL",
}


def settings(section: str) -> str:
    model = _model_in(Settings.model_fields[section].annotation)
    assert model, f"{section} is not a section"
    return table(["Key", "Type", "Default", "Meaning"], _rows(model, "", {}))


def _rows(model: type[Section], prefix: str, listed: dict[type[Section], str]) -> Iterator[list[str]]:
    """A row for each key, nested ones included. `listed` has the key under which each model was first shown."""
    sources = _field_sources(model)
    for name, field in model.model_fields.items():
        annotation, meaning = sources[name]
        inner = _model_in(field.annotation)
        key = prefix + name
        if not inner:
            yield [f"`{key}`", _choices(field) or _type_name(annotation), _default(field), meaning]
        elif inner in listed:
            yield [f"`{key}`", "table", "", f"{meaning} It has the keys of `{listed[inner]}`."]
        else:
            if get_origin(field.annotation) is dict:
                key += ".NAME"
            listed[inner] = key
            yield [f"`{key}`", "table", "", meaning]
            yield from _rows(inner, f"{key}.", listed)


def _field_sources(model: type[Section]) -> dict[str, tuple[ast.expr, str]]:
    """Each documented field's annotation and docstring. Neither an alias's name nor a docstring exists at run time."""
    sources = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(Section)]):
        [definition] = ast.parse(inspect.getsource(owner)).body
        for statements in itertools.pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(ast.Name(name), annotation), ast.Expr(ast.Constant(str(docstring))):
                    sources[name] = (annotation, docstring)
    missing = model.model_fields.keys() - sources.keys()
    assert not missing, f"put a docstring under these fields of {model.__name__}: {sorted(missing)}"
    return sources


def _model_in(annotation: Any) -> type[Section] | None:
    candidates = (each for each in (annotation, *get_args(annotation)) if isinstance(each, type))
    return next((each for each in candidates if issubclass(each, Section) and each is not Secret), None)


def _choices(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return code_list(get_args(field.annotation))
    if get_origin(field.annotation) is dict and get_origin(get_args(field.annotation)[1]) is Literal:
        return "table of " + code_list(get_args(get_args(field.annotation)[1]))
    return ""


def _type_name(annotation: ast.expr) -> str:
    match annotation:
        case ast.BinOp(left, _, ast.Constant(None)):
            return _type_name(left)
        case ast.BinOp(left, _, right):
            return f"{_type_name(left)} or {_type_name(right)}"
        case ast.Subscript(ast.Name("Annotated"), ast.Tuple([inner, *_])) | ast.Subscript(inner):
            return _type_name(inner)
    return _TYPE_NAMES[ast.unparse(annotation)]


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if value in (None, "", [], {}):
        return ""
    if isinstance(value, int) and value >= MIB and value % MIB == 0:
        return f"{value // MIB} MiB"
    return f"`{value:g}`" if isinstance(value, float) else f"`{json.dumps(value)}`"
