"""The `[http]` section: who may call the bridge over HTTP."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridge.settings.field_types import Location, Secret, Section, Text, Texts, Url


class TokenSettings(Section):
    secret: Secret
    """The bearer token."""
    scopes: Annotated[list[Literal["read", "write"]], Field(min_length=1)] = ["read"]
    """`read` or `write`, which includes `read`."""


class JwtSettings(Section):
    issuer: Url
    """The token's `iss`. Clients are pointed to it, since the bridge issues no tokens."""
    audience: Text
    """The token's `aud`."""
    jwks_url: Url | None = None
    """Where the issuer's keys are."""
    public_key: Location | None = None
    """A PEM file, in place of `jwks_url`."""
    read_scope: Text = "read"
    """The scope as a client asks for it, found in `scope` or `scp`. In `scp`, the part after the last `/` counts
    too."""
    write_scope: Text = "write"
    """The same for writes."""
    read_role: Text | None = None
    """An application's right, in `roles`; by default the scope's name. It counts only without `scope` and `scp`, so a
    role never widens a grant."""
    write_role: Text | None = None
    """The same for writes."""
    step_up: bool = False
    """Show write tools to a JWT that only reads, and answer its write with HTTP 403 `insufficient_scope`, so that the
    client asks for more."""

    @model_validator(mode="after")
    def _has_one_source_of_keys(self) -> Self:
        if (self.jwks_url is None) == (self.public_key is None):
            raise ValueError("needs either jwks_url or public_key")
        return self


class HttpSettings(Section):
    hosts: Texts = []
    """The names by which clients reach the bridge. Any other `Host` but loopback and the listening address gets 421."""
    origins: Texts = []
    """The web origins that may call it. Any other `Origin` but loopback gets 403. No CORS headers are sent."""
    url: Url | None = None
    """Its public URL, for OAuth clients behind a proxy."""
    certificate: Location | None = None
    """A PEM file, to speak TLS itself."""
    private_key: Location | None = None
    """The certificate's key, in PEM."""
    tokens: dict[str, TokenSettings] = {}
    """A static token, whose caller is `token:NAME`."""
    jwt: JwtSettings | None = None
    """Tokens from an issuer, whose caller is `jwt:SUBJECT`. They need a public-key signature, `sub` and `exp`. Clocks
    may differ by 30 s."""
