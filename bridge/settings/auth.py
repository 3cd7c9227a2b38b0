"""The `[auth]` section: how the bridge logs in to the backend."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, PlainValidator, ValidationInfo, model_validator

from bridge.settings.field_types import Location, Seconds, Secret, Section, Text, Texts, Url

_CREDENTIAL_NAME = re.compile(r"authorization$|cookie$|key$|token$|secret|passw|passphrase|pwd", re.IGNORECASE)
_USER_NAME = re.compile(r"user[_-]?(?:name|id)?$", re.IGNORECASE)
_RESERVED_HEADERS = ("content-length", "transfer-encoding", "content-type", "soapaction", "proxy-authorization")


def _text_or_secret(value: object, info: ValidationInfo) -> str | Secret:
    if isinstance(value, str | Secret):
        return value
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
        raise ValueError('a path with dots needs quotes, as in "Login.Password" = { env = "NAME" }')
    return Secret.model_validate(value, context=info.context)


TextOrSecret = Annotated[str | Secret, PlainValidator(_text_or_secret)]
"""Plain text or a secret. With one validator for both, pydantic reports one error, not one for each alternative."""


def _refuse_inline_secrets(values: dict[str, str | Secret]) -> dict[str, str | Secret]:
    for name, value in values.items():
        if isinstance(value, str) and value and _CREDENTIAL_NAME.search(name.rpartition(".")[2]):
            raise ValueError(
                f'the value of {name} looks like a secret: give it as {{ env = "NAME" }} or {{ file = "PATH" }}'
            )
    return values


def _check_http_token(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("a name in HTTP holds only letters, digits and signs such as - and _")
    return name


def _check_header_name(name: str) -> str:
    if _check_http_token(name).lower() in _RESERVED_HEADERS:
        raise ValueError(f"the bridge sets {name} itself")
    return name


def _check_header_names(headers: dict[str, str | Secret]) -> dict[str, str | Secret]:
    return {_check_header_name(name): value for name, value in headers.items()}


def _check_proxy_url(url: str) -> str:
    if "@" in url:
        raise ValueError("give the proxy's login as username and password, not in its URL")
    if not url.lower().startswith("http://") or urlsplit(url).path.strip("/"):
        raise ValueError("needs the form http://host:port; an https backend is reached through it all the same")
    return url


NamedValues = Annotated[dict[str, TextOrSecret], AfterValidator(_refuse_inline_secrets)]


class Account(Section):
    username: TextOrSecret
    """The account's name."""
    password: Secret
    """The account's password."""


class UsernameTokenSettings(Account):
    digest: bool = False
    """Send a PasswordDigest in place of a PasswordText."""
    timestamp: bool = True
    """Add a Timestamp that is valid for five minutes."""


class SigningSettings(Section):
    certificate: Location
    """RSA or EC. It travels as a BinarySecurityToken."""
    key: Location | None = None
    """The private key, unless the certificate's file holds it."""
    key_password: Secret | None = None
    """For an encrypted key."""
    hash: Literal["sha256", "sha1"] = "sha256"
    """The signature's hash."""


class TlsSettings(Section):
    ca: Location | None = None
    """A CA in PEM or DER, trusted besides the system's. Certificates are always checked."""
    certificate: Location | None = None
    """A client certificate in PEM."""
    key: Location | None = None
    """The private key, unless the certificate's file holds it."""
    key_password: Secret | None = None
    """For an encrypted key."""
    allow_old: bool = False
    """Allow TLS 1.0 and 1.1, weak ciphers and keys, and old renegotiation."""

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if (self.key or self.key_password) and not self.certificate:
            raise ValueError("a key needs its certificate")
        return self


