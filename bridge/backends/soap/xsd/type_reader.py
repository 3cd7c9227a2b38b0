"""Read XML schemas into the contract's types. What cannot be read becomes `Undefined`, and spoils nothing else."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.documents import Documents, Element, child, children, documentation, tag_of
from bridge.backends.soap.xsd.built_in import built_in_types
from bridge.backends.soap.xsd.declarations import Declaration, DeclarationIndex, Unresolved
from bridge.backends.soap.xsd.facets import explained_choices, restricted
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
_MOST_PARTICLES = 20_000
"""Groups that use each other twice double at every step."""
_FOREIGN = "urn:legacy-bridge:extra"
_ARRAY_TYPE = re.compile(r"([^\[]+)((?:\[[\d, ]*\])*)")


class TypeReader:
    def __init__(self, documents: Documents) -> None:
        self._index = DeclarationIndex(documents)
        self._built_in = built_in_types()
        self._types: dict[str, Type] = {}
        self._declarations: dict[str, Declaration] = {}
        self._waiting: deque[str] = deque()
        self._anonymous: dict[Element, str] = {}
        self._contents: dict[str, Content] = {}
        self._bases: dict[str, str] = {}
        self._open: set[Element] = set()
        self._particles = 0
        self._members: dict[Element, list[Declaration]] = {}
        for _, element in self._index.all("element"):
            for head in element.node.get("substitutionGroup", "").split():
                with suppress(Unresolved):
                    found = self._index.find("element", element.reference(head))
                    self._members.setdefault(found.node, []).append(element)

    def type_key(self, name: str) -> str:
        """The key of a named type. Raises `Unresolved`."""
        namespace, local = namespace_of(name), local_name(name)
        if namespace in ns.SCHEMAS:
            name = ns.qualified(ns.XS, local)
        if name in self._built_in:
            return name
        if not (found := self._index.exact("type", name)):
            if namespace in (*ns.ENCODINGS, ns.APACHE) or (namespace in ns.SCHEMAS and local == "anyType"):
                return UNTYPED
            try:
                found = self._index.find("type", name)
            except Unresolved:
                if (guess := self._misspelt_built_in(namespace, local)) is None:
                    raise
                return guess
        return self._schedule(found.global_name, found)

    def element(self, name: str) -> ContractField:
        """A global element. Raises `Unresolved`."""
        return self._global_element(self._index.find("element", name))

    def add(self, type_: Type) -> str:
        key = f"#{len(self._types) + len(self._declarations)}"
        self._types[key] = type_
        return key

    def get(self, key: str) -> Type:
        if key in self._built_in:
            return self._built_in[key]
        if key not in self._types:
            declaration = self._declarations[key]
            with self._inside(declaration):
                try:
                    self._types[key] = self._read(key, declaration)
                except Unresolved as error:
                    self._types[key] = Undefined(str(error))
        return self._types[key]

    def finish(self) -> tuple[dict[str, Type], dict[str, ContractField]]:
        """Every type by its key, and every global element by its name."""
        elements = {
            name: self._global_element(each) for name, each in self._index.all("element") if not _abstract(each)
        }
        for name, declaration in self._index.all("type"):
            if name not in self._built_in:
                self._schedule(name, declaration)
        while self._waiting:
            self.get(self._waiting.popleft())
        self._link_subtypes()
        return self._types | self._built_in, elements

    def _misspelt_built_in(self, namespace: str, local: str) -> str | None:
        """Hand-written contracts and PHP's generators say `string`, `xsd:datetime`, `xsd:struct`, `xsd:mixed`."""
        if namespace in ("", ns.WSDL, *ns.SCHEMAS):
            wanted = ns.qualified(ns.XS, local).lower()
            fallback = UNTYPED if namespace in ns.SCHEMAS or local == "anyType" else None
            return next((key for key in self._built_in if key.lower() == wanted), fallback)
        return None

    def _schedule(self, key: str, declaration: Declaration) -> str:
        if key not in self._declarations:
            self._declarations[key] = declaration
            self._waiting.append(key)
        return key

    @contextmanager
    def _inside(self, declaration: Declaration) -> Iterator[None]:
        if declaration.node in self._open or len(self._open) > 60:
            raise Unresolved(f"{declaration.node.get('name', 'a type')} is defined in terms of itself, or too deeply")
        self._open.add(declaration.node)
        try:
            yield
        finally:
            self._open.remove(declaration.node)

    def _link_subtypes(self) -> None:
        descendants: dict[str, list[str]] = {}
        for key in self._declarations:
            ancestor = key
            while not key.startswith("#") and (ancestor := self._bases.get(ancestor, "")):
                descendants.setdefault(ancestor, []).append(key)
        for key, below in descendants.items():
            if isinstance(record := self._types[key], RecordType):
                subtypes = tuple(each for each in below if isinstance(self._types[each], RecordType))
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

    def _defined(self, key: str) -> Type:
        if isinstance(type_ := self.get(key), Undefined):
            raise Unresolved(type_.reason)
        return type_

    def _read(self, key: str, declaration: Declaration) -> Type:
        is_simple = tag_of(declaration.node) == "simpleType"
        type_ = self._simple(declaration) if is_simple else self._complex(key, declaration)
        notes = documentation(declaration.node)
        if is_simple and (restriction := child(declaration.node, "restriction")) is not None:
            notes = f"{notes} {explained_choices(restriction)}".strip()
        name = type_.name if key.startswith("#") else key
        return replace(type_, name=name, documentation=notes or type_.documentation)

    def _simple(self, declaration: Declaration) -> Type:
        node = child(declaration.node, "restriction", "list", "union")
        if node is None:
            return self.get(_STRING)
        step = declaration.at(node)
        if tag_of(node) == "restriction":
            base = self._defined(self._type_of(step, "base", _STRING))
            return restricted(self.get(_STRING) if isinstance(base, Anything) else base, node)
        if tag_of(node) == "list":
            return ListOf(self._simple_key(self._type_of(step, "itemType", _STRING)), packed=True)
        members = [self.type_key(step.reference(name)) for name in node.get("memberTypes", "").split()]
        members += [self._inline(step.at(inline)) for inline in children(node, "simpleType")]
        return OneOf(tuple(map(self._simple_key, members)) or (_STRING,))

    def _simple_key(self, key: str) -> str:
        return key if scalars.is_simple(self._defined(key)) else _STRING

    def _complex(self, key: str, declaration: Declaration) -> Type:
        content, body = Content(), declaration
        wrapper = child(declaration.node, "complexContent", "simpleContent")
        if wrapper is not None and (step := child(wrapper, "extension", "restriction")) is not None:
            body = declaration.at(step)
            base_key = self.type_key(body.reference(step.get("base", "anyType")))
            base = self._defined(base_key)
            if isinstance(base, MapOf):
                return base
            if isinstance(base, ListOf) and not base.packed:
                return self._array(body, base)
            content = self._inherited(base_key, body)
            if base_key in self._contents:
                self._bases[key] = base_key
        elif any(_array_type(node) for node in children(declaration.node, "attribute")):
            return self._array(declaration, ListOf(UNTYPED))
        if not content.text and any(node is not None and _true(node, "mixed") for node in (declaration.node, wrapper)):
            content.text = ContractField(keys.VALUE, _STRING, place="text", min=0)
        self._particles = 0
        content.particles += [self._particle(body.at(node), content) for node in children(body.node, *_PARTICLES)]
        self._attributes(body, content)
        self._contents[key] = content
        return replace(record_of(content), abstract=_abstract(declaration))

    def _inherited(self, base_key: str, step: Declaration) -> Content:
        content = self._contents[base_key].copy() if base_key in self._contents else Content()
        if scalars.is_simple(self.get(base_key)):
            content.text = ContractField(keys.VALUE, base_key, place="text")
        if tag_of(step.node) == "restriction":
            content.particles, content.elements, content.wildcard = [], {}, None
            if content.text:
                inline = child(step.node, "simpleType")
                text = content.text.type if inline is None else self._inline(step.at(inline))
                content.text = replace(content.text, type=self.add(restricted(self._defined(text), step.node)))
        elif base_key == UNTYPED and child(step.node, *_PARTICLES) is None:
            content.text = ContractField(keys.VALUE, _STRING, place="text", min=0)
            content.particles, content.wildcard = [Slot(keys.ANY, 0, None)], Wildcard()
        return content

    def _array(self, body: Declaration, base: ListOf) -> Type:
        """A SOAP-encoded array names its items in `wsdl:arrayType`, or by the one element that it holds."""
        element = next(body.node.iter("{*}element"), None)
        held = None if element is None else self._element(body.at(element))
        array = replace(base, item=held.type, item_name=held.name) if held else base
        for node in children(body.node, "attribute"):
            if declared := _ARRAY_TYPE.match(_array_type(node)):
                item = self.type_key(body.at(node).reference(declared[1]))
                *inner, outer = [rank.count(",") + 1 for rank in re.findall(r"\[.*?\]", declared[2]) or [""]]
                for rank in inner:
                    item = self._array_key(item, rank)
                return replace(self._ranked(item, outer), item_name=array.item_name)
        return array

    def _array_key(self, item: str, rank: int) -> str:
        return self.add(self._ranked(item, rank))

    def _ranked(self, item: str, rank: int) -> ListOf:
        for _ in range(rank - 1):
            item = self.add(ListOf(item))
        return ListOf(item, rank=rank)

    def _particle(self, declaration: Declaration, content: Content) -> Slot | Group:
        self._particles += 1
        if self._particles > _MOST_PARTICLES:
            raise Unresolved(f"the groups of one type expand to more than {_MOST_PARTICLES:,} fields")
        node, kind = declaration.node, tag_of(declaration.node)
        least, most = _occurs(node)
        if kind == "any":
            content.wildcard = content.wildcard or _wildcard(declaration)
            return Slot(keys.ANY, least, most)
        if kind == "element":
            return self._element_particle(declaration, content)
        if kind == "group" and node.get("ref"):
            declaration = self._index.find("group", declaration.reference(node.get("ref", "")))
        with self._inside(declaration):
            items = [self._particle(declaration.at(each), content) for each in children(declaration.node, *_PARTICLES)]
        return Group("choice" if kind == "choice" else "sequence", tuple(items), least, most)

    def _element_particle(self, declaration: Declaration, content: Content) -> Slot | Group:
        least, most = _occurs(declaration.node)
        if reference := declaration.node.get("ref"):
            name = declaration.reference(reference)
            if namespace_of(name) in ns.SCHEMAS and local_name(name) == "schema":  # a .NET DataSet
                content.wildcard = content.wildcard or Wildcard()
                return Slot(keys.ANY, 0, most)
            with suppress(Unresolved):
                if len(members := self._substitutes(self._index.find("element", name))) > 1:
                    usable = [self._global_element(member) for member in members if not _abstract(member)]
                    return Group("choice", tuple(map(content.add, usable)), least, most)
        return content.add(replace(self._element(declaration), min=least, max=most))

    def _substitutes(self, head: Declaration) -> list[Declaration]:
        found = [head]
        for member in found:
            found += [each for each in self._members.get(member.node, ()) if each not in found]
        return found

    def _element(self, declaration: Declaration) -> ContractField:
        if not (reference := declaration.node.get("ref")):
            return self._field(declaration, _local_name(declaration, "elementFormDefault"), UNTYPED)
        name = declaration.reference(reference)
        try:
            element = self.element(name)
        except Unresolved as error:
            return ContractField(local_name(name), self.add(Undefined(str(error))), name)
        return replace(
            element,
            nillable=element.nillable or _true(declaration.node, "nillable"),
            documentation=documentation(declaration.node) or element.documentation,
        )

    def _global_element(self, declaration: Declaration) -> ContractField:
        inherited = UNTYPED
        if heads := declaration.node.get("substitutionGroup", "").split():
            with suppress(Unresolved), self._inside(declaration):
                inherited = self.element(declaration.reference(heads[0])).type
        return self._field(declaration, declaration.global_name, inherited)

    def _field(self, declaration: Declaration, name: str, default_type: str) -> ContractField:
        node = declaration.node
        return ContractField(
            local_name(name),
            self._type_of(declaration, "type", default_type),
            name,
            nillable=_true(node, "nillable"),
            default=node.get("default"),
            fixed=node.get("fixed"),
            documentation=documentation(node) if len(node) else "",
        )

    def _attributes(self, owner: Declaration, content: Content) -> None:
        for node in children(owner.node, "attribute", "attributeGroup", "anyAttribute"):
            self._particles += 1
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
            elif self._particles <= _MOST_PARTICLES:
                with self._inside(group := self._index.find("attributeGroup", name)):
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
            attribute = self._field(declaration, _local_name(declaration, "attributeFormDefault"), _STRING)
        return replace(
            attribute,
            type=_STRING if attribute.type == UNTYPED else attribute.type,
            place="attribute",
            min=int(node.get("use") == "required"),
            nillable=False,
            fixed=node.get("fixed", attribute.fixed),
        )


