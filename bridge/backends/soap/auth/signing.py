"""X.509 signatures on the Body and Timestamp of each request."""

from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from zeep.wsse import BinarySignature

from bridge.backends.soap.wire.tls import read_pem
from bridge.backends.soap.wsdl.documents import Element
from bridge.errors import UsageError
from bridge.settings.auth import SigningSettings


class Signer:
    def __init__(self, settings: SigningSettings, password: str | None) -> None:
        """Raises `UsageError`."""
        try:
            import xmlsec
        except ImportError:
            raise UsageError(
                "[auth.signing] needs the package xmlsec: install legacy-bridge with its extra `signing`"
            ) from None
        key_file, digest = settings.key or settings.certificate, settings.hash.title()
        algorithm = _key_algorithm(settings.certificate, key_file, password)
        methods = [getattr(xmlsec.constants, f"Transform{name}") for name in (algorithm + digest, digest)]
        self._signature: Any = BinarySignature(key_file, settings.certificate, password, *methods)  # type: ignore[no-untyped-call]

    def sign(self, envelope: Element) -> None:
        self._signature.apply(envelope, {})
        # zeep puts the signature first, and strict servers want it after all that it refers to.
        for security in envelope[0].iterchildren("{*}Security"):
            security.extend(list(security.iterchildren("{*}Signature")))


def _key_algorithm(certificate_file: str, key_file: str, password: str | None) -> str:
    """`Rsa` or `Ecdsa`. Checks the files first: xmlsec gives no reasons, and would prompt for a missing password."""
    try:
        certificate = x509.load_pem_x509_certificate(read_pem(certificate_file, "the signing certificate"))
    except ValueError:
        raise UsageError(f"{certificate_file} holds no certificate: check certificate under [auth.signing]") from None
    try:
        key = serialization.load_pem_private_key(read_pem(key_file, "the key"), password.encode() if password else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise UsageError(
            f"cannot read a private key from {key_file}: check key and key_password under [auth.signing]"
        ) from None
    if key.public_key() != certificate.public_key():
        raise UsageError(f"the key in {key_file} belongs to another certificate: check key under [auth.signing]")
    if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise UsageError(f"the key in {key_file} is neither RSA nor EC, and only those can sign: use another")
    return "Rsa" if isinstance(key, rsa.RSAPrivateKey) else "Ecdsa"
