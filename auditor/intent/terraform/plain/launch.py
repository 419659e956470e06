"""The launch templates and launch configurations that groups of the same folder start from."""

import base64
import gzip
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from auditor.core.intent import DeclaredUserData
from auditor.core.settings import HOLE, OS, Setting
from auditor.hcl import ConfiguredResource, Value
from auditor.intent.terraform.reading import FolderReading
from auditor.terraform import further, passed_over, resources
from auditor.terraform.expressions import (
    FieldReader,
    attributes,
    filled,
    flag,
    holds_secret,
    members,
    settings_of,
    text,
    unknown,
)
from auditor.terraform.inventory import TEMPLATE
from auditor.terraform.lifecycle import ALL_IGNORED, IgnoreChanges
from auditor.terraform.user_data import contents_of, declared_text, multipart, written_part

_Encoding: TypeAlias = Callable[[bytes], bytes]
_ENCODINGS: dict[str, tuple[_Encoding, ...]] = {
    "base64encode": (base64.b64encode,),
    "base64gzip": (partial(gzip.compress, mtime=0), base64.b64encode),
}
_CLOUDINIT = ("data.cloudinit_config", "data.template_cloudinit_config", "cloudinit_config")
_NEWEST = {("latest_version",): "latest", ("default_version",): "default"}
_VERSION = "launchTemplate.version"


@dataclass(frozen=True)
class WrittenTemplate:
    """What a launch template or a launch configuration declares for the groups that use it."""

    settings: dict[str, Setting] = field(default_factory=dict)
    user_data: tuple[DeclaredUserData, ...] = ()
    rendered: DeclaredUserData | None = None
    custom_ami: bool = False
    os: OS | None = None
    ignore_changes: frozenset[str] = frozenset()
    sensitive: bool = False
    complete: frozenset[str] = frozenset()  # settings that Terraform removes if they are left out
    allowed_user_data: tuple[DeclaredUserData, ...] = ()
    passed_over: frozenset[str] = frozenset()


def find_template(
    reading: FolderReading, kind: str, *references: Value | None
) -> ConfiguredResource | None:
    """Return the template or launch configuration that an id or a name refers to."""
    for reference in references:
        if found := reading.resource_behind(reference, kind):
            return found
    names = {text(reference) for reference in references} - {None, ""}
    if not names:
        return None
    named = [item for item in reading.resources(kind) if text(item.body.get("name")) in names]
    if len(named) == 1:
        return named[0]
    return None


def pointing_at(
    template: ConfiguredResource | None, version: Value | None, settings: dict[str, Setting]
) -> dict[str, Setting]:
    """Return a group's settings, with their meaning in place of a template's id and number."""
    found = dict(settings)
    if version and version.ref and version.ref.path in _NEWEST and _VERSION in found:
        found[_VERSION] = replace(found[_VERSION], value=_NEWEST[version.ref.path])
    for which in ("launchTemplate.id", "launchTemplate.name"):
        if template and which in found and not found[which].known:
            origin = found.pop(which).origin
            if name := text(template.body.get("name")):
                found["launchTemplate.name"] = Setting(name, origin)
    return found


def read_template(
    reading: FolderReading, resource: ConfiguredResource | None, *, followed: bool = True
) -> WrittenTemplate:
    """Read a template. A group that ignores changes to its reference has not `followed` it."""
    if resource is None:
        return WrittenTemplate()
    is_template = resource.type == TEMPLATE
    reader: FieldReader = resources.launch_configuration
    if is_template:
        reader = further.whole_launch_template
    ignored = ALL_IGNORED
    if followed:
        ignored = IgnoreChanges(resource.ignore_changes)
    image = resource.body.get("image_id")
    keys = [key for key in resources.USER_DATA if filled(resource.body.get(key)) is not False]
    value = resource.body.get(keys[0]) if keys else None
    found = WrittenTemplate(
        settings_of(reader, resource.body, ignored),
        custom_ami=filled(image) is not False,
        os=reading.image_os(image) if image else None,
        ignore_changes=frozenset(ignored.among(reader(reading.applied(resource.address)))),
        sensitive=_is_sensitive(reading, value),
        passed_over=passed_over.written(attributes(resource.body)),
    )
    removed = {"keyName": further.REMOVED_UNLESS_WRITTEN["keyName"]}
    if is_template:
        removed = further.REMOVED_UNLESS_WRITTEN
    complete = frozenset(name for name, path in removed.items() if not ignored.covers(*path))
    found = replace(found, complete=complete)
    if any(ignored.covers(key) for key in resources.USER_DATA):
        return replace(found, ignore_changes=found.ignore_changes | {"userData"})
    if value is None and found.custom_ami:
        return found  # the live text is what joins the nodes, and must not be called surplus
    if value is None:
        return replace(found, allowed_user_data=(DeclaredUserData(b"", resource.origin),))
    declared = _content(reading, value, encoded=is_template or keys[0] == "user_data_base64")
    if declared is None:
        untold = {"userData": Setting(unknown(value), value.origin)}
        return replace(found, settings=found.settings | untold)
    if filled(image) is None:  # whether EKS adds its join step cannot be told
        return replace(found, user_data=(declared,))
    return replace(found, user_data=(declared,), rendered=declared)


def _is_sensitive(reading: FolderReading, value: Value | None) -> bool:
    while value and value.encoded:
        value = value.encoded.value
    if renderer := reading.resource_behind(value, *_CLOUDINIT, "data.template_file"):
        return holds_secret(renderer.body)
    return holds_secret(value)


def _content(reading: FolderReading, value: Value, *, encoded: bool) -> DeclaredUserData | None:
    """Return the bytes that a node receives. The last base64 is only how they travel."""
    declared, steps = _traced(reading, value)
    if declared is None:
        return None
    if encoded and not steps and not reading.resource_behind(value, *_CLOUDINIT):
        raw = resources.launch_template_user_data({"user_data": value.text}).value
        if not isinstance(raw, bytes):
            return None
        return DeclaredUserData(raw, value.origin)
    for step in steps[:-1]:
        declared = replace(declared, raw=step(declared.raw))
    return declared


def _traced(
    reading: FolderReading, value: Value
) -> tuple[DeclaredUserData | None, tuple[_Encoding, ...]]:
    """Return a text where it is written, and the encodings that lead from it to `value`."""
    if value.encoded and value.encoded.function in _ENCODINGS:
        declared, steps = _traced(reading, value.encoded.value)
        return declared, steps + _ENCODINGS[value.encoded.function]
    if source := reading.resource_behind(value, *_CLOUDINIT):
        parts = members(source.body.get("part"))
        content = multipart(map(written_part, parts))
        declared = declared_text(content, value, *contents_of(parts), whole=HOLE not in content)
        declared = replace(declared, origin=replace(source.origin, pieces=declared.origin.pieces))
        if not flag(source.body.get("base64_encode"), default=True):
            return declared, ()
        if flag(source.body.get("gzip"), default=True):
            return declared, _ENCODINGS["base64gzip"]
        return declared, _ENCODINGS["base64encode"]
    if not filled(value) or value.text is None:
        return None, ()
    # A hole may stand for any number of lines, so the rest is all that the live text must have.
    return declared_text(value.text, value, whole=HOLE not in value.text), ()
