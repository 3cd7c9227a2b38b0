"""Read XML schemas into the contract's types. A type that cannot be read becomes `Undefined`; the rest still load."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import Documents, Element, child, children, documentation, is_true, tag_of
from bridge.backends.soap.xsd.arrays import array_of, array_type, parse_array_type
from bridge.backends.soap.xsd.built_in import built_in_types
from bridge.backends.soap.xsd.declarations import Declaration, DeclarationIndex, Unresolved
from bridge.backends.soap.xsd.facets import explained_choices, restricted
from bridge.backends.soap.xsd.particles import name_by_form, occurs, wildcard_of
from bridge.backends.soap.xsd.records import Content, record_of
from bridge.contract import keys
from bridge.contract.keys import local_name, namespace_of
from bridge.contract.model import (
    UNTYPED,
    Anything,
    ContractField,
    Group,
    ListOf,
    MapOf,
    OneOf,
    RecordType,
    Slot,
    Type,
    Undefined,
    Wildcard,
)
from bridge.contract.values import scalars

_STRING = ns.qualified(ns.XS, "string")
_PARTICLES = ("element", "sequence", "choice", "all", "group", "any")
_MAX_PARTICLES = 20_000
"""For one type. A chain of groups that each use the next one twice grows exponentially."""


class TypeReader:
    """Reads types on demand. Each has a key: its qualified name, or `#` and a number if it is anonymous."""

    def __init__(self, documents: Documents) -> None:
        self._index = DeclarationIndex(documents)
        self._built_in = built_in_types()
        self._types: dict[str, Type] = {}
        self._declarations: dict[str, Declaration] = {}
        self._unread_keys: deque[str] = deque()
        self._anonymous: dict[Element, str] = {}
        self._contents: dict[str, Content] = {}
        self._bases: dict[str, str] = {}
        self._being_read: set[Element] = set()
        self._particle_count = 0
        self._substitutes_of: dict[Element, list[Declaration]] = {}
        for _, element in self._index.all("element"):
            for head in element.node.get("substitutionGroup", "").split():
                with suppress(Unresolved):
                    found = self._index.find("element", element.reference(head))
                    self._substitutes_of.setdefault(found.node, []).append(element)

    def type_key(self, name: str) -> str:
        """The key of a named type. Raises `Unresolved`."""
        namespace, local = namespace_of(name), local_name(name)
        if namespace in ns.SCHEMAS:
            name = ns.qualified(ns.XS, local)
        if name in self._built_in:
            return name
        is_open = namespace in (*ns.ENCODINGS, ns.APACHE) or (namespace in ns.SCHEMAS and local == "anyType")
        if is_open and not self._index.exact("type", name):
            return UNTYPED
        try:
            found = self._index.find("type", name)
        except Unresolved:
            guess = self._misspelt_built_in(namespace, local)
            if guess is None:
                raise
            return guess
        return self._schedule(found.global_name, found)

    def element(self, name: str) -> ContractField:
        """A global element. Raises `Unresolved`."""
        return self._global_element(self._index.find("element", name))

    def add(self, type_: Type) -> str:
        """Register an anonymous type, and return its key."""
        key = f"#{len(self._types) + len(self._declarations)}"
        self._types[key] = type_
        return key

    def get(self, key: str) -> Type:
        """The type with this key, which is read now if it has not been yet."""
        if key in self._built_in:
            return self._built_in[key]
        if key not in self._types:
            declaration = self._declarations[key]
            with self._reading(declaration):
                try:
                    self._types[key] = self._read(key, declaration)
                except Unresolved as error:
                    self._types[key] = Undefined(str(error))
        return self._types[key]

    def finish(self) -> tuple[dict[str, Type], dict[str, ContractField]]:
        """Every type by its key, and every global element by its name."""
        elements = {
            name: self._global_element(each)
            for name, each in self._index.all("element")
            if not is_true(each.node.get("abstract"))
        }
        for name, declaration in self._index.all("type"):
            if name not in self._built_in:
                self._schedule(name, declaration)
        while self._unread_keys:
            self.get(self._unread_keys.popleft())
        self._link_subtypes()
        return self._types | self._built_in, elements

    def _misspelt_built_in(self, namespace: str, local: str) -> str | None:
        """The built-in type meant by `string`, `xsd:datetime` or `xsd:struct`, as people and PHP write them."""
        if namespace in ("", ns.WSDL, *ns.SCHEMAS):
            wanted = ns.qualified(ns.XS, local).lower()
            fallback = UNTYPED if namespace in ns.SCHEMAS or local == "anyType" else None
            return next((key for key in self._built_in if key.lower() == wanted), fallback)
        return None

    def _schedule(self, key: str, declaration: Declaration) -> str:
        if key not in self._declarations:
            self._declarations[key] = declaration
            self._unread_keys.append(key)
        return key

    @contextmanager
    def _reading(self, declaration: Declaration) -> Iterator[None]:
        """Guard against circular and very deep definitions while `declaration` is being read."""
        if declaration.node in self._being_read or len(self._being_read) > 60:
            raise Unresolved(f"{declaration.node.get('name', 'a type')} is defined in terms of itself, or too deeply")
        self._being_read.add(declaration.node)
        try:
            yield
        finally:
            self._being_read.remove(declaration.node)

    def _link_subtypes(self) -> None:
        descendants: dict[str, list[str]] = {}
        for key in self._declarations:
            ancestor = None if key.startswith("#") else self._bases.get(key)
            while ancestor:
                descendants.setdefault(ancestor, []).append(key)
                ancestor = self._bases.get(ancestor)
        for key, derived in descendants.items():
            record = self._types[key]
            if isinstance(record, RecordType):
                subtypes = tuple(each for each in derived if isinstance(self._types[each], RecordType))
                self._types[key] = replace(record, subtypes=subtypes)

    def _type_of(self, declaration: Declaration, attribute: str, default: str) -> str:
        """The type that a declaration names in this attribute, or holds inline."""
        if reference := declaration.node.get(attribute):
            try:
                return self.type_key(declaration.reference(reference))
            except Unresolved as error:
                return self.add(Undefined(str(error)))
        inline = child(declaration.node, "complexType", "simpleType")
        return default if inline is None else self._inline(declaration.at(inline))

    def _inline(self, declaration: Declaration) -> str:
        if declaration.node not in self._anonymous:
            self._anonymous[declaration.node] = self._schedule(f"#a{len(self._anonymous)}", declaration)
        return self._anonymous[declaration.node]

    def _require_defined(self, key: str) -> Type:
        type_ = self.get(key)
        if isinstance(type_, Undefined):
            raise Unresolved(type_.reason)
        return type_

    def _read(self, key: str, declaration: Declaration) -> Type:
        is_simple = tag_of(declaration.node) == "simpleType"
        type_ = self._read_simple(declaration) if is_simple else self._read_complex(key, declaration)
        notes = documentation(declaration.node)
        restriction = child(declaration.node, "restriction")
        if is_simple and restriction is not None:
            notes = f"{notes} {explained_choices(restriction)}".strip()
        name = type_.name if key.startswith("#") else key
        return replace(type_, name=name, documentation=notes or type_.documentation)

    def _read_simple(self, declaration: Declaration) -> Type:
        node = child(declaration.node, "restriction", "list", "union")
        if node is None:
            return self.get(_STRING)
        derivation = declaration.at(node)
        if tag_of(node) == "restriction":
            base = self._require_defined(self._type_of(derivation, "base", _STRING))
            return restricted(self.get(_STRING) if isinstance(base, Anything) else base, node)
        if tag_of(node) == "list":
            return ListOf(self._simple_or_string(self._type_of(derivation, "itemType", _STRING)), packed=True)
        members = [self.type_key(derivation.reference(name)) for name in node.get("memberTypes", "").split()]
        members += [self._inline(derivation.at(inline)) for inline in children(node, "simpleType")]
        return OneOf(tuple(map(self._simple_or_string, members)) or (_STRING,))

    def _simple_or_string(self, key: str) -> str:
        return key if scalars.is_simple(self._require_defined(key)) else _STRING

    def _read_complex(self, key: str, declaration: Declaration) -> Type:
        content, body = Content(), declaration
        wrapper = child(declaration.node, "complexContent", "simpleContent")
        derivation = None if wrapper is None else child(wrapper, "extension", "restriction")
        if derivation is not None:
            body = declaration.at(derivation)
            base_key = self.type_key(body.reference(derivation.get("base", "anyType")))
            base = self._require_defined(base_key)
            if isinstance(base, MapOf):
                return base
            if isinstance(base, ListOf) and not base.packed:
                return self._read_array(body, base)
            content = self._inherited(base_key, body)
            if base_key in self._contents:
                self._bases[key] = base_key
        elif any(array_type(node) for node in children(declaration.node, "attribute")):
            return self._read_array(declaration, ListOf(UNTYPED))
        is_mixed = any(node is not None and is_true(node.get("mixed")) for node in (declaration.node, wrapper))
        if is_mixed and not content.text:
            content.text = ContractField(keys.VALUE, _STRING, place="text", min=0)
        self._particle_count = 0
        content.particles += [self._particle(body.at(node), content) for node in children(body.node, *_PARTICLES)]
        self._attributes(body, content)
        self._contents[key] = content
        return replace(record_of(content), abstract=is_true(declaration.node.get("abstract")))

    def _inherited(self, base_key: str, derivation: Declaration) -> Content:
        """The content that an extension or restriction takes over from its base type."""
        content = self._contents[base_key].copy() if base_key in self._contents else Content()
        if scalars.is_simple(self.get(base_key)):
            content.text = ContractField(keys.VALUE, base_key, place="text")
        if tag_of(derivation.node) == "restriction":
            content.particles, content.elements, content.wildcard = [], {}, None
            if content.text:
                inline = child(derivation.node, "simpleType")
                text = content.text.type if inline is None else self._inline(derivation.at(inline))
                narrowed = restricted(self._require_defined(text), derivation.node)
                content.text = replace(content.text, type=self.add(narrowed))
        elif base_key == UNTYPED and child(derivation.node, *_PARTICLES) is None:
            content.text = ContractField(keys.VALUE, _STRING, place="text", min=0)
            content.particles, content.wildcard = [Slot(keys.ANY, 0, None)], Wildcard()
        return content

    def _read_array(self, body: Declaration, base: ListOf) -> Type:
        """Read a SOAP-encoded array, whose item type is in `wsdl:arrayType` or is that of its one element."""
        element = next(body.node.iter("{*}element"), None)
        item_element = None if element is None else self._element(body.at(element))
        array = replace(base, item=item_element.type, item_name=item_element.name) if item_element else base
        for node in children(body.node, "attribute"):
            if declared := parse_array_type(array_type(node)):
                name, ranks = declared
                item = self.type_key(body.at(node).reference(name))
                return replace(array_of(item, ranks, self.add), item_name=array.item_name)
        return array

    def _particle(self, declaration: Declaration, content: Content) -> Slot | Group:
        self._particle_count += 1
        if self._particle_count > _MAX_PARTICLES:
            raise Unresolved(f"the groups of one type expand to more than {_MAX_PARTICLES:,} fields")
        node, kind = declaration.node, tag_of(declaration.node)
        min_occurs, max_occurs = occurs(node)
        if kind == "any":
            content.wildcard = content.wildcard or wildcard_of(declaration)
            return Slot(keys.ANY, min_occurs, max_occurs)
        if kind == "element":
            return self._element_particle(declaration, content)
        if kind == "group" and node.get("ref"):
            declaration = self._index.find("group", declaration.reference(node.get("ref", "")))
        with self._reading(declaration):
            items = [self._particle(declaration.at(each), content) for each in children(declaration.node, *_PARTICLES)]
        return Group("choice" if kind == "choice" else "sequence", tuple(items), min_occurs, max_occurs)

    def _element_particle(self, declaration: Declaration, content: Content) -> Slot | Group:
        min_occurs, max_occurs = occurs(declaration.node)
        if reference := declaration.node.get("ref"):
            name = declaration.reference(reference)
            if namespace_of(name) in ns.SCHEMAS and local_name(name) == "schema":  # a .NET DataSet
                content.wildcard = content.wildcard or Wildcard()
                return Slot(keys.ANY, 0, max_occurs)
            with suppress(Unresolved):
                members = self._substitutes(self._index.find("element", name))
                if len(members) > 1:
                    usable = [
                        self._global_element(member) for member in members if not is_true(member.node.get("abstract"))
                    ]
                    return Group("choice", tuple(map(content.add, usable)), min_occurs, max_occurs)
        return content.add(replace(self._element(declaration), min=min_occurs, max=max_occurs))

    def _substitutes(self, head: Declaration) -> list[Declaration]:
        """The head of a substitution group, and every element that may stand in for it."""
        found = [head]
        for member in found:
            found += [each for each in self._substitutes_of.get(member.node, ()) if each not in found]
        return found

    def _element(self, declaration: Declaration) -> ContractField:
        reference = declaration.node.get("ref")
        if not reference:
            return self._field(declaration, name_by_form(declaration, "elementFormDefault"), UNTYPED)
        name = declaration.reference(reference)
        try:
            element = self.element(name)
        except Unresolved as error:
            return ContractField(local_name(name), self.add(Undefined(str(error))), name)
        return replace(
            element,
            nillable=element.nillable or is_true(declaration.node.get("nillable")),
            documentation=documentation(declaration.node) or element.documentation,
        )

    def _global_element(self, declaration: Declaration) -> ContractField:
        inherited = UNTYPED
        if heads := declaration.node.get("substitutionGroup", "").split():
            with suppress(Unresolved), self._reading(declaration):
                inherited = self.element(declaration.reference(heads[0])).type
        return self._field(declaration, declaration.global_name, inherited)

    def _field(self, declaration: Declaration, name: str, default_type: str) -> ContractField:
        node = declaration.node
        return ContractField(
            local_name(name),
            self._type_of(declaration, "type", default_type),
            name,
            nillable=is_true(node.get("nillable")),
            default=node.get("default"),
            fixed=node.get("fixed"),
            documentation=documentation(node) if len(node) else "",
        )

    def _attributes(self, owner: Declaration, content: Content) -> None:
        for node in children(owner.node, "attribute", "attributeGroup", "anyAttribute"):
            self._particle_count += 1
            declaration = owner.at(node)
            name = declaration.reference(node.get("ref", ""))
            if namespace_of(name) in ns.ENCODINGS and node.get("ref"):
                continue
            if tag_of(node) == "anyAttribute":
                content.open_attributes = True
            elif tag_of(node) == "attribute":
                attribute = self._attribute(declaration)
                content.attributes[attribute.name] = attribute
                if node.get("use") == "prohibited":
                    del content.attributes[attribute.name]
            elif self._particle_count <= _MAX_PARTICLES:
                group = self._index.find("attributeGroup", name)
                with self._reading(group):
                    self._attributes(group, content)

    def _attribute(self, declaration: Declaration) -> ContractField:
        node = declaration.node
        if reference := node.get("ref"):
            name = declaration.reference(reference)
            try:
                target = self._index.find("attribute", name)
                attribute = self._field(target, target.global_name, _STRING)
            except Unresolved:
                attribute = ContractField(local_name(name), _STRING, name)
        else:
            attribute = self._field(declaration, name_by_form(declaration, "attributeFormDefault"), _STRING)
        return replace(
            attribute,
            type=_STRING if attribute.type == UNTYPED else attribute.type,
            place="attribute",
            min=int(node.get("use") == "required"),
            nillable=False,
            fixed=node.get("fixed", attribute.fixed),
        )
