"""Frozen, checked records of settings, and families of them that are looked up by name."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from renyinp.errors import InputError, unknown


class Record(BaseModel):
    """Settings that can't change once made. A misspelt key or a bad value is an `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **settings: Any) -> None:
        with _one_line_errors():
            super().__init__(**settings)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, settings: Any) -> Any:
        if isinstance(settings, Mapping):
            for key in settings.keys() - cls.model_fields.keys():
                raise unknown(f"{cls.__name__} setting", key, cls.model_fields)
        return settings

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return type(self)(**{**dict(self), **changes})


class Named(Record):
    """A member of a family: models, data or objectives.

    A subclass that gives `name` a default joins its family when it is defined, so a researcher's
    own file needs no other registration.
    """

    name: str

    family: ClassVar[str]
    members: ClassVar[dict[str, Any]]
    homes: ClassVar[dict[str, str]] = {}
    """The module of each member that is imported only when it is asked for by name."""
    listed: ClassVar[bool] = True
    """False for a member that the library makes, and that a user can't ask for by name alone."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "family" in vars(cls):
            cls.members = {}
        elif isinstance(name := cls.model_fields["name"].default, str):
            if cls.homes.get(name, cls.__module__) != cls.__module__:
                import_module(cls.homes[name])
            taken = cls.members.get(name)
            if taken is not None and taken.__qualname__ != cls.__qualname__:
                raise InputError(f"the {cls.family} name {name!r} is taken; give {cls.__name__} its own `name`")
            cls.members[name] = cls

    @classmethod
    def choices(cls) -> list[str]:
        for home in cls.homes.values():
            import_module(home)
        return [name for name, member in cls.members.items() if member.listed]

    @classmethod
    def named(cls, name: object) -> type[Self]:
        if home := cls.homes.get(str(name).lower()):
            import_module(home)
        if not isinstance(name, str) or name.lower() not in cls.members:
            raise unknown(cls.family, name, cls.choices())
        return cls.members[name.lower()]

    @classmethod
    def parse(cls, given: Any, defaults: Mapping[str, Any] | None = None) -> Self:
        """Make a member from its name, or from a mapping of settings that includes `name`."""
        if isinstance(given, cls):
            return given
        settings = as_settings(given)
        member = cls.named(settings.pop("name", None))
        known = {key: value for key, value in (defaults or {}).items() if key in member.model_fields}
        return member(**known | settings)


def as_settings(given: Any) -> dict[str, Any]:
    """Read a bare name as short for `{"name": name}`."""
    return dict(given) if isinstance(given, Mapping | Record) else {"name": given}


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise cause from None
        key = first["loc"][0] if first["loc"] else "settings"
        if first["type"] == "missing":
            raise InputError(f"the setting {key} is required") from None
        reason = first["msg"].removeprefix("Input ")
        raise InputError(f"{key} {reason}, not {first['input']!r}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
