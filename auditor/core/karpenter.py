"""Karpenter's and Auto Mode's objects as settings. Manifests and live objects are read alike."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from auditor.core.documents import KeyPath
from auditor.core.intent import DeclaredGroup, GroupKind
from auditor.core.masking import mask_value
from auditor.core.settings import HOLE, OS, Json, Unknown, taint, taint_settings
from auditor.core.snapshot import ABSENT, ClusterSnapshot, Reply
from auditor.core.values import quantity

POOLS = "pools"  # their key in a ClusterIntent's `complete`
CLASSES = "classes"
POOL_LABEL = "karpenter.sh/nodepool"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
CUSTOM_FAMILY = "Custom"


@dataclass(frozen=True)
class CustomResource:
    """One of the kinds of object that the two controllers serve."""

    kind: str
    api_group: str
    plural: str


NODE_POOL = CustomResource("NodePool", "karpenter.sh", "nodepools")
NODE_CLAIM = CustomResource("NodeClaim", "karpenter.sh", "nodeclaims")
EC2_CLASS = CustomResource("EC2NodeClass", "karpenter.k8s.aws", "ec2nodeclasses")
AUTO_CLASS = CustomResource("NodeClass", "eks.amazonaws.com", "nodeclasses")
DECLARABLE: dict[CustomResource, GroupKind] = {
    NODE_POOL: "nodepool",
    EC2_CLASS: "ec2nodeclass",
    AUTO_CLASS: "nodeclass",
}


@dataclass(frozen=True)
class UnreadManifest(Unknown):
    """A manifest that may be of any kind, so it is worth a word only if the cluster has pools."""


class SpecField(NamedTuple):
    """A setting's value, and where in `spec` it stands."""

    value: Json | Unknown
    path: KeyPath


_Fields: TypeAlias = Iterator[tuple[str, SpecField]]
_UNRESOLVED = Unknown("a placeholder stands in it")
_GIB = 2**30
_RENAMED = {
    "role": "nodeRole",
    "metadataOptions.httpPutResponseHopLimit": "metadata.hopLimit",
    "ephemeralStorage.size": "diskSize",
}
_PREFIXES = {
    "template.metadata.labels": "labels",
    "template.spec.": "",
    "metadataOptions.": "metadata.",
}
_EBS_FIELDS = {"volumeSize": "size", "volumeType": "type"}
_SIZES = (("ebs", "volumeSize"), ("ephemeralStorage", "size"))
_ENTRY_DEFAULTS: dict[str, dict[str, Json]] = {"disruption.budgets": {"nodes": "10%"}}
_MOVED_IN_V1 = {
    "kubelet.": "spec.kubelet of the EC2NodeClass",
    "disruption.expireAfter": "spec.template.spec.expireAfter",
}
_MAPS = ("labels", "tags", "kubelet", "limits")
# These name things, by words that may look generated.
_NAMES = ("role", "instanceProfile", "nodeClassRef", "requirements", "blockDeviceMappings")


def node_classes(snapshot: ClusterSnapshot) -> list[Reply]:
    """Return the cluster's classes of both kinds, as far as they were read."""
    by_plural = snapshot.karpenter.value or {}
    reads = [by_plural.get(kind.plural, ABSENT) for kind in (EC2_CLASS, AUTO_CLASS)]
    return [reply for read in reads for reply in read.value or ()]


def class_role(snapshot: ClusterSnapshot, node_class: Reply) -> str | None:
    """Return the ARN of the role that a class names. A class gives no path, so it has none."""
    name = str(node_class.get("spec", {}).get("role", "")).rpartition("/")[2]
    if not (name and snapshot.partition):
        return None
    return f"arn:{snapshot.partition}:iam::{snapshot.place.account}:role/{name}"


def spec_fields(spec: Json) -> dict[str, SpecField]:
    """Return the settings of a pool's or a class's `spec`, all but the user data.

    A declared spec may be of any shape, and may hold HOLE or an Unknown anywhere.
    """
    fields = {}
    for name, field in _fields_at(spec, ()):
        unknown = _unknown_in(field.value)
        if HOLE in name:
            fields[f"{name.partition(HOLE)[0]}*"] = SpecField(_UNRESOLVED, field.path)
        elif unknown:
            fields[name] = SpecField(unknown, field.path)
        elif field.path[-2:] in _SIZES:
            fields[name] = SpecField(_gibibytes(field.value), field.path)
        else:
            fields[name] = field
    fields.pop("nodeClassRef.apiVersion", None)  # v1beta1's, which v1 spells as `group`
    return fields


def settings_under(path: KeyPath) -> set[str]:
    """Return globs that cover the settings at or below a path in `spec`."""
    if path[:1] == ("blockDeviceMappings",):
        return {"volumes.*", "diskSize"}
    if path == ("metadataOptions",):
        return {"metadata.*"}
    if len(path) < 3 and path[:1] in ((), ("template",)):
        return {"*"}  # the names of a template's settings have nothing in common
    return {_name_of(path), f"{_name_of(path)}.*"}


def place_in_v1(declared: DeclaredGroup, setting: str) -> str | None:
    """Return where a setting belongs, if a v1 pool declares it where v1beta1 had it."""
    if (declared.kind, declared.api_version) != (DECLARABLE[NODE_POOL], "v1"):
        return None
    if setting not in declared.settings:
        return None
    return next((new for old, new in _MOVED_IN_V1.items() if setting.startswith(old)), None)


