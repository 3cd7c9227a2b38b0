"""Read what a WSDL's WS-Policy demands of a caller: a kind of login, TLS, signatures, MTOM and WS-Addressing."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TypeAlias

from bridge.backends.soap import namespaces as ns
from bridge.backends.soap.service import Demand
from bridge.backends.soap.wsdl.documents import Documents, Element, children, is_true, tag_of
from bridge.contract.keys import local_name

_Alternatives: TypeAlias = list[frozenset[Demand]]

_NOTHING: _Alternatives = [frozenset()]
_MAX_ALTERNATIVES = 32
_DEMANDS: dict[str, Demand] = {
    "OptimizedMimeSerialization": "mtom", "MTOM": "mtom",
    "TransportBinding": "https", "HttpsToken": "https", "RequireClientCertificate": "client_certificate",
    "BasicAuthentication": "basic", "HttpBasicAuthentication": "basic",
    "DigestAuthentication": "digest", "HttpDigestAuthentication": "digest",
    "NtlmAuthentication": "ntlm", "NegotiateAuthentication": "ntlm",
    "UsernameToken": "username_token", "HashPassword": "password_digest", "IncludeTimestamp": "timestamp",
    "AsymmetricBinding": "signature", "X509Token": "signature",
    "SymmetricBinding": "encryption", "EncryptedParts": "encryption", "EncryptedElements": "encryption",
    "SecureConversationToken": "secure_conversation", "SecurityContextToken": "secure_conversation",
    "SpnegoContextToken": "secure_conversation", "SslContextToken": "secure_conversation",
    "IssuedToken": "saml", "SamlToken": "saml", "KerberosToken": "kerberos",
    "RMAssertion": "reliable_messaging", "BinaryEncoding": "binary_encoding",
}  # fmt: skip
_ABOUT_THE_SERVER = ("RecipientToken", "RecipientSignatureToken", "RecipientEncryptionToken", "ProtectionToken")


class PolicyReader:
    def __init__(self, documents: Documents) -> None:
        self._named: dict[str, Element] = {}
        self._read: dict[Element, _Alternatives] = {}
        for root, _ in documents.definitions:
            for policy in children(root, "Policy"):
                self._named |= {str(value): policy for value in policy.values()}  # its Id or Name, in any namespace

    def demands(self, subjects: Iterable[Element]) -> tuple[tuple[Demand, ...], ...]:
        """The sets of demands of which a caller must meet one, smallest first, given the policies of these elements."""
        alternatives = _all_of(self._alternatives(policy) for each in subjects for policy in self._attached(each))
        # Where TLS protects the message, it also stands for the encryption of its parts.
        relaxed = [each - {"encryption"} if "https" in each else each for each in alternatives]
        return tuple(tuple(sorted(each)) for each in _smallest(relaxed))

    def addressing(self, binding: Element) -> str:
        """The namespace of the WS-Addressing version that the binding's policy asks for, if any."""
        references = [each.get("URI", "") for each in binding.iter("{*}PolicyReference")]
        for holder in (binding, *self._referred_to(references)):
            for assertion in holder.iter("{*}UsingAddressing", "{*}Addressing"):
                return ns.ADDRESSING_2004 if "/2004/08/" in str(assertion.tag) else ns.ADDRESSING
        return ""

    def _attached(self, subject: Element) -> list[Element]:
        return [
            *children(subject, "Policy", "PolicyReference"),
            *self._referred_to(_get(subject, "PolicyURIs").split()),
        ]

    def _referred_to(self, references: Iterable[str]) -> Iterator[Element]:
        for reference in references:
            policy = self._named.get(reference, self._named.get(reference.rpartition("#")[2]))
            if policy is not None:
                yield policy

    def _alternatives(self, node: Element) -> _Alternatives:
        if node not in self._read:
            self._read[node] = _NOTHING  # ends a cycle of references
            self._read[node] = self._normalize(node)
        return self._read[node]

    def _normalize(self, node: Element) -> _Alternatives:
        name = tag_of(node)
        if is_true(_get(node, "Optional")) or is_true(_get(node, "Ignorable")) or name in _ABOUT_THE_SERVER:
            return _NOTHING
        if name == "PolicyReference":
            return _all_of(map(self._alternatives, self._referred_to([node.get("URI", "")])))
        if name == "ExactlyOne":
            return _smallest([each for inner in children(node, "*") for each in self._alternatives(inner)]) or _NOTHING
        if name in ("Policy", "All"):
            return _all_of(map(self._alternatives, children(node, "*")))
        own = {_DEMANDS[name]} if name in _DEMANDS else set()
        if is_true(node.get("RequireClientCertificate")):  # as the 2005 draft writes it
            own.add("client_certificate")
        return _all_of([[frozenset(own)], *map(self._alternatives, children(node, "Policy"))])


def _all_of(parts: Iterable[_Alternatives]) -> _Alternatives:
    combined = _NOTHING
    for alternatives in parts:
        combined = _smallest([first | second for first, second in product(combined, alternatives)])
    return combined


def _smallest(alternatives: _Alternatives) -> _Alternatives:
    """Without those that only add demands to another. Their number is capped, since each choice can double it."""
    kept: _Alternatives = []
    for each in sorted(dict.fromkeys(alternatives), key=len):
        if len(kept) < _MAX_ALTERNATIVES and not any(other <= each for other in kept):
            kept.append(each)
    return kept


def _get(element: Element, attribute: str) -> str:
    """The attribute with this local name, in whichever version of its namespace."""
    return next((value for name, value in element.items() if local_name(name) == attribute), "")