def _true(node: Element, attribute: str) -> bool:
    return node.get(attribute, "").strip() in ("true", "1")


def _abstract(declaration: Declaration) -> bool:
    return _true(declaration.node, "abstract")


def _local_name(declaration: Declaration, default_form: str) -> str:
    form = declaration.node.get("form") or declaration.schema.root.get(default_form)
    return declaration.global_name if form == "qualified" else declaration.node.get("name", "").strip()


def _occurs(node: Element) -> tuple[int, int | None]:
    low, high = (node.get(name, "1").strip() for name in ("minOccurs", "maxOccurs"))
    least, most = int(low) if low.isdecimal() else 1, int(high) if high.isdecimal() else None
    return (0, 0) if most == 0 else (least, most and max(least, most))


def _array_type(attribute: Element) -> str:
    names = ("arrayType", "itemType")
    return next((str(value) for name, value in attribute.items() if local_name(str(name)) in names), "").strip()


def _wildcard(declaration: Declaration) -> Wildcard:
    own, words = declaration.schema.namespace, declaration.node.get("namespace", "").split() or ["##any"]
    strict = declaration.node.get("processContents", "strict") == "strict"
    if "##any" in words:
        qualified = declaration.schema.root.get("elementFormDefault") == "qualified"
        return Wildcard(own if qualified else "", strict=strict)
    if "##other" in words:
        return Wildcard(_FOREIGN, never=("", own), strict=strict)
    only = tuple({"##targetNamespace": own, "##local": ""}.get(word, word) for word in words)
    return Wildcard(only[0], only, strict=strict)
