"""Reads the own intent file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from auditor.core.documents import Document, KeyPath
from auditor.core.errors import InputError
from auditor.core.files import read_bytes
from auditor.core.intent import (
    ClusterIntent,
    DeclaredAddon,
    DeclaredGroup,
    DeclaredPrincipal,
    DeclaredUserData,
    SourceKind,
    Via,
)
from auditor.core.karpenter import CLASSES, POOLS
from auditor.core.schema import validate_versioned
from auditor.core.settings import Json, Origin, Setting, policy
from auditor.intent.karpenter import WrittenSpec, text_origin
from auditor.intent.nested import bottlerocket_fragment, leaves
from auditor.intent.own_format import CLUSTER_ARN, SPEC_SECTIONS, VERSION, IntentFile
from auditor.userdata.decode import decode

_FREE_FORM = ("kubelet", "bottlerocket")  # no model gives these their types, so YAML does
_SECTIONS = (
    "scaling",
    "volumes",
    "metadata",
    "launchTemplate",
    "labels",
    "taints",
    "tags",
    "cluster",
    *_FREE_FORM,
)
_ARN_KEYS: dict[Via, str] = {
    "mapRoles": "rolearn",
    "mapUsers": "userarn",
    "accessEntries": "principalArn",
}
_MAKES_COMPLETE = {
    "nodeGroups": ("groups",),
    "nodePools": (POOLS,),
    "ec2NodeClasses": (CLASSES,),
    "nodeClasses": (CLASSES,),
    "awsAuth": ("mapRoles", "mapUsers", "mapAccounts"),
    "accessEntries": ("accessEntries",),
}


def read_clusters(documents: Iterable[Document]) -> list[ClusterIntent]:
    """Return what the documents of an intent file declare for each cluster."""
    intents = []
    for document in documents:
        file = validate_versioned(IntentFile, document, VERSION)
        clusters = file.model_dump(by_alias=True, exclude_unset=True)["clusters"] or {}
        intents += [_cluster(document, key, cluster or {}) for key, cluster in clusters.items()]
    return intents


def _cluster(document: Document, key: str, cluster: Json) -> ClusterIntent:
    path = "clusters", key
    address = {"name": key} | cluster
    if arn := CLUSTER_ARN.fullmatch(key):
        address = arn.groupdict()
    groups = [
        _group(document, (*path, "nodeGroups", name), group or {})
        for name, group in (cluster.get("nodeGroups") or {}).items()
    ]
    for section in SPEC_SECTIONS:
        groups += [_spec(document, path, section, name) for name in cluster.get(section) or {}]
    complete = {name for section in cluster for name in _MAKES_COMPLETE.get(section, ())}
    intent = ClusterIntent(
        kind=SourceKind.OWN,
        origin=document.origin(*path),
        name=address["name"],
        account=address.get("account"),
        region=address.get("region"),
        settings=_cluster_settings(document, path, cluster),
        addons=tuple(
            _addon(document, (*path, "addons", name), addon or {})
            for name, addon in (cluster.get("addons") or {}).items()
        ),
        groups=tuple(groups),
        principals=tuple(_principals(document, path, cluster)),
        complete=frozenset(complete),
    )
    if cluster.get("partial"):
        return intent.as_partial()
    return intent


def _cluster_settings(document: Document, path: KeyPath, cluster: Json) -> dict[str, Setting]:
    settings = {}
    for key in ("version", "authenticationMode", "endpoint", "logging"):
        for keys, value in leaves(cluster.get(key), (key,)):
            if isinstance(value, list):
                value = sorted(set(value))
            if value is not None:
                settings[".".join(keys)] = Setting(value, document.origin(*path, *keys))
    return settings


def _addon(document: Document, path: KeyPath, addon: Json) -> DeclaredAddon:
    settings = {}
    if addon.get("version") not in (None, "latest"):
        settings["version"] = Setting(addon["version"], document.origin(*path, "version"))
    if addon.get("configuration"):
        at = *path, "configuration"
        settings["configuration"] = Setting(document.at(*at), document.origin(*at))
    return DeclaredAddon(name=str(path[-1]), origin=document.origin(*path), settings=settings)


def _group(document: Document, path: KeyPath, group: Json) -> DeclaredGroup:
    settings = {}
    secrets = []
    for key, value in group.items():
        if key in ("userData", "userDataFile") or (key in _SECTIONS and not value):
            continue
        if key in _FREE_FORM:
            value = _as_spelt(document, (*path, key))
        elif key == "volumes":
            value = {device: volume or {} for device, volume in value.items()}
        elif isinstance(value, list):
            value = sorted(set(value))
        for keys, leaf in leaves(value, (key,)):
            setting = Setting(leaf, document.origin(*path, *keys))
            if key == "bottlerocket" and (secret := _as_secret(keys[1:], setting)):
                secrets.append(secret)
            else:
                settings[".".join(keys)] = setting
    return DeclaredGroup(
        name=str(path[-1]),
        origin=document.origin(*path),
        settings=settings,
        complete=frozenset({"labels", "taints"} & group.keys()),
        user_data=(*_user_data(document, path, group), *secrets),
    )


def _spec(document: Document, cluster: KeyPath, section: str, name: str) -> DeclaredGroup:
    path = *cluster, section, name
    written = WrittenSpec(
        kind=SPEC_SECTIONS[section],
        name=name,
        spec=document.at(*path) or {},
        origin=document.origin(*path),
        origin_at=lambda inner: document.origin(*path, *inner),
        user_data_origin=text_origin(document, *path, "userData"),
    )
    return written.declared()


def _as_spelt(document: Document, path: KeyPath) -> Json:
    """Return a free-form value, with text where YAML would change a word: `1.30`, `0644`, `off`."""
    value = document.at(*path)
    if isinstance(value, dict):
        return {key: _as_spelt(document, (*path, key)) for key in value}
    if isinstance(value, list):
        return [_as_spelt(document, (*path, index)) for index in range(len(value))]
    written = document.written(*path)
    if isinstance(value, bool) and written.lower() not in ("on", "off"):
        return value
    if value is None or str(value) == written:
        return value
    return written


def _as_secret(keys: tuple[str, ...], setting: Setting) -> DeclaredUserData | None:
    """Return a Bottlerocket setting as user data if it holds a credential, to have it redacted."""
    fragment = bottlerocket_fragment(keys, setting.value, setting.origin)
    if decode(fragment.raw, "").secrets:
        return fragment
    return None


def _user_data(document: Document, path: KeyPath, group: Json) -> Iterator[DeclaredUserData]:
    if name := group.get("userDataFile"):
        if document.file.startswith("s3://"):
            cause = "userDataFile needs an intent file on disk; use userData"
            raise document.error(cause, *path, "userDataFile")
        file = Path(document.file).parent / name
        try:
            yield DeclaredUserData(
                read_bytes(str(file.absolute())), Origin(str(file), 1, verbatim=True)
            )
        except InputError as error:
            # The name is not quoted: a script that was meant for userData may stand there.
            cause = f"userDataFile {error.cause} (its path is relative to this file)"
            raise document.error(cause, *path, "userDataFile") from None
    elif "userData" in group:
        origin = document.text_origin(*path, "userData")
        yield DeclaredUserData((group["userData"] or "").encode(), origin)


def _principals(document: Document, path: KeyPath, cluster: Json) -> Iterator[DeclaredPrincipal]:
    for via, entries in (cluster.get("awsAuth") or {}).items():
        for index, entry in enumerate(entries or ()):
            yield _principal(document, (*path, "awsAuth", via, index), via, entry)
    for index, entry in enumerate(cluster.get("accessEntries") or ()):
        yield _principal(document, (*path, "accessEntries", index), "accessEntries", entry)


def _principal(document: Document, path: KeyPath, via: Via, entry: Json) -> DeclaredPrincipal:
    if via == "mapAccounts":
        return DeclaredPrincipal(arn=entry, via=via, origin=document.origin(*path))
    values = {key: value for key, value in entry.items() if key != _ARN_KEYS[via]}
    if "groups" in values:
        values["groups"] = sorted(set(values["groups"] or ()))
    if via == "accessEntries":  # one that lists no policies declares that it has none
        policies = values.get("policies") or ()
        values["policies"] = sorted(
            {policy(item["name"], item.get("namespaces") or ()) for item in policies}
        )
    return DeclaredPrincipal(
        arn=entry[_ARN_KEYS[via]],
        via=via,
        origin=document.origin(*path),
        settings={
            key: Setting(value, document.origin(*path, key)) for key, value in values.items()
        },
    )
