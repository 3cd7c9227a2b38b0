"""Every error code that a source file can give an agent, read from its syntax tree.

A code that is worked out in a way that cannot be followed is an error, so none is missed.
"""

import ast
import re

_PLACES = {"ToolError": 0, "FaultCode": 1}
"""Where each takes its code, unless as `error=`."""
_INITS = {"super().__init__": 0, "ToolError.__init__": 1}
_ANY_SIGN = re.compile("|".join([*_PLACES, r"""[."']error\b"""]))


class Unreadable(Exception):
    pass


def codes_in(source, filename="<source>"):
    if not _ANY_SIGN.search(source):  # to walk every file takes seconds
        return set()
    tree = ast.parse(source, filename)
    try:
        return {code for statement in tree.body for code in _codes(statement)}
    except Unreadable as error:
        [node] = error.args
        raise Unreadable(f"{filename}, line {node.lineno}: spell out the code in {ast.unparse(node)}") from None


def _codes(scope):
    for node in ast.walk(scope):
        for value in _given_as_code(node):
            yield from _values(value, scope)


def _given_as_code(node):
    match node:
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) if name in _PLACES:
            yield from _argument(node, _PLACES[name])
        case ast.ClassDef(bases=bases) if any(ast.unparse(base).endswith("ToolError") for base in bases):
            calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
            if not (made := [call for call in calls if ast.unparse(call.func) in _INITS]):
                raise Unreadable(node)
            for call in made:
                yield from _argument(call, _INITS[ast.unparse(call.func)])
        case ast.alias(name, asname) if name in _PLACES and asname:
            raise Unreadable(node)
        case ast.Assign():
            for target, value in _assignments(node):
                if isinstance(target, ast.Attribute) and target.attr == "error" and ast.unparse(target) != "self.error":
                    yield value
        case ast.Dict(keys, values):
            members = {key.value: each for key, each in zip(keys, values, strict=True) if isinstance(key, ast.Constant)}
            if "error" in members and "meaning" in members:
                yield members["error"]


def _argument(call, place):
    """Nothing for `**stored`, which brings back an error that was made elsewhere."""
    if len(call.args) > place:
        return [call.args[place]]
    if any(isinstance(each, ast.Starred) for each in call.args):
        raise Unreadable(call)
    return [keyword.value for keyword in call.keywords if keyword.arg == "error"]


def _assignments(node):
    for target in node.targets:
        if not isinstance(target, ast.Tuple):
            yield target, node.value
        elif isinstance(node.value, ast.Tuple):
            yield from zip(target.elts, node.value.elts, strict=True)
        else:
            yield from ((part, node) for part in target.elts)


def _values(node, scope):
    match node:
        case ast.Constant(str(code)):
            return {code}
        case ast.Attribute(attr="error"):  # that of another error or fault code, which is found where it is made
            return set()
        case ast.IfExp(body=first, orelse=second):
            choices = [first, second]
        case ast.Call(ast.Attribute(ast.Dict(values=values), "get"), [_, default]):
            choices = [*values, default]
        case ast.Name():
            choices = _assigned_to(node, scope)
        case _:
            raise Unreadable(node)
    return {code for choice in choices for code in _values(choice, scope)}


def _assigned_to(name, scope):
    nodes = list(ast.walk(scope))
    assignments = [pair for node in nodes if isinstance(node, ast.Assign) for pair in _assignments(node)]
    values = [value for target, value in assignments if ast.unparse(target) == name.id]
    bindings = [node.arg for node in nodes if isinstance(node, ast.arg)]
    bindings += [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    if not values or len(values) != bindings.count(name.id):
        raise Unreadable(name)
    return values
