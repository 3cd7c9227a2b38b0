"""The kinds of value that settings take."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from bridge.errors import UsageError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)


def expanded(path: str | Path) -> Path:
    """With its ~ replaced, since no shell stands between a client and the bridge. Raises `UsageError`."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise UsageError(f"the ~ in {path} names no home folder: write ~/ for your own, or the whole path") from None


def beside_the_file(place: str, info: ValidationInfo) -> str:
    """A relative path in a settings file starts at that file, wherever a client happens to start the bridge."""
    folder = (info.context or {}).get("folder")
    if "://" in place:
        return place
    return str(folder / expanded(place) if folder else expanded(place))


def _address(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("needs a URL that starts with http:// or https://")
    return url


Text = Annotated[str, Field(min_length=1)]
Place = Annotated[Text, AfterValidator(beside_the_file)]
Address = Annotated[str, AfterValidator(_address)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Count = Annotated[int, Field(ge=1)]


class Secret(Section):
    """Where a secret is. The settings never hold one."""

    env: Text | None = None
    file: Place | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_a_pointer(cls, value: object) -> object:
        if not isinstance(value, dict | Secret):
            raise ValueError(
                'needs { env = "NAME" } or { file = "PATH" }; a secret itself does not belong in this file'
            )
        return value

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("needs either env or file")
        return self

    def reveal(self) -> str:
        """Raises `UsageError`."""
        try:
            value = (
                os.environ.get(self.env) if self.env else Path(self.file or "").read_text("utf-8-sig").rstrip("\r\n")
            )
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text; save it as UTF-8"
            raise UsageError(f"cannot read the secret in {self.file}: {cause}") from None
        if not value:
            where = f"the environment variable {self.env}" if self.env else f"the file {self.file}"
            raise UsageError(f"{where} should hold a secret, and holds none: set it")
        return value
