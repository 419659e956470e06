"""Functions on tuples, lists and sets. Those that can, keep the known members of an open one."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from auditor.hcl.coerce import (
    InvalidValueError,
    UnknownValueError,
    as_bool,
    as_closed_seq,
    as_int,
    as_list,
    as_seq,
    as_string,
    first_unknown,
    is_opaque,
    mismatch,
    sketches,
)
from auditor.hcl.conversion import ANY, TypeConstraint, convert, unified
from auditor.hcl.equality import distinct, equal, identity, make_set
from auditor.hcl.functions.registry import as_is, function
from auditor.hcl.functions.strings import characters, is_empty
from auditor.hcl.limits import MAX_DEPTH, MAX_VALUES, HclLimitError
from auditor.hcl.values import Map, Scalar, Seq, Slot, UnknownValue, Value

_TOO_MANY = f"a list has more than {MAX_VALUES:,} members, or is more than {MAX_DEPTH} levels deep"


def _as_typed_list(value: Value) -> Seq:
    return as_seq(convert(as_seq(value), TypeConstraint("list", (ANY,))))


def _as_strings(value: Value) -> Seq:
    return as_seq(convert(as_seq(value), TypeConstraint("list", (TypeConstraint("string"),))))


@function("length")
def _length(value: Value) -> int:
    if isinstance(value, Seq | Map):
        if value.open:
            raise UnknownValueError(value.open)
        return value.known_size
    if isinstance(value, Scalar) and isinstance(value.value, str):
        return len(characters(value.value))
    raise mismatch("string, list or map", value)


@function("concat")
def _concat(first: Value, *rest: Value) -> Value:
    known = [as_seq(value) for value in (first, *rest) if not is_opaque(value)]
    more = first_unknown([first, *rest, *(sequence.open for sequence in known)])
    if any(sequence.kind == "set" for sequence in known):
        raise InvalidValueError("concat() takes lists and tuples, not sets")
    if sum(len(sequence.slots) for sequence in known) > MAX_VALUES:
        raise HclLimitError(_TOO_MANY)
    joined = Seq(
        tuple(slot for sequence in known for slot in sequence.slots),
        open=more,
        sketches=sketches(first, *rest),
    )
    if all(sequence.kind == "list" for sequence in known):
        return _as_typed_list(joined)
    return joined


@function("flatten", as_seq)
def _flatten(sequence: Seq) -> Value:
    leaves = list(itertools.islice(_leaves(sequence, 0), MAX_VALUES + 1))
    if len(leaves) > MAX_VALUES:
        raise HclLimitError(_TOO_MANY)
    sure = [leaf for leaf, is_sure in leaves if is_sure]
    # An unknown leaf may be a list of any length.
    more = first_unknown(leaf for leaf in sure if is_opaque(leaf))
    sketched = tuple(
        (more, leaf) for leaf, is_sure in leaves if more and (is_opaque(leaf) or not is_sure)
    )
    return Seq(tuple(leaf for leaf in sure if not is_opaque(leaf)), open=more, sketches=sketched)


def _leaves(sequence: Seq, depth: int, *, sure: bool = True) -> Iterator[tuple[Value, bool]]:
    """Yield each leaf and whether it is sure to be there. What leaves a list open is a leaf."""
    if depth > MAX_DEPTH:
        raise HclLimitError(_TOO_MANY)
    if sequence.open:
        yield sequence.open, sure
    members = [(slot, sure) for slot in sequence.slots]
    members += [(slot, False) for _, slot in sequence.sketches]
    for slot, is_sure in members:
        item = slot.force()
        if isinstance(item, Seq):
            yield from _leaves(item, depth + 1, sure=is_sure)
        else:
            yield item, is_sure


@function("compact", _as_strings)
def _compact(strings: Seq) -> Value:
    judged = [(item, is_empty(item)) for item in strings]
    more = first_unknown([strings.open, *(item for item, empty in judged if empty is None)])
    return Seq(tuple(item for item, empty in judged if empty is False), "list", more)


@function("distinct", _as_typed_list)
def _distinct(sequence: Seq) -> Value:
    kept, doubt = distinct(sequence)
    return Seq(tuple(kept), "list", sequence.open or doubt)


@function("sort", _as_strings)
def _sort(strings: Seq) -> Value:
    ordered = sorted(strings, key=_known_text)
    return Seq(tuple(ordered), "list", first_unknown([strings.open, *ordered]))


def _known_text(item: Value) -> str:
    if isinstance(item, UnknownValue):
        return item.text or ""
    return as_string(item)


@function("reverse", as_seq)
def _reverse(sequence: Seq) -> Value:
    return Seq(sequence.slots[::-1], sequence.ordered_kind, sequence.open)


@function("element", as_list, as_int)
def _element(sequence: Seq, position: int) -> Value:
    if not sequence.slots:
        raise InvalidValueError("element() needs a list that is not empty")
    return sequence.slots[position % len(sequence.slots)].force()


@function("slice", as_list, as_int)
def _slice(sequence: Seq, start: int, end: int) -> Value:
    if not 0 <= start <= end <= len(sequence.slots):
        raise InvalidValueError(f"slice() reaches outside a list of {len(sequence.slots)} elements")
    return Seq(sequence.slots[start:end], sequence.kind)


@function("chunklist", lambda value: as_closed_seq(_as_typed_list(value)), as_int)
def _chunklist(sequence: Seq, size: int) -> Value:
    if size < 0:
        raise InvalidValueError("chunklist() needs a size that is not negative")
    size = size or len(sequence.slots) or 1
    starts = range(0, len(sequence.slots), size)
    chunks = [replace(sequence, slots=sequence.slots[at : at + size], span=None) for at in starts]
    return Seq(tuple(chunks), "list")


@function("one", as_closed_seq)
def _one(sequence: Seq) -> Value:
    if len(sequence.slots) > 1:
        raise InvalidValueError("one() needs a list with at most one element")
    return next(iter(sequence), Scalar(None))


@function("coalesce")
def _coalesce(*values: Value) -> Value:
    for value in unified(values):
        empty = is_empty(value)
        if empty is None and isinstance(value, UnknownValue):
            return value.opaque()
        if not empty:
            return value
    raise InvalidValueError("every argument of coalesce() is null or empty")


@function("coalescelist")
def _coalescelist(*values: Value) -> Value:
    for value in values:
        if as_seq(value).slots or as_list(value).slots:
            return value
    raise InvalidValueError("every argument of coalescelist() is empty")


@function("contains", as_seq, as_is)
def _contains(sequence: Seq, wanted: Value) -> bool | UnknownValue:
    doubt = None
    for item in sequence:
        answer = equal(item, wanted)
        if answer is True:
            return True
        doubt = doubt or answer
    return doubt or sequence.open or False


@function("index", as_list, as_is)
def _index(sequence: Seq, wanted: Value) -> int | UnknownValue:
    for position, item in enumerate(sequence):
        if answer := equal(item, wanted):
            if isinstance(answer, UnknownValue):
                return answer
            return position
    raise InvalidValueError("index() does not find the item")


def _any_is(sequence: Seq, *, deciding: bool) -> bool | UnknownValue:
    items = list(sequence)
    more = first_unknown([sequence.open, *items])
    if deciding in [
        not item.null and as_bool(item) for item in items if not isinstance(item, UnknownValue)
    ]:
        return deciding
    return more or not deciding


function("anytrue", as_seq)(partial(_any_is, deciding=True))
function("alltrue", as_seq)(partial(_any_is, deciding=False))


@function("matchkeys", lambda value: as_closed_seq(_as_typed_list(value)))
def _matchkeys(values: Seq, keys: Seq, wanted: Seq) -> Value:
    if len(values.slots) != len(keys.slots):
        raise InvalidValueError("matchkeys() needs as many keys as values")
    searched = set(map(as_string, wanted))
    return Seq(
        tuple(
            slot for slot, key in zip(values.slots, keys, strict=True) if as_string(key) in searched
        ),
        "list",
    )


@function("setunion", as_seq)
def _setunion(first: Seq, *rest: Seq) -> Value:
    members = unified([member for sequence in (first, *rest) for member in sequence])
    return make_set(
        members, first.origin, first_unknown(sequence.open for sequence in (first, *rest))
    )


def _comparable(*sequences: Seq) -> list[list[Value]]:
    lists = [
        list(as_seq(it))
        for it in unified([replace(sequence, kind="list") for sequence in sequences])
    ]
    if unknown := first_unknown(itertools.chain(*lists)):
        raise UnknownValueError(unknown)
    return lists


@function("setintersection", as_closed_seq)
def _setintersection(first: Seq, *rest: Seq) -> Value:
    members, *others = _comparable(first, *rest)
    shared = set(map(identity, members)).intersection(*(map(identity, other) for other in others))
    return make_set((member for member in members if identity(member) in shared), first.origin)


@function("setsubtract", as_closed_seq)
def _setsubtract(first: Seq, second: Seq) -> Value:
    members, others = _comparable(first, second)
    unwanted = set(map(identity, others))
    return make_set(
        (member for member in members if identity(member) not in unwanted), first.origin
    )


@function("setproduct", as_seq)
def _setproduct(first: Seq, second: Seq, *rest: Seq) -> Value:
    factors = (first, second, *rest)
    if math.prod(len(factor.slots) for factor in factors) > MAX_VALUES:
        raise HclLimitError(_TOO_MANY)
    combinations: Iterator[tuple[Slot, ...]] = itertools.product(
        *(_as_typed_list(it).slots for it in factors)
    )
    tuples = tuple(Seq(slots, origin=first.origin) for slots in combinations)
    more = first_unknown(factor.open for factor in factors)
    if any(factor.kind == "set" for factor in factors):
        return make_set(tuples, first.origin, more)
    return Seq(tuples, "list", more)
