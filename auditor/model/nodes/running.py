"""The values that running Nodes have, from their own objects and from /configz."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from auditor.core.settings import Json, Setting, flatten, lookup
from auditor.core.values import same
from auditor.model.nodes.asg.content import machine_values
from auditor.model.nodes.declarable import Declarable
from auditor.model.nodes.group import NodeGroup
from auditor.model.nodes.node import Node

_OF_THE_GROUP_ALONE = ("scaling.", "tags.")
_STARTUP_TAINTS = (
    "*not-ready",
    "*NotReady",
    "*startup*",
    "ignore-taint.cluster-autoscaler.kubernetes.io/*",
    "*/uninitialized",
    "karpenter.sh/unregistered",
    "nidhogg.uswitch.com/*",
    "readiness.k8s.io/*",
)
_KUBELET_LABELS = (
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/*",
    "node.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
    "topology.kubernetes.io/*",
    "failure-domain.beta.kubernetes.io/*",
    "eks.amazonaws.com/*",
)


def expected_on_nodes(group: NodeGroup) -> dict[str, Setting]:
    """Return what the user gave or declared. Values that EKS chose are its own affair."""
    # With nothing declared, `settings` is never worked out, which spares parsing EKS's copy.
    names = [name for name in group.declared_settings if name in group.settings]
    declared = {name: group.settings[name] for name in names}
    return declared | dict(group.given_by_user)


@lru_cache(maxsize=4096)
def is_startup_taint(setting: str) -> bool:
    """Return whether an agent is meant to remove this taint soon after the node starts."""
    return any(fnmatchcase(setting, f"taints.{glob}") for glob in _STARTUP_TAINTS)


def running_values(group: Declarable, nodes: Iterable[Node], setting: str) -> dict[str, Json]:
    """Return the setting's value by Node, for the Nodes that show it."""
    if group.vocabulary[setting].on_node:
        return {node.name: node.value(setting) for node in nodes}
    if not setting.startswith("kubelet."):
        return {}
    values = {}
    for node in nodes:
        config = group.cluster.snapshot.kubelet_configs.get(node.name)
        if config and config.value:
            values[node.name] = flatten("kubelet", config.value).get(setting)
    return values


def holds_by_default(group: Declarable, setting: str, wanted: Json) -> bool:
    """Return whether nothing sets it, and yet the nodes have the value from image or account."""
    if lookup(group.settings, setting):
        return False
    values: list[Json] = []
    if setting.startswith("metadata."):
        for member in group.members:
            if member.instance and member.is_current:
                options = {"MetadataOptions": member.instance.get("MetadataOptions", {})}
                values.append(machine_values(options).get(setting))
    elif setting.startswith("kubelet."):
        values += running_values(group, group.settled_nodes, setting).values()
    return bool(values) and all(same(setting, wanted, value) for value in values)


def unmet_on_next_node(group: NodeGroup) -> list[str]:
    """Return the declared settings that a node which the group starts would contradict."""
    unmet = []
    for part in (group, *group.overrides):
        for mismatch in part.mismatches:
            name = mismatch.setting
            if not mismatch.certain or name.startswith(_OF_THE_GROUP_ALONE):
                continue
            if not holds_by_default(group, name, mismatch.declared.value):
                unmet.append(name)
    return list(dict.fromkeys(unmet))


def lacking(
    group: Declarable, setting: str, given: Json, values: dict[str, Json]
) -> dict[str, Json]:
    """Return those of the Nodes' values that do not fit what the group gives."""
    if is_startup_taint(setting):
        return {}
    if any(fnmatchcase(setting, f"labels.{glob}") for glob in _KUBELET_LABELS):
        return {}
    # A large group has few distinct values.
    distinct = {repr(value): value for value in values.values()}
    unfit = {key for key, value in distinct.items() if not _fits(group, setting, given, value)}
    return {node: value for node, value in values.items() if repr(value) in unfit}


def _fits(group: Declarable, setting: str, given: Json, value: Json) -> bool:
    if setting.startswith("taints."):  # the same key may have further effects on a Node
        return set(given.split(",")) <= set((value or "").split(","))
    if setting == "kubelet.maxPods" and _is_less(value, given):
        return _has_pods_per_core(group)
    if value is None and setting.startswith("kubelet."):
        return not given  # /configz leaves out what is zero or false
    return same(setting, given, value)


def _is_less(value: Json, given: Json) -> bool:
    return isinstance(value, int) and isinstance(given, int) and value < given


def _has_pods_per_core(group: Declarable) -> bool:
    return "kubelet.podsPerCore" in (*group.template.settings, *group.settings)
