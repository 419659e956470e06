"""Equality by meaning: `true` is `"true"`, `1Gi` is `1024Mi`, and a set has no order."""

import re
from collections.abc import Hashable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal

from auditor.core.masking import is_masked, mask_value
from auditor.core.names import without_role_path
from auditor.core.settings import Json
from auditor.core.vocabulary import ALL_SETTINGS, ValueType, Vocabulary

_NUMBER = r"(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})"
_FACTORS: dict[str, int | Decimal] = {
    "m": Decimal("0.001"),
    "": 1,
    "k": 10**3,
    "M": 10**6,
    "G": 10**9,
    "T": 10**12,
    "P": 10**15,
    "Ki": 2**10,
    "Mi": 2**20,
    "Gi": 2**30,
    "Ti": 2**40,
    "Pi": 2**50,
}
_SECONDS: dict[str, int | Decimal] = {"ms": Decimal("0.001"), "s": 1, "m": 60, "h": 3600}
_WORDS = {True: ("yes", "on"), False: ("no", "off")}
_LONGEST_DURATION = 2**63 / 10**9  # seconds, as Go counts nanoseconds
_QUANTITY = re.compile(f"(-?{_NUMBER})({'|'.join(_FACTORS)})")
_DURATION_PART = re.compile(f"({_NUMBER})(ms|s|m|h)")


def same(setting: str, one: Json, other: Json, vocabulary: Vocabulary = ALL_SETTINGS) -> bool:
    """Return whether two values of a setting mean the same. None is the same only as None."""
    if one == other:
        return True
    if _spells(one, other) or _spells(other, one):
        return True
    if is_masked(one) or is_masked(other):
        # A script's word is masked before it is known which setting it will give.
        if mask_value("", one) == mask_value("", other):
            return True
        one, other = mask_value(setting, one), mask_value(setting, other)
    return _meaning(vocabulary, setting, one) == _meaning(vocabulary, setting, other)


def same_in_effect(setting: str, one: Json, other: Json, vocabulary: Vocabulary) -> bool:
    """Return whether two values mean the same, where None stands for the setting's default."""
    default = vocabulary[setting].default
    if one is None:
        one = default
    if other is None:
        other = default
    return same(setting, one, other, vocabulary)


def quantity(text: str) -> Decimal | None:
    """Return the number that a Kubernetes quantity such as `1Gi` stands for."""
    if found := _QUANTITY.fullmatch(text):
        return Decimal(found[1]) * _FACTORS[found[2]]
    return None


def duration(text: str) -> timedelta | None:
    """Return the time that a Go duration such as `1h30m` stands for."""
    seconds = _seconds(text)
    if seconds is None:
        return None
    return timedelta(seconds=min(float(seconds), _LONGEST_DURATION))


def _spells(word: Json, switch: Json) -> bool:
    """Return whether a word is YAML's for that boolean. Alone, `off` may as well be text."""
    return isinstance(word, str) and isinstance(switch, bool) and word.lower() in _WORDS[switch]


def _meaning(vocabulary: Vocabulary, setting: str, value: Json) -> Hashable:
    if value is None:
        return None
    if isinstance(value, Mapping):
        return frozenset(
            (key, _meaning(vocabulary, f"{setting}.{key}", item)) for key, item in value.items()
        )
    if isinstance(value, list | tuple):
        return _list_meaning(vocabulary, setting, value)
    text = str(value)
    if isinstance(value, bool):
        text = text.lower()
    return _text_meaning(vocabulary[setting].type, text)


def _list_meaning(vocabulary: Vocabulary, setting: str, values: Sequence[Json]) -> Hashable:
    """Return what a list compares as. An empty one is not set, and a list of one is that one."""
    items = [_meaning(vocabulary, setting, item) for item in values]
    members: tuple[Hashable, ...] | frozenset[Hashable] = tuple(items)
    if vocabulary[setting].type is ValueType.SET:
        members = frozenset(items)
    if len(members) > 1:
        return members
    return next(iter(members), None)


def _text_meaning(value_type: ValueType, text: str) -> Hashable:
    match value_type:
        case ValueType.DURATION if _seconds(text) is not None:
            return _seconds(text)
        case ValueType.QUANTITY | ValueType.DURATION if quantity(text) is not None:
            return quantity(text)
        case ValueType.ROLE_ARN:
            return without_role_path(text).lower()
        case ValueType.ENDPOINT:
            return text.lower().removeprefix("https://").rstrip("/").removesuffix(":443")
        case ValueType.RUNTIME if text == "docker":
            return "dockerd"
    return text


def _seconds(text: str) -> Decimal | None:
    if not text or _DURATION_PART.sub("", text):
        return None
    parts = _DURATION_PART.findall(text)
    return sum((Decimal(number) * _SECONDS[unit] for number, unit in parts), Decimal())
