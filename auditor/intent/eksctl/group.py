"""What eksctl makes of one node group of a ClusterConfig."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from auditor.core.documents import Document, KeyPath
from auditor.core.intent import DeclaredGroup, GroupKind
from auditor.core.settings import HOLE, OS, Json, Unknown, taint, taint_settings
from auditor.core.vocabulary import CPU_CREDITS, OTHER_DATA
from auditor.intent.eksctl import user_data
from auditor.intent.eksctl.format import ClusterConfig, Distribution, EksctlGroup, EksctlVolume
from auditor.intent.eksctl.placeholders import UNFILLED, setting_at
from auditor.intent.nested import leaves
from auditor.userdata.kubelet.config import config_settings

# The name of a setting, its value, and the key that gives it.
_Written: TypeAlias = Iterator[tuple[str, Json, KeyPath]]

# By the start of amiFamily, in any case: the OS, and the disk that volumeSize is for.
_FAMILIES: dict[str, tuple[OS | None, str]] = {
    "amazonlinux2023": (OS.AL2023, "/dev/xvda"),
    "amazonlinux2": (OS.AL2, "/dev/xvda"),
    "bottlerocket": (OS.BOTTLEROCKET, "/dev/xvdb"),
    "windows": (OS.WINDOWS, "/dev/sda1"),
    "ubuntu": (None, "/dev/sda1"),
}
_WITHOUT_AL2 = re.compile(r"1\.(3[3-9]|[4-9]\d)")  # versions of Kubernetes
_ROOT_DEVICE = Unknown("the root device of a custom image cannot be told; set volumeName")


def read_group(
    document: Document, path: KeyPath, kind: GroupKind, group: EksctlGroup, config: ClusterConfig
) -> DeclaredGroup:
    """Return the group at `path`, with only the settings that are written."""
    system, disk = _family(group, config.metadata.version)
    typed = document.at(*path)
    written = [*_instances(group, typed), *_disks(group, system, disk), *_kubelet(group, typed)]
    written.append(("subnets", _subnets(group, config.vpc.subnets.ids), ("subnets",)))
    if group.ami_family and system:
        written.append(("amiFamily", system.value, ("amiFamily",)))
    if kind == "managed":
        written += _managed(group)
    else:
        written += _distribution(group.instances_distribution)
        profile = (group.iam.instance_profile_arn or "").rpartition("/")[2]
        written.append(("instanceProfile", profile, ("iam", "instanceProfileARN")))
    # eksctl takes an empty value for no value, except that of a label or tag.
    written = [(name, value, key) for name, value, key in written if value not in (None, "", [])]
    written += _labels_tags_and_taints(group)
    settings = dict(
        setting_at(document, (*path, *key), name, value) for name, value, key in written
    )

    # eksctl removes no label or taint, so leaving the key out declares nothing.
    complete = set()
    if group.labels is not None and "labels.*" not in settings:
        complete.add("labels")
    has_taints = group.taint_list is not None or group.taint_map is not None
    if has_taints and "taints.*" not in settings:
        complete.add("taints")
    if (typed.get("ssh") or {}).get("allow") is False and not group.ssh.public_key_name:
        complete.add("keyName")

    joins_by_itself = kind == "self-managed" or _names_an_image(group)
    rendered = None
    if joins_by_itself and system is OS.AL2:
        rendered = user_data.text_without_join(document, path, group)
    return DeclaredGroup(
        name=group.name.replace(HOLE, "*"),
        live_name=UNFILLED if HOLE in group.name else None,
        origin=document.origin(*path),
        kind=kind,
        settings=settings,
        complete=frozenset(complete),
        subsets=frozenset({"securityGroups"}),
        passed_over=frozenset(group.unread_keys(typed)) - {"desiredCapacity"},
        user_data=user_data.fragments(document, path, group, system),
        os=system,
        custom_ami=joins_by_itself,
        rendered=rendered,
    )


def _family(group: EksctlGroup, version: str) -> tuple[OS | None, str]:
    """Return the group's OS, if it can be told, and the disk that volumeSize is for."""
    for start, family in _FAMILIES.items():
        if group.ami_family.lower().startswith(start):
            return family
    if group.ami_family or group.launch_template.id:
        return None, "/dev/xvda"
    return _default_os(group, version), "/dev/xvda"


def _default_os(group: EksctlGroup, version: str) -> OS | None:
    """Tell AL2 from AL2023, either of which is the default of some version of eksctl."""
    if not group.ami and _WITHOUT_AL2.fullmatch(version):
        return OS.AL2023
    override = (group.override_bootstrap_command or "").strip()
    if user_data.is_node_config(override):
        return OS.AL2023
    if override and not _WITHOUT_AL2.fullmatch(version):
        return OS.AL2  # for AL2023, eksctl takes nothing but a NodeConfig
    return None


def _names_an_image(group: EksctlGroup) -> bool:
    """Tell whether `ami` is an image, and not a way to look one up."""
    return group.ami.startswith(("ami-", HOLE))


