"""The values of a group or a cluster that cannot work, alone or together, whatever is live."""

from collections.abc import Iterator
from dataclasses import dataclass

from auditor.core.hardware import Architecture, ami_type_architecture, instance_architecture
from auditor.core.intent import GroupKind
from auditor.core.settings import LAST_AL2_MINOR, OS, Json, Origin, Settings, lookup
from auditor.core.text import series
from auditor.model.compare import NOT_SET
from auditor.model.nodes.images import has_image, minor
from auditor.userdata.kubelet.validation import check_settings


@dataclass(frozen=True, kw_only=True)
class Conflict:
    """A value that AWS or the kubelet refuses."""

    setting: str
    message: str
    fix: str
    value: Json
    needed: str  # what would work in its place
    origin: Origin | None = None


def conflicts_in(
    settings: Settings, kind: GroupKind | None, cluster_version: str | None
) -> Iterator[Conflict]:
    """Yield the conflicts among the values that are given and known. No default is assumed."""
    version = cluster_version
    if own := lookup(settings, "version"):
        version = None
        if own.known:
            version = str(own.value)
    yield from _bounds(settings)
    # With an image of the group's own, its type and version only choose the form of the user data.
    if not lookup(settings, "imageId"):
        yield from _missing_image(settings, version)
        yield from _architectures(settings, kind)
        yield from _ahead_of_cluster(settings, cluster_version)
    if kind in ("managed", "self-managed"):
        yield from _labels_and_taints(settings, version)


def cluster_conflicts(settings: Settings) -> Iterator[Conflict]:
    """Yield the conflicts among a cluster's own values. No default is assumed."""
    public = settings.get("endpoint.public", NOT_SET)
    private = settings.get("endpoint.private", NOT_SET)
    if public.value is False and private.value is False:
        yield Conflict(
            setting="endpoint.private",
            message="The public and the private endpoint are both off, which EKS refuses.",
            fix="Turn the private endpoint on, or leave the public one on.",
            value=False,
            needed="true",
            origin=private.origin,
        )


def _bounds(settings: Settings) -> Iterator[Conflict]:
    low = settings.get("scaling.min", NOT_SET)
    high = settings.get("scaling.max", NOT_SET)
    if isinstance(low.value, int) and isinstance(high.value, int) and low.value > high.value:
        yield Conflict(
            setting="scaling.min",
            message=f"The minimum size, {low.value}, is above the maximum, {high.value}, which "
            "AWS refuses.",
            fix="Lower the minimum, or raise the maximum.",
            value=low.value,
            needed=f"at most {high.value}",
            origin=low.origin,
        )


def _missing_image(settings: Settings, version: str | None) -> Iterator[Conflict]:
    image = settings.get("amiType") or settings.get("amiFamily")
    if not (image and version and isinstance(image.value, str)):
        return
    is_al2 = OS.AL2 in (image.value, OS.of_ami_type(image.value))
    if is_al2 and not has_image(OS.AL2, version):
        yield Conflict(
            setting="amiType",
            message=f"There is no Amazon Linux 2 image for Kubernetes {version}. The last is for "
            f"1.{LAST_AL2_MINOR}.",
            fix="Move the group to AL2023 or Bottlerocket. Rewrite any user data with it: neither "
            "has bootstrap.sh.",
            value=image.value,
            needed="AL2023 or Bottlerocket",
            origin=image.origin,
        )


def _architectures(settings: Settings, kind: GroupKind | None) -> Iterator[Conflict]:
    types = settings.get("instanceTypes", NOT_SET)
    if not isinstance(types.value, list):
        return
    names: dict[Architecture, list[str]] = {}
    for name in types.value:
        if architecture := instance_architecture(str(name)):
            names.setdefault(architecture, []).append(name)
    ami_type = settings.get("amiType", NOT_SET).value
    wanted = None
    if isinstance(ami_type, str):
        wanted = ami_type_architecture(ami_type)
    if len(names) > 1 and kind == "self-managed":
        return  # an ASG can give each type a template of its own
    if wanted and names.keys() - {wanted}:
        (other,) = names.keys() - {wanted}
        message = f"{ami_type} is an {wanted} image, and cannot start {series(names[other])}"
        message += f" ({other})."
    elif len(names) > 1 and kind == "managed":
        both = " and ".join(f"{series(names[each])} ({each})" for each in Architecture)
        message = f"A managed group has one image, and none can start both {both}."
    else:
        return
    yield Conflict(
        setting="instanceTypes",
        message=message,
        fix="Use instance types of the image's architecture, or an image of theirs. Two "
        "architectures take two groups.",
        value=types.value,
        needed=f"types for {wanted or 'one architecture'}",
        origin=types.origin,
    )


def _ahead_of_cluster(settings: Settings, cluster_version: str | None) -> Iterator[Conflict]:
    version = settings.get("version", NOT_SET)
    ours, theirs = minor(str(version.value)), minor(cluster_version)
    if ours and theirs and ours > theirs:
        yield Conflict(
            setting="version",
            message=f"The group's Kubernetes version is ahead of the cluster's, {cluster_version}.",
            fix="Upgrade the control plane first.",
            value=version.value,
            needed=f"at most {cluster_version}",
            origin=version.origin,
        )


def _labels_and_taints(settings: Settings, version: str | None) -> Iterator[Conflict]:
    given = {name: settings[name] for name in settings if name.startswith(("labels.", "taints."))}
    for name, refusal in check_settings(given, version, whole=False):
        yield Conflict(
            setting=name,
            message=refusal.message,
            fix=refusal.fix,
            value=given[name].value,
            needed="what the kubelet accepts",
            origin=given[name].origin,
        )
