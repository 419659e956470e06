"""A cursor over a resource's attributes, which carries an Unknown down to every leaf."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from auditor.core.documents import KeyPath
from auditor.core.settings import HOLE, Json, Unknown

Attributes: TypeAlias = Mapping[str, Json]
"""A resource's attributes, under the provider's names.

A nested block is a list of mappings, or one mapping. Any part may be Unknown.
"""

_MAX_DIGITS = 19


@dataclass(frozen=True, slots=True)
class Field:
    """A value, and the path of the attribute that it stands in.

    The typed readers (`text`, `number`, `flag`) give None for what a provider means by unset.
    """

    value: Json  # or an Unknown
    path: KeyPath = ()

    @property
    def known(self) -> bool:
        return not isinstance(self.value, Unknown)

    @property
    def blank(self) -> bool:
        return self.value in (None, "", [], (), {})

    @property
    def name(self) -> str:
        """The path without its indexes, such as `scaling_config.max_size`."""
        return ".".join(step for step in self.path if isinstance(step, str))

    def get(self, name: str) -> "Field":
        """Return an attribute of this block."""
        if isinstance(self.value, Mapping):
            return Field(self.value.get(name), (*self.path, name))
        if self.blank:
            return Field(None, (*self.path, name))
        return self._wrong_type("a block")

    def block(self, name: str) -> "Field":
        """Return a nested block that may stand only once."""
        if repeats := self.get(name).members():
            return repeats[0]
        return Field(None, (*self.path, name))

    def members(self) -> list["Field"]:
        """Return the items of a list, or the repeats of a block. An unknown list has one item."""
        if isinstance(self.value, list | tuple):
            return [Field(item, (*self.path, index)) for index, item in enumerate(self.value)]
        if self.blank:
            return []
        if isinstance(self.value, Mapping):
            return [self]
        return [self._wrong_type("a list")]

    def pairs(self) -> dict[str, "Field"]:
        """Return the entries of a map. An unknown map has one, under `*`."""
        if isinstance(self.value, Mapping):
            return {key: self.get(key) for key in self.value}
        if self.blank:
            return {}
        return {"*": self._wrong_type("a map")}

    def text(self, empty: str | None = None) -> "Field":
        """Read the value as a string, with `empty` in place of ""."""
        if self.value is None:
            return self
        if isinstance(self.value, bool | int | float):
            return self.holding(str(self.value).lower())
        if not isinstance(self.value, str):
            return self._wrong_type("text")
        if HOLE in self.value:
            return self.holding(Unknown(f"a part of {self.name} cannot be worked out"))
        return self.holding(self.value or empty)

    def last_segment(self) -> "Field":
        """Read the name at the end of an ARN, whose account and partition need not be known."""
        if isinstance(self.value, str):
            return self.holding(self.value.rpartition("/")[2]).text()
        return self.text()

    def texts(self) -> "Field":
        """Read the value as a set of strings."""
        return self.set_of([member.text() for member in self.members()])

    def set_of(self, members: list["Field"]) -> "Field":
        """Return this field with the members' values as a sorted set, or the first unknown one."""
        for member in members:
            if not member.known:
                return member
        values = {member.value for member in members if not member.blank}
        return self.holding(sorted(values) or None)

    def number(self, zero: int | None = None) -> "Field":
        """Read the value as a whole number, with `zero` in place of 0."""
        text = self.text()
        if not isinstance(text.value, str):
            return text
        digits = text.value.removesuffix(".0")
        if not digits.isdecimal() or len(digits) > _MAX_DIGITS:
            return self._wrong_type("a number")
        return self.holding(int(digits) or zero)

    def flag(self) -> "Field":
        """Read the value as a boolean. A launch template keeps it as text, so it can be unset."""
        text = self.text()
        if not isinstance(text.value, str):
            return text
        return self.holding(text.value.lower() in ("true", "1"))

    def holding(self, value: Json | Unknown) -> "Field":
        """Return another value at the same path."""
        return Field(value, self.path)

    def otherwise(self, other: "Field") -> "Field":
        """Return this field, or `other` if it is blank."""
        if self.blank:
            return other
        return self

    def _wrong_type(self, wanted: str) -> "Field":
        if not self.known:
            return self
        return self.holding(Unknown(f"{self.name} is not {wanted}"))


Fields: TypeAlias = dict[str, Field]
"""Fields by setting name. A name that ends in `*` holds an Unknown, as in Settings."""
