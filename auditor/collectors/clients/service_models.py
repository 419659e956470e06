"""botocore's service models, narrowed to the table of reads.

A client then has no other operation, so it cannot write. It is also built in a fraction of the
time, and botocore's parser does not look for members that would be dropped anyway.
"""

import gzip
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from botocore.loaders import JSONFileLoader, Loader
from pydantic_core import from_json
from typing_extensions import is_typeddict

from auditor.collectors.reads import AWS_READS, AwsRead
from auditor.core.shapes import is_kept_whole

_USED_BY_BOTOCORE = ("sts", "s3")  # for role profiles, and to find a bucket's region
_NARROWED = {call.partition(":")[0] for call in AWS_READS}.difference(_USED_BY_BOTOCORE)

Json = dict[str, Any]


class NarrowLoader(Loader):  # type: ignore[misc]
    """Loads each service that is read with only the operations and members that are kept."""

    def list_available_services(self, type_name: str) -> list[str]:
        """Go by the folders' names. botocore would look into each of more than 400."""
        paths = filter(Path.is_dir, map(Path, self.search_paths))
        return sorted({folder.name for path in paths for folder in path.iterdir()})

    def load_service_model(
        self, service_name: str, type_name: str, api_version: str | None = None
    ) -> Any:
        model = super().load_service_model(service_name, type_name, api_version)
        if type_name != "service-2" or service_name not in _NARROWED:
            return model
        shapes = dict(model["shapes"])
        operations = {}
        for name, operation in model["operations"].items():
            if read := AWS_READS.get(f"{service_name}:{name}"):
                output = _narrow_reply(shapes, operation["output"], read)
                operations[name] = operation | {"output": output}
        return model | {"operations": operations, "shapes": shapes}


class _QuickFileLoader(JSONFileLoader):  # type: ignore[misc]
    """Parses the large models, which are zipped, in about half of botocore's time."""

    def load_file(self, file_path: str) -> Any:
        plain, zipped = Path(f"{file_path}.json"), Path(f"{file_path}.json.gz")
        if plain.is_file() or not zipped.is_file():
            return super().load_file(file_path)
        return from_json(gzip.decompress(zipped.read_bytes()))


@cache
def shared_loader() -> NarrowLoader:
    """Return the one loader. Each session with its own would take 25 MB and half a second."""
    return NarrowLoader(file_loader=_QuickFileLoader())


def _narrow_reply(shapes: Json, reference: Json, read: AwsRead) -> Json:
    if read.result is None:
        return reference
    members = {read.result: read.shape}
    if read.paging:
        members[read.paging.token] = str
    return _narrow(shapes, reference, members)


def _narrow(shapes: Json, reference: Json, kept: dict[str, Any]) -> Json:
    """Add a copy of the referenced shape with only the kept members, and refer to that."""
    shape = shapes[reference["shape"]]
    if shape["type"] == "list":
        narrowed = shape | {"member": _narrow(shapes, shape["member"], kept)}
    else:
        members = {}
        for name, member in shape["members"].items():
            if name not in kept:
                continue
            if inner := kept_members(kept[name]):
                member = _narrow(shapes, member, inner)
            members[name] = member
        narrowed = shape | {"members": members}
    copy = f"{reference['shape']}Kept{len(shapes)}"
    shapes[copy] = narrowed
    return reference | {"shape": copy}


def kept_members(annotation: Any) -> dict[str, Any] | None:
    """Return the members that a shape, or a list of it, keeps. None stands for all of them."""
    if get_origin(annotation) is list:
        (annotation,) = get_args(annotation)
    if is_typeddict(annotation) and not is_kept_whole(annotation):
        return get_type_hints(annotation)
    return None
