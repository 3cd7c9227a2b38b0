"""The WSDL and its imports as the mock serves them, with every link and address pointing to the mock."""

from contextlib import suppress

from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.wsdl.bindings import SoapBinding
from bridge.backends.soap.wsdl.documents import Element, parse_document
from bridge.backends.soap.wsdl.sources import SourceFile, Sources, Unreadable, linked_location


def publish(entry: str, sources: Sources, bindings: list[SoapBinding], endpoint: str) -> dict[str, bytes]:
    """Each document that `sources` has read, by the query string that fetches it."""
    queries = {location: f"import={number}" for number, location in enumerate(sources.found)} | {entry: "wsdl"}
    links = {location: f"{endpoint}?{query}" for location, query in queries.items()}
    pages = {}
    for location, source in sources.found.items():
        with suppress(Unreadable):
            root = parse_document(source.data, source.content_type)
            _rewrite_links(root, source, links)
            _rewrite_addresses(root, endpoint)
            if location == entry:
                _add_ports(root, _without_ports(bindings), endpoint)
            pages[queries[location]] = etree.tostring(root, xml_declaration=True, encoding="utf-8")
    return pages


def _rewrite_links(root: Element, source: SourceFile, links: dict[str, str]) -> None:
    for link in root.iter("{*}import", "{*}include", "{*}redefine"):
        for attribute in ("schemaLocation", "location"):
            if target := link.get(attribute, "").strip():
                with suppress(Unreadable):
                    link.set(attribute, links.get(linked_location(target, source.base), target))


def _rewrite_addresses(root: Element, endpoint: str) -> None:
    for address in root.iterfind("{*}service/{*}port/{*}address"):
        address.set("location", endpoint)
    for address in root.iterfind("{*}service/{*}port/{*}EndpointReference/{*}Address"):
        address.text = endpoint


def _without_ports(bindings: list[SoapBinding]) -> list[SoapBinding]:
    """The HTTP bindings whose port type has no port at all, as in contracts from standards bodies."""
    reachable = {each.node.get("type") for each in bindings if each.ports}
    return [each for each in bindings if each.over_http and each.node.get("type") not in reachable]


def _add_ports(root: Element, bindings: list[SoapBinding], endpoint: str) -> None:
    if not bindings:
        return
    service = root.find("{*}service")
    if service is None:
        service = etree.SubElement(root, ns.qualified(ns.WSDL, "service"), name=root.get("name", "Mock"))
    for binding in bindings:
        name, namespace = binding.node.get("name", ""), next(binding.node.iterancestors()).get("targetNamespace")
        names = {"name": f"{name}Mock", "binding": f"bound:{name}" if namespace else name}
        port = etree.SubElement(
            service, ns.qualified(ns.WSDL, "port"), names, {"bound": namespace} if namespace else None
        )
        soap = ns.WSDL_SOAP_11 if binding.envelope == ns.ENVELOPE_11 else ns.WSDL_SOAP_12
        etree.SubElement(port, ns.qualified(soap, "address"), location=endpoint)
