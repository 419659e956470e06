"""The snapshot file: the Snapshot as JSON, under a format version."""

import json
from collections.abc import Iterator
from dataclasses import MISSING, Field, fields, is_dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from auditor.collectors.clients.trim import first_problem
from auditor.collectors.reads import SECTION_READS
from auditor.core.documents import load_json
from auditor.core.errors import InputError
from auditor.core.replies import values
from auditor.core.snapshot import Snapshot, reads_in

FORMAT = 1  # a new section needs no new format, since one that a file lacks was not asked for
_VERSION_KEY = "snapshotVersion"
_TOKENS_A_PIECE = 10_000
_DAMAGED_IN_OLDER_FILES = "is gzip that is damaged or cut short"  # they have no `damaged` field


def encode_snapshot(snapshot: Snapshot) -> Iterator[bytes]:
    """Yield a snapshot file in pieces. Made whole, it would take more memory than the audit."""
    encoder = json.JSONEncoder(indent=1, default=_as_json, check_circular=False)
    tokens = encoder.iterencode({_VERSION_KEY: FORMAT, **_as_json(snapshot)})
    while piece := "".join(islice(tokens, _TOKENS_A_PIECE)):
        yield piece.encode()
    yield b"\n"


def _as_json(value: Any) -> Any:
    if not is_dataclass(value):
        return to_jsonable_python(value)
    return {
        field.name: getattr(value, field.name)
        for field in fields(value)
        if getattr(value, field.name) != _default_of(field)
    }


def _default_of(field: Field[Any]) -> object:
    if field.default_factory is MISSING:
        return field.default
    return field.default_factory()


def load_snapshot(content: bytes, file: str) -> Snapshot:
    """Read a snapshot file, which anyone may have edited. Raises InputError."""
    data = load_json(content, file)
    if not isinstance(data, dict) or _VERSION_KEY not in data:
        raise InputError("is not a snapshot; `eks-auditor snapshot -o FILE` makes one", file)
    version = data[_VERSION_KEY]
    if type(version) is not int or version < 1:
        raise _damaged(f"{_VERSION_KEY} must be a whole number, such as {FORMAT}", file)
    if version > FORMAT:
        cause = f"is a snapshot of format {version}, and this eks-auditor reads {FORMAT}"
        raise InputError(f"{cause}; upgrade it", file)
    # Only from JSON can pydantic be strict and still build dataclasses, tuples and times.
    text = json.dumps(data)
    del data  # as large as the Snapshot
    try:
        snapshot = _adapter().validate_json(text, strict=True)
    except ValidationError as error:
        raise _damaged(first_problem(error), file) from None
    _check(snapshot, file)
    for cluster in snapshot.clusters:
        for key, user_data in cluster.user_data.items():
            if user_data.unreadable == _DAMAGED_IN_OLDER_FILES:
                cluster.user_data[key] = replace(user_data, damaged=True)
    return snapshot


@cache
def _adapter() -> TypeAdapter[Snapshot]:
    return TypeAdapter(Snapshot)


def _check(snapshot: Snapshot, file: str) -> None:
    """Refuse what the types cannot rule out."""
    if snapshot.taken_at.tzinfo is None:
        raise _damaged("taken_at has no time zone", file)
    if len({cluster.place for cluster in snapshot.clusters}) < len(snapshot.clusters):
        raise _damaged("a cluster is in it twice", file)
    for index, cluster in enumerate(snapshot.clusters):
        for name in SECTION_READS:
            reads = reads_in(getattr(cluster, name))
            if any(read.state == "value" and read.value is None for read in reads):
                raise _damaged(f"clusters.{index}.{name} has a read with no value", file)
        for group in values(cluster.nodegroups.value):
            template = group.get("launchTemplate")
            if template and not (template.get("id") or template.get("name")):
                cause = "has a launchTemplate with no id and no name"
                raise _damaged(f"clusters.{index}.nodegroups {cause}", file)


def _damaged(cause: str, file: str) -> InputError:
    return InputError(f"is a damaged snapshot: {cause}", file)
