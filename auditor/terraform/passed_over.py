"""The arguments of a group, a launch template or a launch configuration that nothing compares."""

from collections.abc import Iterator, Mapping

from auditor.core.settings import Json
from auditor.terraform import further, resources
from auditor.terraform.fields import Attributes, Field

_READ_AS_SETTINGS = """
    ami_type auto_scaling_group_name capacity_type cluster_name disk_size image_id
    iam_instance_profile instance_type instance_types key_name labels launch_configuration
    launch_configuration_name launch_template max_size min_size name name_prefix node_group_name
    node_group_name_prefix node_role_arn nodegroup_name region release_version
    remote_access.ec2_ssh_key scaling_config security_groups subnet_ids suspended_processes tag
    tag_specifications tags taint user_data user_data_base64 version vpc_security_group_ids
    vpc_zone_identifier metadata_options.http_tokens metadata_options.http_put_response_hop_limit
    network_interfaces.security_groups block_device_mappings.device_name
    ebs_block_device.device_name
    mixed_instances_policy.launch_template.launch_template_specification
    mixed_instances_policy.launch_template.override.instance_type
"""
_DISKS = ("block_device_mappings.ebs", "ebs_block_device", "root_block_device")
_OF_A_DISK = ("encrypted", "iops", "throughput", "volume_size", "volume_type")
# These steer Terraform or belong to the autoscaler, so no live value stands for them.
_NO_SETTING = """
    default_version description desired_capacity force_delete force_delete_warm_pool
    force_update_enabled force_update_version ignore_failed_scaling_activities instance_refresh
    min_elb_capacity network_interfaces.description timeouts update_default_version
    wait_for_capacity_timeout wait_for_elb_capacity
"""
_OUTPUTS = "arn id latest_version predicted_capacity resources status tags_all warm_pool_size"
_ACCOUNTED_FOR = {
    *further.COMPARED,
    *_READ_AS_SETTINGS.split(),
    *(f"{disk}.{argument}" for disk in _DISKS for argument in _OF_A_DISK),
    *_NO_SETTING.split(),
    *_OUTPUTS.split(),
}

# A state has these whether or not anyone wrote them: they follow from subnets and target groups.
_DERIVED = ("availability_zones", "traffic_source")
_ZEROS = (0, "false")  # and False, which equals 0
# What a state holds for an argument that is left out, where that is not the zero of its type.
_DEFAULTS: dict[str, tuple[Json, ...]] = {
    "capacity_distribution_strategy": ("balanced-best-effort",),
    "default_cooldown": (0, 300),
    "delete_on_termination": (True,),
    "desired_capacity_type": ("units",),
    "enable_monitoring": (True,),
    "health_check_grace_period": (300,),
    "max_group_prepared_capacity": (-1, 0),
    "max_healthy_percentage": (-1,),
    "metrics_granularity": ("1Minute",),
    "min_healthy_percentage": (-1,),
    "placement_tenancy": ("default",),
    "service_linked_role_arn": ("AWSServiceRoleForAutoScaling",),
    "terminate_hook_abandon": ("terminate",),
    "termination_policies": ("Default",),
}


def written(attributes: Attributes) -> frozenset[str]:
    """Return their names, where the attributes hold only what someone wrote."""
    return frozenset(field.name for field in _uncompared(Field(attributes)))


def recorded(attributes: Attributes) -> frozenset[str]:
    """Return the names of those that a state records with another value than their default."""
    fields = _uncompared(Field(attributes))
    return frozenset(field.name for field in fields if _is_chosen(field))


def _uncompared(field: Field) -> Iterator[Field]:
    if field.name == "image_id" and resources.is_image_parameter(field):
        yield field
    if field.blank or field.name in _ACCOUNTED_FOR or field.name.endswith("*"):
        return
    if field.path and not any(name.startswith(f"{field.name}.") for name in _ACCOUNTED_FOR):
        yield field
        return
    for part in _parts(field):
        yield from _uncompared(part)


def _is_chosen(field: Field) -> bool:
    if field.blank or field.name in _DERIVED:
        return False
    if parts := _parts(field):
        return any(map(_is_chosen, parts))
    value = field.value
    if field.name.endswith("_arn"):
        value = field.last_segment().value
    return value not in _DEFAULTS.get(field.name.rpartition(".")[2], _ZEROS)


def _parts(field: Field) -> list[Field]:
    if isinstance(field.value, list):
        return field.members()
    if isinstance(field.value, Mapping):
        return list(field.pairs().values())
    return []
