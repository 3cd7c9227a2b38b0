"""Who may call the bridge over HTTP."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bridge.settings.field_types import Address, Place, Secret, Section, Text, Texts


class TokenSettings(Section):
    secret: Secret
    scopes: Annotated[list[Literal["read", "write"]], Field(min_length=1)] = ["read"]


class JwtSettings(Section):
    issuer: Address
    audience: Text
    jwks_url: Address | None = None
    public_key: Place | None = None
    read_scope: Text = "read"
    write_scope: Text = "write"

    @model_validator(mode="after")
    def _has_one_source_of_keys(self) -> Self:
        if (self.jwks_url is None) == (self.public_key is None):
            raise ValueError("needs either jwks_url or public_key")
        return self


class HttpSettings(Section):
    hosts: Texts = []
    origins: Texts = []
    url: Address | None = None
    certificate: Place | None = None
    private_key: Place | None = None
    tokens: dict[str, TokenSettings] = {}
    jwt: JwtSettings | None = None
