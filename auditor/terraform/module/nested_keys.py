"""The keys that v18 to v21 read inside an input. Terraform lets any other pass there too."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from auditor.core.intent import Discarded
from auditor.core.remedies import Mend, Remedy, WrittenKey
from auditor.core.settings import Origin
from auditor.core.text import near_miss
from auditor.hcl import Map, Seq, Value
from auditor.terraform.expressions import attributes, filled, flag
from auditor.terraform.module.releases import UNREAD, Release

KeyTree: TypeAlias = Mapping[str, "KeyTree | None"]  # None: not looked into

# They ask for nothing, and the module's own examples have them.
REMARKS = ("description", "comment")
_EACH = "*"  # a map whose keys are the author's own, or a list


def _keys(names: str = "", **nested: KeyTree) -> KeyTree:
    return {**dict.fromkeys(names.split()), **nested}


_EBS = _keys("""
    delete_on_termination encrypted iops kms_key_id snapshot_id throughput
    volume_initialization_rate volume_size volume_type
""")
_DISTRIBUTION = _keys("""
    on_demand_allocation_strategy on_demand_base_capacity on_demand_percentage_above_base_capacity
    spot_allocation_strategy spot_instance_pools spot_max_price
""")
_INTERFACE = """
    associate_carrier_ip_address associate_public_ip_address connection_tracking_specification
    delete_on_termination description device_index interface_type ipv4_address_count ipv4_addresses
    ipv4_prefix_count ipv4_prefixes ipv6_address_count ipv6_addresses ipv6_prefix_count
    ipv6_prefixes network_card_index network_interface_id primary_ipv6 private_ip_address
    security_groups
"""
_PARTS = {_EACH: _keys("content content_type filename merge_type")}

# Each has the keys of all releases together.
_OF_A_GROUP: Mapping[str, KeyTree] = {
    "block_device_mappings": {_EACH: _keys("device_name no_device virtual_name", ebs=_EBS)},
    "metadata_options": _keys(
        "http_endpoint http_protocol_ipv6 http_put_response_hop_limit http_tokens "
        "instance_metadata_tags"
    ),
    "placement": _keys(
        "affinity availability_zone group_name host_id host_resource_group_arn partition_number "
        "spread_domain tenancy"
    ),
    "update_config": _keys("max_unavailable max_unavailable_percentage update_strategy"),
    "remote_access": _keys("ec2_ssh_key source_security_group_ids"),
    # A toleration's operator asks nothing of a node.
    "taints": {_EACH: _keys("key value effect operator")},
    "cloudinit_pre_nodeadm": _PARTS,
    "cloudinit_post_nodeadm": _PARTS,
}
ACCESS_ENTRY = _keys(
    "kubernetes_groups principal_arn tags type user_name",
    policy_associations={_EACH: _keys("policy_arn", access_scope=_keys("namespaces type"))},
)

# As aws-auth, eksctl and AWS's API name them.
_OTHER_NAMES = {
    "groups": "kubernetes_groups",
    "kubernetes_username": "user_name",
    "access_policies": "policy_associations",
    "size": "volume_size",
}
# The module block's arguments that reach each group and entry, by the key that repeats them.
_HANDED_DOWN = {
    "cluster_name": ("cluster_name", "name"),
    "cluster_version": ("cluster_version", "kubernetes_version"),
    "kubernetes_version": ("cluster_version", "kubernetes_version"),
    "region": ("region",),
    "subnet_ids": ("subnet_ids", "subnets"),
    "subnets": ("subnet_ids", "subnets"),
    "vpc_id": ("vpc_id",),
}


@cache
def of_a_group(release: Release, *, managed: bool) -> Mapping[str, KeyTree]:
    """Return the inputs of a group that have keys of their own, with those keys."""
    overrides = _keys("override")
    cpu = "core_count threads_per_core"
    interface = _INTERFACE
    if release[0] >= 21:
        overrides = _keys(launch_template=overrides)
        cpu += " amd_sev_snp"
        interface += " ena_srd_specification"
    elif not managed:
        interface += " subnet_id"
    return {
        **_OF_A_GROUP,
        "cpu_options": _keys(cpu),
        "network_interfaces": {_EACH: _keys(interface)},
        "mixed_instances_policy": {**overrides, "instances_distribution": _DISTRIBUTION},
    }


@dataclass(frozen=True)
class UnknownKey:
    """A key inside an input that the module does not read."""

    path: str  # of what holds it
    key: str
    value: Value
    origin: Origin
    meant: str | None
    belongs_in: str | None

    def discarded(self, module_arguments: Map) -> Discarded:
        """Return the key as an input that the module drops, with its fix."""
        written = WrittenKey(self.key, self.origin)
        remedy = None
        if self.belongs_in:
            fix = f"Move it into {self.belongs_in}."
            remedy = Remedy(Mend.MOVE, (self.belongs_in, self.key), written)
        elif self.meant:
            fix = f"Rename it to {self.meant}."
            remedy = Remedy(Mend.MOVE, (self.meant,), written)
        else:
            fix = "Remove it, or look up what the module reads there."
        return Discarded(
            input=f"{self.path}.{self.key}",
            because=f"the module reads no {self.key} there, and Terraform accepts any key",
            fix=fix,
            origin=self.origin,
            harmless=repeats_argument(self.key, self.value, module_arguments),
            remedy=remedy,
        )


def unknown_keys_in(
    path: str, value: Value, shape: KeyTree, release: Release, reads: Callable[[str, Origin], bool]
) -> Iterator[UnknownKey]:
    """Yield the unread keys that ask for something, and that the configuration has no use for."""
    for found in _unknown_keys(path, value, shape):
        may_be_new = release >= UNREAD and not (found.meant or found.belongs_in)
        asks = (
            filled(found.value)
            and flag(found.value, default=True) is not False
            and found.key not in REMARKS
        )
        if asks and not may_be_new and not reads(found.key, found.origin):
            yield found


def _unknown_keys(path: str, value: Value, shape: KeyTree) -> Iterator[UnknownKey]:
    if isinstance(value, Seq):
        for index, item in enumerate(value):
            yield from _unknown_keys(f"{path}[{index}]", item, shape.get(_EACH) or shape)
    if not isinstance(value, Map):
        return
    for key, item in value.items():
        if inner := shape.get(_EACH) or shape.get(key):
            yield from _unknown_keys(f"{path}.{key}", item, inner)
        elif key not in shape:
            home = next((name for name, nested in shape.items() if nested and key in nested), None)
            yield UnknownKey(path, key, item, value.key_origin(key), _meant(key, shape), home)


def _meant(key: str, shape: KeyTree) -> str | None:
    if _OTHER_NAMES.get(key) in shape:
        return _OTHER_NAMES[key]
    return near_miss(key, (name for name in shape if abs(len(name) - len(key)) < 3))


def repeats_argument(key: str, value: Value | None, module_arguments: Map) -> bool:
    """Tell whether a key only repeats what the module block says, and hands down by itself."""
    for name in _HANDED_DOWN.get(key, ()):
        argument = module_arguments.get(name)
        if value is not None and argument is not None:
            return bool(attributes(value) == attributes(argument))
    return False