def _instances(group: EksctlGroup, typed: Json) -> _Written:
    yield "scaling.min", group.min_size, ("minSize",)
    yield "scaling.max", group.max_size, ("maxSize",)
    if group.instance_type and group.instance_type != "mixed":
        yield "instanceTypes", [group.instance_type], ("instanceType",)
    yield "instanceTypes", sorted(set(group.instance_types)), ("instanceTypes",)
    mixed = group.instances_distribution.instance_types
    yield "instanceTypes", sorted(set(mixed)), ("instancesDistribution", "instanceTypes")
    if _names_an_image(group):
        yield "imageId", group.ami, ("ami",)
    attached = sorted(set(group.security_groups.attach_ids))
    yield "securityGroups", attached, ("securityGroups", "attachIDs")
    if HOLE in str((typed.get("ssh") or {}).get("allow")):
        yield "keyName", group.ssh.public_key_name, ("ssh", "allow")
    elif group.ssh.allow:
        yield "keyName", group.ssh.public_key_name, ("ssh", "publicKeyName")
    yield CPU_CREDITS, group.cpu_credits.lower(), ("cpuCredits",)
    monitoring = group.enable_detailed_monitoring
    yield f"{OTHER_DATA}.Monitoring.Enabled", monitoring, ("enableDetailedMonitoring",)
    yield f"{OTHER_DATA}.EbsOptimized", group.ebs_optimized, ("ebsOptimized",)
    placement = group.placement.group_name
    yield f"{OTHER_DATA}.Placement.GroupName", placement, ("placement", "groupName")
    yield "nodeRole", group.iam.instance_role_arn, ("iam", "instanceRoleARN")
    if group.disable_imds_v1 is not None:
        tokens = "required" if group.disable_imds_v1 else "optional"
        yield "metadata.httpTokens", tokens, ("disableIMDSv1",)
    if group.disable_pod_imds:
        yield "metadata.httpTokens", "required", ("disablePodIMDS",)
        yield "metadata.hopLimit", 1, ("disablePodIMDS",)


def _subnets(group: EksctlGroup, ids: dict[str, str]) -> list[str] | Unknown:
    """Return the ids of the group's subnets, which it may list by their names in `vpc`."""
    subnets = {ids.get(name, name) for name in group.subnets}
    if HOLE in str(subnets):
        return UNFILLED
    if not all(subnet.startswith("subnet-") for subnet in subnets):
        return Unknown("the file's `vpc.subnets` gives no id for one of its subnets")
    return sorted(subnets)


def _managed(group: EksctlGroup) -> _Written:
    if group.spot is not None:
        capacity = "SPOT" if group.spot else "ON_DEMAND"
        yield "capacityType", capacity, ("spot",)
    if group.instance_market_options.market_type == "capacity-block":
        yield "capacityType", "CAPACITY_BLOCK", ("instanceMarketOptions", "marketType")
    yield "releaseVersion", group.release_version, ("releaseVersion",)
    for key, value in group.update_config.model_dump(by_alias=True).items():
        yield f"updateConfig.{key}", value, ("updateConfig", key)
    yield "launchTemplate.id", group.launch_template.id, ("launchTemplate", "id")
    yield "launchTemplate.version", group.launch_template.version, ("launchTemplate", "version")


def _distribution(written: Distribution) -> _Written:
    section = "instancesDistribution"
    for key, value in written.model_dump(by_alias=True, exclude={"instance_types"}).items():
        yield f"{section}.{key[0].upper()}{key[1:]}", value, (section, key)


def _disks(group: EksctlGroup, system: OS | None, disk: str) -> _Written:
    # eksctl asks EC2 for a custom image's root device.
    guessed = not group.volume_name and _names_an_image(group) and system is not OS.BOTTLEROCKET
    for field, value, key in _volume(group):
        if field == "size" and not group.volume_name:
            yield "diskSize", value, key
        elif value is not None:
            name = _disk_setting(group.volume_name or disk, field)
            if guessed:
                yield name, _ROOT_DEVICE, key
            else:
                yield name, value, key
    for index, volume in enumerate(group.additional_volumes):
        if not volume.volume_name:
            continue
        for field, value, key in _volume(volume):
            name = _disk_setting(volume.volume_name, field)
            yield name, value, ("additionalVolumes", index, *key)


def _disk_setting(device: str, field: str) -> str:
    if field == "KmsKeyId":
        return f"{OTHER_DATA}.{device}.{field}"
    return f"volumes.{device}.{field}"


def _volume(volume: EksctlVolume) -> _Written:
    if volume.volume_size == 0:
        return  # eksctl then maps no disk at all
    yield "size", volume.volume_size, ("volumeSize",)
    yield "type", volume.volume_type, ("volumeType",)
    yield "encrypted", volume.volume_encrypted, ("volumeEncrypted",)
    yield "KmsKeyId", volume.volume_kms_key_id, ("volumeKmsKeyID",)
    if volume.volume_type in (None, "gp3", "io1", "io2"):
        yield "iops", volume.volume_iops, ("volumeIOPS",)
    if volume.volume_type in (None, "gp3"):
        yield "throughput", volume.volume_throughput, ("volumeThroughput",)


def _kubelet(group: EksctlGroup, typed: Json) -> _Written:
    for keys, value in leaves(typed.get("kubeletExtraConfig") or {}):
        if keys == ("registerWithTaints",):
            for name, spec in config_settings({keys[0]: value}).items():
                yield name, spec, ("kubeletExtraConfig", *keys)
        elif keys[0] not in ("apiVersion", "kind"):
            yield ".".join(["kubelet", *keys]), value, ("kubeletExtraConfig", *keys)
    yield "kubelet.maxPods", group.max_pods_per_node or None, ("maxPodsPerNode",)
    if group.cluster_dns:
        yield "kubelet.clusterDNS", [group.cluster_dns], ("clusterDNS",)
    yield "runtime", group.container_runtime, ("containerRuntime",)


def _labels_tags_and_taints(group: EksctlGroup) -> _Written:
    for section, pairs in (
        ("labels", group.labels or {}),
        ("tags", group.tags),
        ("taints", group.taint_map or {}),
    ):
        for key, value in pairs.items():
            yield f"{section}.{key}", value or "", (section, key)
    taints = group.taint_list or []
    places = {f"taints.{item.key}": index for index, item in enumerate(taints)}
    specs = [(item.key, taint(item.value, item.effect)) for item in taints]
    for name, value in taint_settings(specs).items():
        yield name, value, ("taints", places[name])
