"""The settings that an input stands for, by where the module puts it in a resource."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from auditor.core.settings import Setting
from auditor.hcl import Scalar, Seq, Value
from auditor.terraform import further, passed_over
from auditor.terraform.expressions import FieldReader, attributes, body, members, settings_of
from auditor.terraform.fields import Attributes, Fields
from auditor.terraform.lifecycle import IgnoreChanges
from auditor.terraform.resources import autoscaling_group, launch_template, node_group

INPUT, EACH = object(), object()  # the input as it is, and as the `for_each` of a dynamic block


@dataclass(frozen=True)
class InputEffect:
    """A resource's body with a place for an input, and the function that reads that body."""

    reader: FieldReader
    shape: Mapping[str, Any]

    def settings(self, value: Value, dropped: Iterable[str] = ()) -> dict[str, Setting]:
        """Return the settings that this value would give, less those of the `dropped` arguments."""
        return settings_of(self.reader, _filled(self.shape, value), IgnoreChanges(dropped))

    def passed_over(self, value: Value) -> frozenset[str]:
        """Return the parts of this value that nothing compares."""
        return passed_over.written(attributes(_filled(self.shape, value)))


Effects: TypeAlias = Mapping[str, InputEffect]


@dataclass(frozen=True)
class _InputKey:
    """The place for one key of an input."""

    name: str


def _filled(shape: object, value: Value) -> Value:
    if isinstance(shape, Mapping):
        return body({name: _filled(item, value) for name, item in shape.items()}, value.origin)
    if isinstance(shape, str):
        return Scalar(shape)
    if isinstance(shape, _InputKey):
        return value.get(shape.name) or Scalar(None)
    if shape is EACH:
        return Seq(tuple(members(value)), origin=value.origin)
    return value


def _group(**shape: object) -> InputEffect:
    return InputEffect(node_group, shape)


def _template(**shape: object) -> InputEffect:
    return InputEffect(launch_template, shape)


def _root_volume(attribute: str) -> InputEffect:
    return _template(block_device_mappings={"device_name": "/dev/xvda", "ebs": {attribute: INPUT}})


def _overrides(attributes: Attributes) -> Fields:
    """Read a mixed instances policy. v21 moved `override` into `launch_template`."""
    policy = attributes["policy"]
    if not (isinstance(policy, Mapping) and "launch_template" in policy):
        policy = {"launch_template": policy}
    return autoscaling_group({"mixed_instances_policy": policy})


# Keys that mean the same in different releases or kinds of group, and so are often mixed up.
_FAMILIES: dict[str, InputEffect | None] = {
    "min_size min_capacity asg_min_size": _group(scaling_config={"min_size": INPUT}),
    "max_size max_capacity asg_max_size": _group(scaling_config={"max_size": INPUT}),
    "desired_size desired_capacity asg_desired_capacity": None,
    "subnet_ids subnets": _group(subnet_ids=INPUT),
    "instance_type instance_types override_instance_types": _group(instance_types=EACH),
    "mixed_instances_policy": InputEffect(_overrides, {"policy": INPUT}),
    "ami_type": _group(ami_type=INPUT),
    "ami_id image_id": _template(image_id=INPUT),
    "ami_release_version release_version": _group(release_version=INPUT),
    "kubernetes_version cluster_version version": _group(version=INPUT),
    "capacity_type": _group(capacity_type=INPUT),
    "iam_role_arn node_role_arn": _group(node_role_arn=INPUT),
    "iam_instance_profile_arn": _template(iam_instance_profile={"arn": INPUT}),
    "key_name": _template(key_name=INPUT),
    "remote_access": _group(remote_access=INPUT),
    "labels k8s_labels node_labels node_group_k8s_labels": _group(labels=INPUT),
    "taints k8s_taints node_taints": _group(taint=EACH),
    "tags additional_tags": _group(tags=INPUT),
    "autoscaling_group_tags": _group(tags=INPUT),
    "vpc_security_group_ids additional_security_group_ids": _template(vpc_security_group_ids=INPUT),
    "disk_size root_volume_size": _group(disk_size=INPUT),
    "disk_type root_volume_type": _root_volume("volume_type"),
    "disk_encrypted root_encrypted": _root_volume("encrypted"),
    "disk_iops root_iops": _root_volume("iops"),
    "disk_throughput root_volume_throughput": _root_volume("throughput"),
    "block_device_mappings": _template(block_device_mappings=EACH),
    "metadata_options": _template(metadata_options=INPUT),
    "metadata_http_tokens": _template(metadata_options={"http_tokens": INPUT}),
    "metadata_http_put_response_hop_limit": _template(
        metadata_options={"http_put_response_hop_limit": INPUT}
    ),
    "launch_template_id": _group(launch_template={"id": INPUT}),
    "launch_template_name": _group(launch_template={"name": INPUT}),
    "launch_template_version": _group(launch_template={"version": INPUT}),
    "name node_group_name": None,
    "pre_bootstrap_user_data pre_userdata": None,
    "post_bootstrap_user_data additional_userdata": None,
    "user_data_template_path userdata_template_file": None,
    "update_launch_template_default_version update_default_version": None,
}

EFFECTS: Effects = {
    key: effect for keys, effect in _FAMILIES.items() if effect for key in keys.split()
}
"""In the order in which they are laid over each other."""

WORKER_EFFECTS: Effects = {**EFFECTS, "tags": InputEffect(autoscaling_group, {"tag": INPUT})}

# From v18 on. These are compared where the module uses them, and play no part in intent/ignored.
FURTHER_GROUP_EFFECTS: Effects = {
    **{
        key: InputEffect(further.of_node_group, {key: INPUT})
        for key in ("update_config", "node_repair_config", "remote_access")
    },
    **{
        key: InputEffect(further.of_autoscaling_group, {key: INPUT})
        for key in (
            "capacity_rebalance",
            "health_check_type",
            "max_instance_lifetime",
            "mixed_instances_policy",
            "placement_group",
            "protect_from_scale_in",
            "suspended_processes",
            "target_group_arns",
            "warm_pool",
        )
    },
}
MIXED_POLICY_BEFORE_V21 = InputEffect(
    further.of_autoscaling_group,
    {
        "mixed_instances_policy": {
            "instances_distribution": _InputKey("instances_distribution"),
            "launch_template": {"override": _InputKey("override")},
        }
    },
)
FURTHER_TEMPLATE_EFFECTS: Effects = {
    "enable_monitoring": InputEffect(
        further.of_launch_template, {"monitoring": {"enabled": INPUT}}
    ),
    "launch_template_tags": InputEffect(
        further.of_launch_template,
        {"tag_specifications": {"resource_type": "instance", "tags": INPUT}},
    ),
    **{
        key: InputEffect(further.of_launch_template, {key: EACH})
        for key in ("block_device_mappings", "network_interfaces")
    },
    **{
        key: InputEffect(further.of_launch_template, {key: INPUT})
        for key in (
            "capacity_reservation_specification",
            "cpu_options",
            "credit_specification",
            "disable_api_stop",
            "disable_api_termination",
            "ebs_optimized",
            "enclave_options",
            "hibernation_options",
            "instance_initiated_shutdown_behavior",
            "instance_market_options",
            "instance_requirements",
            "maintenance_options",
            "metadata_options",
            "network_performance_options",
            "placement",
            "private_dns_name_options",
        )
    },
}

SYNONYMS = {key: keys.split() for keys in _FAMILIES for key in keys.split()}
