"""The WSDLs and their imports as the mock or the relay serves them, with every link and address pointing to it."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace

from lxml import etree

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.corrections import corrected
from bridge.backends.soap.wire.transport import HttpClient
from bridge.backends.soap.wsdl.bindings import Definitions, SoapBinding
from bridge.backends.soap.wsdl.documents import Element, link_target, parse_contract
from bridge.backends.soap.wsdl.joint import join
from bridge.backends.soap.wsdl.operations import read_each
from bridge.backends.soap.wsdl.sources import Sources, Unreadable, is_remote, linked_location
from bridge.errors import UsageError
from bridge.settings import LimitSettings, Settings

_FETCH_SECONDS = 20.0


class ServiceFiles:
    """A service, with the documents that it was read from."""

    def __init__(self, wsdl: str | Sequence[str], settings: Settings, http: HttpClient, limits: LimitSettings) -> None:
        """`http` fetches the WSDLs, and is then closed. Raises `UsageError`."""
        with closing(http):
            self.sources = Sources(http, limits, _FETCH_SECONDS)
            pairs = read_each(wsdl, self.sources, settings)
        self.wsdls = [documents for documents, _ in pairs]
        self.service = joint = corrected(join([service for _, service in pairs]), settings)
        self.parts = [
            replace(part, bindings={name: each for name, each in joint.bindings.items() if each.part == number})
            for number, part in enumerate(joint.parts())
        ]
        """The service as each WSDL sees it, with only that WSDL's operations."""

    @classmethod
    def named_in(cls, settings: Settings) -> "ServiceFiles":
        """Raises `UsageError`."""
        if not settings.backend.wsdls:
            raise UsageError("no contract is named: give --wsdl, or --config with a wsdl under [backend]")
        is_fetched = any(map(is_remote, [*settings.backend.wsdls, settings.backend.overlay or ""]))
        http = HttpCredentials(settings).client() if is_fetched else None  # a file needs no secrets
        return cls(settings.backend.wsdls, settings, http or HttpClient(settings.limits), settings.limits)


def publish(
    files: ServiceFiles, endpoints: Sequence[str], address_of: Callable[[str, str], str | None] = lambda *_: None
) -> dict[str, bytes]:
    """Each of the vendor's documents by its URL. `endpoints` has the address of each WSDL.

    `address_of` is given the name and address of each port, and may give it another than that of its WSDL.
    """
    wsdls, sources = files.wsdls, files.sources
    owners: dict[str, int] = {}
    for part, documents in enumerate(wsdls):
        owners |= {location: part for location in documents.digests if location not in owners}
    links = {location: f"{endpoints[0]}?import={number}" for number, location in enumerate(owners)}
    entries = {documents.entry: part for part, documents in enumerate(wsdls)}
    links |= {entry: f"{endpoints[part]}?wsdl" for entry, part in entries.items()}
    pages = {}
    for location, part in (owners | entries).items():
        source = sources.found[location]
        root = parse_contract(source.data, source.content_type)
        _rewrite_links(root, source.base, sources, links)
        _rewrite_addresses(root, endpoints[part], address_of)
        if location in entries:
            _add_ports(root, _without_ports(Definitions(wsdls[part]).soap_bindings()), endpoints[part])
        pages[links[location]] = etree.tostring(root, xml_declaration=True, encoding="utf-8")
    return pages


def _rewrite_links(root: Element, base: str, sources: Sources, links: dict[str, str]) -> None:
    """A link for which several files stand in becomes one link for each."""
    for link in list(root.iter("{*}import", "{*}include", "{*}redefine")):
        target = link_target(link)
        locations = sources.substitutes.get((base, target or link.get("namespace", "").strip()), [])
        with suppress(Unreadable):
            locations = locations or ([linked_location(target, base)] if target else [])
        is_wsdl_import = link.getparent() is root and not str(root.tag).endswith("schema")
        attribute = "location" if link.get("location") or (is_wsdl_import and not target) else "schemaLocation"
        for number, url in enumerate(links[each] for each in locations if each in links):
            each = deepcopy(link) if number else link
            each.set(attribute, url)
            if number:
                link.addnext(each)


def _rewrite_addresses(root: Element, endpoint: str, address_of: Callable[[str, str], str | None]) -> None:
    for port in root.iterfind("{*}service/{*}port"):
        new = endpoint
        for address in port.iterfind("{*}address"):
            new = address_of(port.get("name", ""), address.get("location", "").strip()) or endpoint
            address.set("location", new)
        for address in port.iterfind("{*}EndpointReference/{*}Address"):
            address.text = new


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
