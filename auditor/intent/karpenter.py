"""NodePools, EC2NodeClasses and Auto Mode's NodeClasses as intent, wherever they are written."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from auditor.core.documents import Document, KeyPath
from auditor.core.errors import InputError
from auditor.core.findings import Gap, GapSource
from auditor.core.intent import ClusterIntent, DeclaredGroup, DeclaredUserData, Intent, SourceKind
from auditor.core.karpenter import (
    CLASSES,
    CUSTOM_FAMILY,
    DECLARABLE,
    EC2_CLASS,
    NODE_POOL,
    POOLS,
    CustomResource,
    alias_of,
    family_of,
    family_system,
    masked_spec,
    spec_fields,
)
from auditor.core.settings import HOLE, OS, Cause, Json, Origin, Setting, Unknown
from auditor.intent import placeholders
from auditor.intent.kubernetes_objects import KubernetesObject
from auditor.userdata.formats import detect_os

_RETIRED_KINDS = (("Provisioner", NODE_POOL.api_group), ("AWSNodeTemplate", EC2_CLASS.api_group))
_COMPLETE = {
    "labels": ("template", "metadata", "labels"),
    "taints": ("template", "spec", "taints"),
    "requirements": ("template", "spec", "requirements"),
}
# Those of Helm and Jinja, Terraform's with blanks, and Flux's escape, which others leave as it is.
_OTHER_PLACEHOLDER = re.compile(r"\{\{[^{}\n]{0,200}\}\}|\$\{ [^{}\n]{0,200}\}|\$\$\{\w+\}")
_ASSIGNED = re.compile(r"\b(\w+)=|\b(?:for|read(?: -\w+)*) (\w+)")


@dataclass(frozen=True, kw_only=True)
class WrittenSpec:
    """The `spec` of one pool or class, in any kind of file. It may hold HOLE and Unknowns."""

    kind: CustomResource
    name: Json
    spec: Json
    origin: Origin
    origin_at: Callable[[KeyPath], Origin]  # of a value in `spec`
    user_data_origin: Origin  # of its first line
    api_version: str | None = None

    def declared(self) -> DeclaredGroup:
        """Return what it declares. Raises InputError if the API server would refuse its shape."""
        if isinstance(self.spec, Unknown) or self.spec == HOLE:
            return self._named(settings={"*": Setting(_as_unknown(self.spec), self.origin)})
        if not isinstance(self.spec, Mapping):
            raise self._error(f"the `spec` of this {self.kind.kind} must be a mapping", self.origin)
        settings = {
            name: Setting(field.value, self.origin_at(field.path))
            for name, field in spec_fields(masked_spec(self.spec)).items()
        }
        complete = {family for family, path in _COMPLETE.items() if _is_written(self.spec, path)}
        group = replace(self._named(settings=settings), complete=frozenset(complete))
        if self.kind is EC2_CLASS:
            return self._with_user_data(group)
        return group

    def _named(self, settings: Mapping[str, Setting]) -> DeclaredGroup:
        name, live_name = str(self.name), None
        if self.name is None or isinstance(self.name, Mapping | list):
            raise self._error(f"this {self.kind.kind} needs `metadata.name`", self.origin)
        if isinstance(self.name, Unknown):
            name, live_name = "*", self.name
        elif HOLE in name:
            name, live_name = name.replace(HOLE, "*"), _as_unknown(name)
        return DeclaredGroup(
            name=name,
            live_name=live_name,
            origin=self.origin,
            kind=DECLARABLE[self.kind],
            api_version=self.api_version,
            settings=settings,
        )

    def _with_user_data(self, group: DeclaredGroup) -> DeclaredGroup:
        text, origin = self.spec.get("userData"), self.user_data_origin
        group = replace(group, os=self._system(), custom_ami=family_of(self.spec) == CUSTOM_FAMILY)
        if text is None:
            return group
        if isinstance(text, Unknown) or text == HOLE:
            unknown = _as_unknown(text)
            return replace(
                group,
                settings={**group.settings, "userData": Setting(unknown, origin)},
                sensitive=unknown.cause is Cause.SENSITIVE,
            )
        if not isinstance(text, str):
            raise self._error("userData must be text: write `userData: |`", origin)
        return replace(group, user_data=(DeclaredUserData(text.encode(errors="replace"), origin),))

    def _system(self) -> OS | None:
        family = family_of(self.spec)
        if family != CUSTOM_FAMILY:
            return family_system(family)
        return family_system(alias_of(self.spec)) or detect_os(str(self.spec.get("userData")))

    def _error(self, cause: str, origin: Origin) -> InputError:
        return InputError(cause, origin.file, origin.line)


def kind_of(body: Json) -> CustomResource | None:
    """Return which of the kinds that can be declared an object is."""
    return next(
        (kind for kind in DECLARABLE if _type_of(body) == (kind.kind, kind.api_group)), None
    )


def is_retired(body: Json) -> bool:
    """Return whether an object is of a kind that Karpenter gave up in release 0.32."""
    return _type_of(body) in _RETIRED_KINDS


def in_object(
    kind: CustomResource,
    body: Mapping[str, Json],
    origin_at: Callable[[KeyPath], Origin],
    user_data_origin: Origin,
) -> WrittenSpec:
    """Return the spec of a whole object. `origin_at` takes a path in that object."""
    name = body.get("metadata")
    if isinstance(name, Mapping):
        name = name.get("name")
    elif not isinstance(name, Unknown):
        name = None
    return WrittenSpec(
        kind=kind,
        name=name,
        spec=body.get("spec") or {},
        origin=origin_at(()),
        origin_at=lambda path: origin_at(("spec", *path)),
        user_data_origin=user_data_origin,
        api_version=str(body.get("apiVersion")).rpartition("/")[2],
    )


def text_origin(document: Document, *path: str | int) -> Origin:
    """Return where the text at a path starts, or where it would stand."""
    if path in document.scalars:
        return document.text_origin(*path)
    return document.origin(*path)


def read_manifests(objects: Iterable[KubernetesObject], variables: Mapping[str, str]) -> Intent:
    """Return the pools and classes among the objects, as one declaration for each file."""
    by_file: dict[str, list[DeclaredGroup]] = {}
    retired: dict[str, None] = {}
    for item in objects:
        body = {**item.body, "kind": item.kind}
        if kind := kind_of(body):
            group = _in_manifest(kind, item, variables).declared()
            by_file.setdefault(item.document.file, []).append(group)
        elif is_retired(body):
            retired[item.document.file] = None
    clusters = tuple(
        ClusterIntent(
            kind=SourceKind.MANIFEST,
            origin=groups[0].origin,
            name=None,
            groups=tuple(groups),
            complete=completed_by(groups),
        )
        for groups in by_file.values()
    )
    reason = "its Provisioners and AWSNodeTemplates, from before Karpenter 0.32, are not read"
    gaps = (Gap(source=GapSource.INTENT, what=f"intent {file}", reason=reason) for file in retired)
    return Intent(clusters, tuple(gaps))


def completed_by(groups: Iterable[DeclaredGroup]) -> frozenset[str]:
    """Return the lists that these declarations make complete: the pools, the classes or both."""
    lists = set()
    for group in groups:
        if group.kind == DECLARABLE[NODE_POOL]:
            lists.add(POOLS)
        else:
            lists.add(CLASSES)
    return frozenset(lists)


def _in_manifest(
    kind: CustomResource, item: KubernetesObject, variables: Mapping[str, str]
) -> WrittenSpec:
    document, depth = item.document, len(item.path)
    texts = {}
    for path, scalar in document.scalars.items():
        if path[:depth] == item.path:
            text = _filled(scalar.value, variables, is_user_data=path[-1] == "userData")
            if text != scalar.value:
                texts[path] = text
    return in_object(
        kind,
        _with_keys_filled(document.rewritten(texts).at(*item.path), variables),
        lambda path: document.origin(*item.path, *path),
        text_origin(document, *item.path, "spec", "userData"),
    )


def _with_keys_filled(value: Json, variables: Mapping[str, str]) -> Json:
    """Fill in keys too, as in the tag `kubernetes.io/cluster/${CLUSTER_NAME}`."""
    if isinstance(value, list):
        return [_with_keys_filled(item, variables) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        _filled(key, variables, is_user_data=False): _with_keys_filled(item, variables)
        for key, item in value.items()
    }


def _filled(text: str, variables: Mapping[str, str], *, is_user_data: bool) -> str:
    """Return the text with its placeholders filled in, and HOLE for those that are left."""
    text = _OTHER_PLACEHOLDER.sub(HOLE, placeholders.fill(text, variables))
    if not is_user_data:
        return placeholders.with_holes(text)
    # A variable that the script itself sets is the script's own, and no placeholder.
    own = {name for found in _ASSIGNED.findall(text) for name in found}

    def hole(found: re.Match[str]) -> str:
        if (found["name"] or found["bare"]) in own:
            return found[0]
        return HOLE

    return placeholders.PLACEHOLDER.sub(hole, text)


def _type_of(body: Json) -> tuple[Json, str] | None:
    if not isinstance(body, Mapping):
        return None
    return body.get("kind"), str(body.get("apiVersion")).rpartition("/")[0]


def _is_written(spec: Json, path: tuple[str, ...]) -> bool:
    for step in path:
        if not isinstance(spec, Mapping) or step not in spec:
            return False
        spec = spec[step]
    return True


def _as_unknown(value: Json) -> Unknown:
    if isinstance(value, Unknown):
        return value
    return Unknown("a placeholder stands in it")