def masked_spec(spec: Mapping[str, Json]) -> dict[str, Json]:
    """Return a spec with its credentials masked. Labels, taints and tags are masked on entry."""
    masked = dict(spec)
    for key, value in spec.items():
        if key in (*_NAMES, "labels", "taints", "tags", "userData") or key.endswith("Terms"):
            continue
        if isinstance(value, Mapping):
            masked[key] = masked_spec(value)
        else:
            masked[key] = mask_value(key, value)
    return masked


def family_of(spec: Mapping[str, Json]) -> str | None:
    """Return an EC2NodeClass's image family, if it can be told."""
    family = spec.get("amiFamily") or alias_of(spec)
    if isinstance(family, str) and HOLE not in family:
        return family
    return None


def alias_of(spec: Mapping[str, Json]) -> str | None:
    """Return the family in a class's image alias: `al2023` for `al2023@latest`."""
    for alias, _, _ in _entries(spec.get("amiSelectorTerms"), "alias", ()):
        if alias != HOLE:
            return alias.partition("@")[0]
    return None


def family_system(family: str | None) -> OS | None:
    """Return the OS of a family or an alias. Custom and Ubuntu have none."""
    name = (family or "").lower()
    if name.startswith(OS.WINDOWS):
        return OS.WINDOWS
    return next((system for system in OS if system == name), None)


def _fields_at(value: Json, path: KeyPath) -> _Fields:
    name = _name_of(path)
    if value is None or path == ("userData",):
        return
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _fields_at(item, (*path, key))
    elif name in ("taints", "startupTaints", "requirements"):
        yield from _keyed_entries(name, value, path)
    elif name == "blockDeviceMappings":
        yield from _volumes(value, path)
    elif name in _MAPS and _unknown_in(value):
        yield f"{name}.*", SpecField(value, path)
    elif isinstance(value, list):
        yield name, SpecField([_as_stored(name, entry) for entry in value], path)
    else:
        yield name, SpecField(value, path)


def _as_stored(setting: str, entry: Json) -> Json:
    """Return a list's entry as the API server keeps it: less its nulls, and with its defaults."""
    if not isinstance(entry, Mapping):
        return entry
    written = {key: value for key, value in entry.items() if value is not None}
    return _ENTRY_DEFAULTS.get(setting, {}) | written


def _name_of(path: KeyPath) -> str:
    name = ".".join(map(str, path))
    if name in _RENAMED:
        return _RENAMED[name]
    for prefix, short in _PREFIXES.items():
        if name.startswith(prefix):
            return short + name.removeprefix(prefix)
    return name


def _entries(value: Json, key: str, path: KeyPath) -> Iterator[tuple[str, Json, KeyPath]]:
    """Yield a list's entries by their `key`. One that has none goes by HOLE."""
    if not isinstance(value, list):
        yield HOLE, {}, path
        return
    for index, entry in enumerate(value):
        if isinstance(entry, Mapping) and isinstance(entry.get(key), str):
            yield entry[key], entry, (*path, index)
        else:
            yield HOLE, {}, (*path, index)


def _keyed_entries(family: str, value: Json, path: KeyPath) -> _Fields:
    """Yield one setting for each key of a list of taints or requirements."""
    by_key: defaultdict[str, list[Json]] = defaultdict(list)
    paths: dict[str, KeyPath] = {}
    for key, entry, at in _entries(value, "key", path):
        by_key[key].append(entry)
        paths.setdefault(key, at)
        if "minValues" in entry:
            yield f"{family}.{key}.minValues", SpecField(entry["minValues"], (*at, "minValues"))
    for key, entries in by_key.items():
        joined: Json
        if unknown := _unknown_in(entries):
            joined = unknown
        elif family == "requirements":
            joined = _requirement(entries)
        else:
            specs = [taint(_text(one.get("value")), _text(one.get("effect"))) for one in entries]
            (joined,) = taint_settings((key, spec) for spec in specs).values()
        yield f"{family}.{key}", SpecField(joined, paths[key])


def _requirement(entries: list[Json]) -> list[str]:
    """Return the values of a lone `In`, or else each condition in words: `Gt 2`, `NotIn a b`."""
    conditions = []
    for entry in entries:
        values = entry.get("values") or []
        if not isinstance(values, list):
            values = [values]
        members = sorted(set(map(_text, values)))
        if len(entries) == 1 and entry.get("operator") == "In":
            return members
        conditions.append(" ".join([_text(entry.get("operator")), *members]))
    return sorted(conditions)


def _volumes(value: Json, path: KeyPath) -> _Fields:
    for device, entry, at in _entries(value, "deviceName", path):
        ebs = entry.get("ebs") or {}
        if HOLE in device:
            yield f"volumes.{HOLE}", SpecField(_UNRESOLVED, at)
        elif not isinstance(ebs, Mapping):
            yield f"volumes.{device}.{HOLE}", SpecField(_UNRESOLVED, at)
        else:
            for key, item in ebs.items():
                if item is not None:
                    name = f"volumes.{device}.{_EBS_FIELDS.get(key, key)}"
                    yield name, SpecField(item, (*at, "ebs", key))
        if entry.get("rootVolume") is not None:
            field = SpecField(entry["rootVolume"], (*at, "rootVolume"))
            yield f"volumes.{device}.rootVolume", field


def _gibibytes(size: Json) -> Json:
    """Karpenter rounds a size up to whole GiB."""
    number = quantity(str(size))
    if number is None:
        return size
    return math.ceil(number / _GIB)


def _text(value: Json) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _unknown_in(value: Json) -> Unknown | None:
    """Return why a part of the value cannot be told, if there is such a part."""
    if isinstance(value, Unknown):
        return value
    if isinstance(value, str) and HOLE in value:
        return _UNRESOLVED
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return next(filter(None, map(_unknown_in, value)), None)
    return None
