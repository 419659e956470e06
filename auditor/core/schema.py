"""Checks a Document against a pydantic model, and says what is wrong by file, line and cause.

A model sees every scalar as the text that was written, so its types decide what `1.30`, `on` and
`007` mean. No message quotes a value: it may be user data or a webhook's address.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from auditor.core.documents import Document, KeyPath
from auditor.core.names import quotable
from auditor.core.settings import Json
from auditor.core.text import near_miss, series

Model = TypeVar("Model", bound=BaseModel)

_CAUSES = {
    "dict_type": "must be a mapping of keys to values",
    "model_type": "must be a mapping of keys to values",
    "list_type": "must be a list, such as [a, b]",
    "string_type": "must be a single value",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "float_type": "must be a number",
    "float_parsing": "must be a number",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
    "missing": "is required",
}


class SchemaError(ValueError):
    """A validator refuses a value, or what lies at `path` under it. `cause` follows its name."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.path = path


class _Mapping(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, frozen=True, defer_build=True, use_attribute_docstrings=True
    )

    @classmethod
    def known_keys(cls) -> list[str]:
        """Return the keys as a file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]


class Foreign(_Mapping):
    """A mapping of a Go tool's format, of which only some keys are read. A null is no key."""

    @model_validator(mode="before")
    @classmethod
    def _no_slips(cls, data: Json) -> Json:
        if not isinstance(data, dict):
            return data
        # A misspelt key would otherwise pass for an unread one, and never be compared.
        by_lower = {key.lower(): key for key in cls.known_keys()}
        for key in data:
            for match in get_close_matches(key.lower(), by_lower, n=1, cutoff=0.85):
                if by_lower[match] != key:
                    raise SchemaError(f"is not a known key; did you mean {by_lower[match]}?", key)
        return {key: value for key, value in data.items() if value is not None}

    def unread_keys(self, written: dict[str, Json]) -> Iterator[str]:
        """Yield the dotted names of the keys that this was made from and has no field for."""
        names = dict(zip(self.known_keys(), type(self).model_fields, strict=True))
        for key, value in written.items():
            if value is None:
                continue
            if key not in names:
                yield key
                continue
            read = getattr(self, names[key])
            pairs = [(read, value)]
            if isinstance(read, list) and isinstance(value, list):
                pairs = list(zip(read, value, strict=True))
            for part, given in pairs:
                if isinstance(part, Foreign):
                    yield from (f"{key}.{inner}" for inner in part.unread_keys(given))


class Section(_Mapping):
    """A mapping of our own formats, where an unknown key is an error."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _no_other_keys(cls, data: Json) -> Json:
        if not isinstance(data, dict):
            return data
        known = cls.known_keys()
        for key in data:
            if key not in known:
                raise SchemaError(f"is not a known key; {_advice(key, known)}", key)
        return data


def _advice(key: str, known: list[str]) -> str:
    if (outer := key.partition(".")[0]) in known:
        return f"write it nested under {outer}"
    if meant := near_miss(key, known):
        return f"did you mean {meant}?"
    return f"the keys here are {series(known, most=len(known))}"


@dataclass(frozen=True)
class Matching:
    """An annotation for a field that must be text of this form. `cause` says so otherwise."""

    pattern: str
    cause: str
    types: tuple[str, ...] = ("string",)  # what an editor may take it for

    def _check(self, text: str) -> str:
        if not re.fullmatch(self.pattern, text):
            raise SchemaError(self.cause)
        return text

    def __get_pydantic_core_schema__(
        self, source: type, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, *_: object) -> Json:
        return {"type": list(self.types), "pattern": f"^(?:{self.pattern})$"}


SCALAR = ("string", "number", "boolean")
Text: TypeAlias = Annotated[str, WithJsonSchema({"type": list(SCALAR)})]
Name: TypeAlias = Annotated[str, Matching(r"[^\x00\n]+", "must be one line, and not empty", SCALAR)]
Count: TypeAlias = Annotated[int, Field(ge=0)]
Account: TypeAlias = Annotated[
    str, Matching(r"\d{12}", "must be an account id of 12 digits", SCALAR)
]
Region: TypeAlias = Annotated[
    str, Matching(r"[a-z]+(-[a-z]+)+-\d+", "must be a region, such as us-east-1")
]


def validate(model: type[Model], document: Document) -> Model:
    """Return the document as a model, or raise InputError for its first fault."""
    return _validated(model, document, _as_written(document))


def validate_versioned(model: type[Model], document: Document, newest: int) -> Model:
    """Validate a file of our own, which has a `version` and may keep anchors under `x-…` keys."""
    data = _as_written(document)
    if not isinstance(data, dict):
        return _validated(model, document, data)
    version = str(data.get("version"))
    if re.fullmatch(r"\d{1,9}", version) and int(version) > newest:
        cause = (
            f"is format version {version}, and this eks-auditor reads up to {newest}; upgrade it"
        )
        raise document.error(cause, "version")
    read = {key: data[key] for key in data if not key.startswith("x-") and key != "$schema"}
    return _validated(model, document, read)


def json_schema(model: type[BaseModel], title: str) -> dict[str, Json]:
    """Return the JSON Schema, for editors, of a file that `validate_versioned` reads."""
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = model.model_json_schema(schema_generator=_Plain)
    return header | schema | {"title": title, "patternProperties": {r"^(x-|\$schema$)": {}}}


class _Plain(GenerateJsonSchema):
    """Leaves out titles that repeat the key, and null as a default: it means "must not be set"."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> dict[str, Json]:
        return self.generate_inner(schema["schema"])


def _as_written(document: Document) -> Json:
    return document.mapped(lambda path, value: None if value is None else document.written(*path))


def _validated(model: type[Model], document: Document, data: Json) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_problem(details) for details in error.errors()]
        path, cause = min(problems, key=lambda problem: document.line(*problem[0]))
        raise document.error(f"{_spelt(path) or 'the file'} {cause}", *path) from None


def _problem(details: ErrorDetails) -> tuple[KeyPath, str]:
    path = tuple(part for part in details["loc"] if part != "[key]")
    if isinstance(error := details.get("ctx", {}).get("error"), SchemaError):
        return (*path, *error.path), str(error)
    if details["input"] is None:
        return path, "needs a value"
    return path, _CAUSES.get(details["type"]) or details["msg"].replace("Input should", "must")


def _spelt(path: KeyPath) -> str:
    spelt = ""
    for part in path:
        if isinstance(part, int):
            spelt += f"[{part}]"
        else:
            spelt += f".{quotable(part)}"
    return spelt.removeprefix(".")
