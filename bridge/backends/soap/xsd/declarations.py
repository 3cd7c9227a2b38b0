"""Find the global declarations of a set of schemas by name, as leniently as real contracts need."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import (
    Documents,
    Element,
    XsdSchema,
    children,
    resolve,
    standard_schema,
    tag_of,
)
from bridge.backends.soap.xsd import built_in
from bridge.contract.keys import local_name, namespace_of

_KINDS = {
    "complexType": "type", "simpleType": "type", "element": "element", "attribute": "attribute",
    "group": "group", "attributeGroup": "attributeGroup",
}  # fmt: skip
_REPLACED = "-original"


class Declaration(NamedTuple):
    node: Element
    schema: XsdSchema

    def at(self, node: Element) -> "Declaration":
        return Declaration(node, self.schema)

    @property
    def global_name(self) -> str:
        return ns.qualified(self.schema.namespace, self.node.get("name", "").strip())

    def reference(self, text: str) -> str:
        name = resolve(self.node, text)
        included = not self.schema.root.get("targetNamespace")
        return ns.qualified(self.schema.namespace, name) if included and not namespace_of(name) else name


class Unresolved(Exception):
    """A name that no schema defines. The message is a clause that says so."""


class DeclarationIndex:
    def __init__(self, documents: Documents) -> None:
        self._unread = documents.unread
        self._declared: dict[str, dict[str, Declaration]] = {kind: {} for kind in _KINDS.values()}
        self._by_local_name: dict[tuple[str, str], list[str]] = {}
        self._namespaces = {schema.namespace for schema in documents.schemas}
        for schema in documents.schemas:
            self._add(schema)
        for schema in documents.schemas:
            for redefinition in children(schema.root, "redefine"):
                for node in children(redefinition, *_KINDS):
                    self._redefine(Declaration(node, schema))

    def all(self, kind: str) -> Iterator[tuple[str, Declaration]]:
        yield from list(self._declared[kind].items())

    def exact(self, kind: str, name: str) -> Declaration | None:
        namespace = namespace_of(name)
        if namespace in built_in.DECLARED and namespace not in self._namespaces:
            self._namespaces.add(namespace)
            self._add(standard_schema(namespace))
        return self._declared[kind].get(name)

    def find(self, kind: str, name: str) -> Declaration:
        """A wrong or missing prefix is forgiven where only one declaration has that local name."""
        if found := self.exact(kind, name):
            return found
        for namespace, failure in self._unread:
            if namespace == namespace_of(name):
                raise Unresolved(f"the {kind} {local_name(name)} is not defined: {failure}")
        namesakes = self._by_local_name.get((kind, local_name(name)), [])
        if len(namesakes) == 1:
            return self._declared[kind][namesakes[0]]
        cause = f": {self._unread[0][1]}" if self._unread else " in any schema of the WSDL"
        raise Unresolved(f"the {kind} {name} is not defined{cause}")

    def _add(self, schema: XsdSchema) -> None:
        for node in children(schema.root, *_KINDS):
            declaration, kind = Declaration(node, schema), _KINDS[tag_of(node)]
            if node.get("name") and (name := declaration.global_name) not in self._declared[kind]:
                self._declared[kind][name] = declaration
                self._by_local_name.setdefault((kind, local_name(name)), []).append(name)

    def _redefine(self, declaration: Declaration) -> None:
        """Inside a redefinition, its own name means the original."""
        declared, name = self._declared[_KINDS[tag_of(declaration.node)]], declaration.global_name
        if original := declared.get(name):
            original.node.set("name", local_name(name) + _REPLACED)
            declared[name + _REPLACED] = original
        declared[name] = declaration
        for node in declaration.node.iterdescendants("{*}extension", "{*}restriction", "{*}group", "{*}attributeGroup"):
            for attribute in ("base", "ref"):
                if (text := node.get(attribute)) and declaration.at(node).reference(text) == name:
                    node.set(attribute, text + _REPLACED)