class ProxySettings(Section):
    url: Annotated[str, AfterValidator(_check_proxy_url)]
    """`http://host:port`. An https backend is reached through a CONNECT tunnel."""
    username: TextOrSecret | None = None
    """For Basic, the only proxy login."""
    password: Secret | None = None
    """The proxy's password."""
    bypass: Texts = []
    """Globs of the hosts that are reached directly."""

    @model_validator(mode="after")
    def _has_both_credentials_or_neither(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("needs both username and password, or neither")
        return self


class LoginSettings(Section):
    operation: Text
    """Its name. Agents cannot see or call it."""
    arguments: NamedValues = {}
    """Its fields by path, as in `hidden`."""
    token: Text | None = None
    """The token's path in the result, or under `_headers`. Leave it out if cookies are the whole session."""
    endpoint_from: Text | None = None
    """The path, in the result, of the address for all other calls. It must be on the login's origin or one of the
    backend's."""
    into_field: Texts = []
    """The paths of the fields that carry the token. They become hidden fields."""
    into_header: Annotated[str, AfterValidator(_check_header_name)] | None = None
    """The HTTP header that carries the token."""
    into_cookie: Annotated[str, AfterValidator(_check_http_token)] | None = None
    """The cookie that carries the token. The backend's own cookies are always sent back."""
    prefix: str = ""
    """Text before the token in that header, such as `"Bearer "`."""
    expired: Texts = []
    """Patterns of faults that mean that the session is over. HTTP 401 counts too."""
    lifetime: Seconds | None = None
    """The time after which the bridge logs in again unasked."""

    @model_validator(mode="after")
    def _token_has_a_destination(self) -> Self:
        has_place = bool(self.into_field or self.into_header or self.into_cookie)
        if self.token and not has_place:
            raise ValueError("say where the token goes, with into_field, into_header or into_cookie")
        if has_place and not self.token:
            raise ValueError("needs token, the path of the token in the login's reply")
        if self.prefix and not self.into_header:
            raise ValueError("prefix goes with into_header")
        return self


class OAuth2Settings(Section):
    """The client credentials grant."""

    token_url: Url
    """It is shown the client certificate only if it is in `origins`."""
    client_id: TextOrSecret
    """The client's name."""
    client_secret: Secret
    """The client's secret."""
    scope: Texts = []
    """The scopes to ask for."""
    secret_in: Literal["header", "body"] = "header"
    """Where the secret travels. `header` is HTTP Basic."""
    parameters: NamedValues = {}
    """Further fields of the request for a token, such as `audience`."""


class AuthSettings(Section):
    basic: Account | None = None
    """HTTP Basic, sent with every request in UTF-8."""
    digest: Account | None = None
    """HTTP Digest: MD5, SHA-256, SHA-512-256 and their `-sess` forms, with `auth` or `auth-int`."""
    ntlm: Account | None = None
    r"""NTLMv2, also under the name Negotiate, bound to the TLS certificate. Write the user as `'DOMAIN\user'`."""
    bearer: Secret | None = None
    """A fixed bearer token."""
    oauth2: OAuth2Settings | None = None
    """The client credentials grant. A process shares one token, renewed at 90% of its life or a minute before its end,
    whichever is later."""
    headers: Annotated[NamedValues, AfterValidator(_check_header_names)] = {}
    """HTTP headers for every request."""
    hidden: NamedValues = {}
    """Values by path, filled into every operation that has the field."""
    username_token: UsernameTokenSettings | None = None
    """A WS-Security UsernameToken."""
    signing: SigningSettings | None = None
    """A WS-Security signature over the Body and a Timestamp. It needs the extra `signing`. Signatures on replies are
    not checked."""
    login: LoginSettings | None = None
    """An operation that opens a session. Concurrent calls share one login, and the bridge never logs out."""
    tls: TlsSettings | None = None
    """The system's CAs are the macOS keychain, the Windows store, or the Linux bundle that `SSL_CERT_FILE` can name."""
    proxy: ProxySettings | None = None
    """An HTTP proxy. `HTTP_PROXY` and its like are ignored."""
    origins: list[Url] = []
    """Further origins that are shown the credentials."""
    refused: Texts = []
    """Patterns of faults that mean that the login was refused."""

    def public_values(self) -> dict[str, str]:
        """What tells this login from another on the same endpoint: plain values, and user names wherever they are kept.

        Any other secret is left out, so that changing a password loses no write. Raises `UsageError`.
        """
        accounts = filter(None, (self.basic, self.digest, self.ntlm, self.username_token))
        users = {name if isinstance(name, str) else name.reveal() for name in (each.username for each in accounts)}
        named = {
            **{f"user {number}": user for number, user in enumerate(sorted(users))},
            **({"oauth2 user": self.oauth2.client_id} if self.oauth2 else {}),
            **{f"header {name.lower()}": value for name, value in self.headers.items()},
            **{f"hidden {path}": value for path, value in self.hidden.items()},
            **{f"login {path}": value for path, value in (self.login.arguments if self.login else {}).items()},
        }
        return {
            name: value if isinstance(value, str) else value.reveal()
            for name, value in named.items()
            if isinstance(value, str) or _USER_NAME.search(name)
        }

    @model_validator(mode="after")
    def _one_authorization(self) -> Self:
        users = [name for name in ("basic", "digest", "ntlm", "bearer", "oauth2") if getattr(self, name)]
        users += ["headers" for name in self.headers if name.lower() == "authorization"]
        if self.login and (self.login.into_header or "").lower() == "authorization":
            users.append("login")
        if len(users) > 1 and users != ["basic", "login"]:  # Basic may be what the login itself asks for
            raise ValueError(f"{users[0]} and {users[1]} both need the Authorization header: keep one")
        return self
