"""Equality, which has three answers, and the sets that are built on it."""

from collections.abc import Hashable, Iterable
from fractions import Fraction

from auditor.core.settings import HOLE, Origin
from auditor.hcl.coerce import first_unknown, is_opaque, type_name, walk
from auditor.hcl.values import Map, PartialString, Scalar, Seq, UnknownValue, Value

_MOST_COMPARED = 300  # members of a set with unknowns that are compared pair by pair


def equal(left: Value, right: Value) -> bool | UnknownValue:
    """Compare as `==` does: a list never equals a tuple, nor a number a string."""
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return left.value == right.value and not _differ(left, right)  # 1 is not true
    unknown = None
    if not left.null and not right.null:
        unknown = first_unknown((*walk(left), *walk(right)))
    if _differ(left, right):
        return False
    return unknown or first_unknown((left, right)) or True


def _differ(left: Value, right: Value) -> bool:
    """Return whether two values surely differ."""
    if is_opaque(left) or is_opaque(right):
        return False
    if type_name(left) != type_name(right):
        return True
    match left, right:
        case Scalar(), Scalar():
            return left.value != right.value
        case Seq(open=None), Seq(open=None):
            return len(left.slots) != len(right.slots) or any(map(_differ, left, right))
        case Map(open=None), Map(open=None):
            return left.keys() != right.keys() or any(
                _differ(item, right.entries[key].slot.force()) for key, item in left.items()
            )
    return type_name(left) == "string" and _patterns_differ(left, right)


def _patterns_differ(left: Value, right: Value) -> bool:
    """Return whether a partial string's known start, end or length rules out the other."""
    if not isinstance(left, PartialString):
        left, right = right, left
    ours, theirs = str(left.text).split(HOLE), str(right.text).split(HOLE)
    start, end = min(len(ours[0]), len(theirs[0])), min(len(ours[-1]), len(theirs[-1]))
    too_short = len(theirs) == 1 and len(theirs[0]) < sum(map(len, ours))
    return (
        too_short
        or ours[0][:start] != theirs[0][:start]
        or ours[-1][::-1][:end] != theirs[-1][::-1][:end]
    )


def identity(value: Value) -> Hashable:
    """Return a key that equal values share. An unknown shares it with itself alone."""
    return tuple(_mark(part) for part in walk(value))


def _mark(value: Value) -> Hashable:
    if isinstance(value, Scalar):
        return type_name(value), value.value
    if isinstance(value, Seq):
        return len(value.slots)
    if isinstance(value, Map):
        return frozenset(value.entries)
    return value


def distinct(members: Iterable[Value]) -> tuple[list[Value], UnknownValue | None]:
    """Return the members without repeats, and an unknown if some may yet be the same."""
    unique: dict[Hashable, Value] = {}
    for member in members:
        unique.setdefault(identity(member), member)
    kept = list(unique.values())
    for member in kept:
        unknown = first_unknown(walk(member))
        if unknown and (
            len(kept) > _MOST_COMPARED
            or not all(it is member or _differ(it, member) for it in kept)
        ):
            return kept, unknown
    return kept, None


def make_set(members: Iterable[Value], origin: Origin, more: UnknownValue | None = None) -> Seq:
    """Return the members as a set, in Terraform's order. `more` leaves it open."""
    kept, doubt = distinct(members)
    return Seq(tuple(sorted(kept, key=_order)), "set", more or doubt, origin=origin)


def _order(member: Value) -> tuple[bool, int | Fraction, str]:
    """Return Terraform's sort key in a set: nulls last, numbers by size, the rest by text."""
    if isinstance(member, Scalar) and isinstance(member.value, int | Fraction):
        return False, member.value, ""
    if member.text is not None:
        return False, 0, member.text
    return (
        member.null,
        0,
        "".join(f'{part.text}";' for part in walk(member) if part.text is not None),
    )
