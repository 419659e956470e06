"""The rest of what a group or a launch template declares: what the intent file has no key for.

A plan tells of these by their attributes' names, so `resources` leaves them out.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TypeAlias

from auditor.core.vocabulary import (
    ASG_OPTIONS,
    OTHER_DATA,
    PROPAGATED,
    SUSPENDED,
    UNJUDGED_PROCESSES,
)
from auditor.terraform import resources
from auditor.terraform.fields import Attributes, Field, Fields

# By setting: the attribute that gives it, and how that is read.
_Table: TypeAlias = Mapping[str, tuple[str, Callable[[Field], Field]]]

_COUNT = partial(Field.number, zero=0)
_PRICE = partial(Field.text, empty="")  # which asks for no limit
_NODE_GROUP: _Table = {
    "updateConfig.maxUnavailable": ("update_config.max_unavailable", Field.number),
    "updateConfig.maxUnavailablePercentage": (
        "update_config.max_unavailable_percentage",
        Field.number,
    ),
    "updateConfig.updateStrategy": ("update_config.update_strategy", Field.text),
    "nodeRepairConfig.enabled": ("node_repair_config.enabled", Field.flag),
    "remoteAccess.sourceSecurityGroups": ("remote_access.source_security_group_ids", Field.texts),
}
_ASG: _Table = {
    "CapacityRebalance": ("capacity_rebalance", Field.flag),
    "CapacityReservationSpecification.CapacityReservationPreference": (
        "capacity_reservation_specification.capacity_reservation_preference",
        Field.text,
    ),
    "HealthCheckType": ("health_check_type", Field.text),
    "MaxInstanceLifetime": ("max_instance_lifetime", _COUNT),
    "NewInstancesProtectedFromScaleIn": ("protect_from_scale_in", Field.flag),
    "PlacementGroup": ("placement_group", Field.text),
    "TargetGroupARNs": ("target_group_arns", Field.texts),
    "WarmPoolConfiguration.MinSize": ("warm_pool.min_size", _COUNT),
    "WarmPoolConfiguration.PoolState": ("warm_pool.pool_state", Field.text),
}
_DISTRIBUTION: _Table = {
    "OnDemandAllocationStrategy": ("on_demand_allocation_strategy", Field.text),
    "OnDemandBaseCapacity": ("on_demand_base_capacity", _COUNT),
    "OnDemandPercentageAboveBaseCapacity": ("on_demand_percentage_above_base_capacity", _COUNT),
    "SpotAllocationStrategy": ("spot_allocation_strategy", Field.text),
    "SpotInstancePools": ("spot_instance_pools", Field.number),
    "SpotMaxPrice": ("spot_max_price", _PRICE),
}
_REQUIREMENTS: _Table = {
    "VCpuCount.Min": ("vcpu_count.min", _COUNT),
    "VCpuCount.Max": ("vcpu_count.max", Field.number),
    "MemoryMiB.Min": ("memory_mib.min", _COUNT),
    "MemoryMiB.Max": ("memory_mib.max", Field.number),
    "AllowedInstanceTypes": ("allowed_instance_types", Field.texts),
    "ExcludedInstanceTypes": ("excluded_instance_types", Field.texts),
    "CpuManufacturers": ("cpu_manufacturers", Field.texts),
    "InstanceGenerations": ("instance_generations", Field.texts),
}
_TEMPLATE: _Table = {
    "MetadataOptions.HttpEndpoint": ("metadata_options.http_endpoint", Field.text),
    "MetadataOptions.HttpProtocolIpv6": ("metadata_options.http_protocol_ipv6", Field.text),
    "MetadataOptions.InstanceMetadataTags": ("metadata_options.instance_metadata_tags", Field.text),
    "Monitoring.Enabled": ("monitoring.enabled", Field.flag),
    "EbsOptimized": ("ebs_optimized", Field.flag),
    "DisableApiStop": ("disable_api_stop", Field.flag),
    "DisableApiTermination": ("disable_api_termination", Field.flag),
    "EnclaveOptions.Enabled": ("enclave_options.enabled", Field.flag),
    "HibernationOptions.Configured": ("hibernation_options.configured", Field.flag),
    "InstanceInitiatedShutdownBehavior": ("instance_initiated_shutdown_behavior", Field.text),
    "CpuOptions.AmdSevSnp": ("cpu_options.amd_sev_snp", Field.text),
    "CpuOptions.NestedVirtualization": ("cpu_options.nested_virtualization", Field.text),
    "CpuOptions.CoreCount": ("cpu_options.core_count", Field.number),
    "CpuOptions.ThreadsPerCore": ("cpu_options.threads_per_core", Field.number),
    "CreditSpecification.CpuCredits": ("credit_specification.cpu_credits", Field.text),
    "MaintenanceOptions.AutoRecovery": ("maintenance_options.auto_recovery", Field.text),
    "PrivateDnsNameOptions.HostnameType": ("private_dns_name_options.hostname_type", Field.text),
    "PrivateDnsNameOptions.EnableResourceNameDnsARecord": (
        "private_dns_name_options.enable_resource_name_dns_a_record",
        Field.flag,
    ),
    "PrivateDnsNameOptions.EnableResourceNameDnsAAAARecord": (
        "private_dns_name_options.enable_resource_name_dns_aaaa_record",
        Field.flag,
    ),
    "NetworkPerformanceOptions.BandwidthWeighting": (
        "network_performance_options.bandwidth_weighting",
        Field.text,
    ),
    "Placement.AvailabilityZone": ("placement.availability_zone", Field.text),
    "Placement.GroupId": ("placement.group_id", Field.text),
    "Placement.HostResourceGroupArn": ("placement.host_resource_group_arn", Field.text),
    "Placement.PartitionNumber": ("placement.partition_number", Field.number),
    "Placement.Tenancy": ("placement.tenancy", Field.text),
    "Placement.GroupName": ("placement.group_name", Field.text),
    "InstanceMarketOptions.MarketType": ("instance_market_options.market_type", Field.text),
    "InstanceMarketOptions.SpotOptions.MaxPrice": (
        "instance_market_options.spot_options.max_price",
        _PRICE,
    ),
    "InstanceMarketOptions.SpotOptions.InstanceInterruptionBehavior": (
        "instance_market_options.spot_options.instance_interruption_behavior",
        Field.text,
    ),
    "CapacityReservationSpecification.CapacityReservationPreference": (
        "capacity_reservation_specification.capacity_reservation_preference",
        Field.text,
    ),
    "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId": (
        "capacity_reservation_specification.capacity_reservation_target.capacity_reservation_id",
        Field.text,
    ),
}
_INTERFACE: _Table = {
    "AssociatePublicIpAddress": ("associate_public_ip_address", Field.flag),
    "DeleteOnTermination": ("delete_on_termination", Field.flag),
    "DeviceIndex": ("device_index", _COUNT),
    "EnaSrdSpecification.EnaSrdEnabled": ("ena_srd_specification.ena_srd_enabled", Field.flag),
    "InterfaceType": ("interface_type", Field.text),
    "Ipv4PrefixCount": ("ipv4_prefix_count", _COUNT),
    "Ipv6AddressCount": ("ipv6_address_count", _COUNT),
    "Ipv6PrefixCount": ("ipv6_prefix_count", _COUNT),
    "NetworkCardIndex": ("network_card_index", _COUNT),
    "PrimaryIpv6": ("primary_ipv6", Field.flag),
    "SubnetId": ("subnet_id", Field.text),
}
_VOLUME: _Table = {
    "KmsKeyId": ("ebs.kms_key_id", Field.text),
    "SnapshotId": ("ebs.snapshot_id", Field.text),
    "DeleteOnTermination": ("ebs.delete_on_termination", Field.flag),
    "VolumeInitializationRate": ("ebs.volume_initialization_rate", Field.number),
    "VirtualName": ("virtual_name", Field.text),
}

COMPARED = frozenset(
    block + attribute
    for block, table in (
        ("", {**_NODE_GROUP, **_ASG, **_TEMPLATE}),
        ("mixed_instances_policy.instances_distribution.", _DISTRIBUTION),
        ("mixed_instances_policy.launch_template.override.instance_requirements.", _REQUIREMENTS),
        ("instance_requirements.", _REQUIREMENTS),
        ("network_interfaces.", _INTERFACE),
        ("block_device_mappings.", _VOLUME),
    )
    for attribute, _ in table.values()
)
"""The arguments that the tables above read."""

REMOVED_UNLESS_WRITTEN = {
    "keyName": ("key_name",),
    f"{OTHER_DATA}.InstanceMarketOptions.MarketType": ("instance_market_options", "market_type"),
    f"{OTHER_DATA}.Placement.Tenancy": ("placement", "tenancy"),
    f"{OTHER_DATA}.NetworkInterfaces.0.AssociatePublicIpAddress": (
        "network_interfaces",
        "associate_public_ip_address",
    ),
}
"""What Terraform takes out of a template that gained it by hand, and the path of its argument."""


def of_node_group(attributes: Attributes) -> Fields:
    """Return the further settings of an aws_eks_node_group."""
    return _read(Field(attributes), _NODE_GROUP)


def all_tags(attributes: Attributes) -> Fields:
    """Return the tags that a state records for a group, with the provider's defaults."""
    tags = Field(attributes).get("tags_all").pairs()
    return {f"tags.{key}": tag.text() for key, tag in tags.items() if tag.known and not tag.blank}


def of_autoscaling_group(attributes: Attributes) -> Fields:
    """Return the further settings of an aws_autoscaling_group."""
    group = Field(attributes)
    distribution = group.block("mixed_instances_policy").block("instances_distribution")
    fields = _read(distribution, _DISTRIBUTION, "instancesDistribution.")
    fields |= _read(group, _ASG, f"{ASG_OPTIONS}.")
    if group.get("warm_pool").members():  # the provider's default, which shows a pool that is gone
        state = group.block("warm_pool").get("pool_state").holding("Stopped")
        fields.setdefault(f"{ASG_OPTIONS}.WarmPoolConfiguration.PoolState", state)
    for index, override in enumerate(resources.overrides_of(group).members()):
        prefix = f"{ASG_OPTIONS}.Overrides.{index}.InstanceRequirements."
        fields |= _read(override.block("instance_requirements"), _REQUIREMENTS, prefix)
    for tag in group.get("tag").members() + group.get("tags").members():
        key, propagates = tag.get("key").text(), tag.get("propagate_at_launch").flag()
        if isinstance(key.value, str) and isinstance(propagates.value, bool):
            fields[f"{PROPAGATED}.{key.value}"] = propagates
    written = group.get("suspended_processes")
    processes = [member.text() for member in written.members()]
    judged = written.set_of([item for item in processes if item.value not in UNJUDGED_PROCESSES])
    if not judged.blank:
        fields[SUSPENDED] = judged
    return fields


def of_launch_template(attributes: Attributes) -> Fields:
    """Return the further settings of an aws_launch_template, under EC2's names."""
    template = Field(attributes)
    fields = _read(template, _TEMPLATE)
    fields |= _read(template.block("instance_requirements"), _REQUIREMENTS, "InstanceRequirements.")
    for index, interface in enumerate(template.get("network_interfaces").members()):
        fields |= _read(interface, _INTERFACE, f"NetworkInterfaces.{index}.")
    for mapping in template.get("block_device_mappings").members():
        device = mapping.get("device_name").text().value
        if isinstance(device, str):  # if it is not, `volumes.*` says so
            fields |= _read(mapping, _VOLUME, f"{device}.")
    for specification in template.get("tag_specifications").members():
        tagged = specification.get("resource_type").text()
        if not tagged.known:
            fields["tags.*"] = tagged
            continue
        for key, value in resources.tag_pairs(specification.get("tags")).items():
            if not value.blank:
                fields[f"tags.{tagged.value}.{key}"] = value.text()
    return {f"{OTHER_DATA}.{name}": field for name, field in fields.items()}


def whole_node_group(attributes: Attributes) -> Fields:
    """Return all that an aws_eks_node_group declares."""
    return resources.node_group(attributes) | of_node_group(attributes)


def whole_autoscaling_group(attributes: Attributes) -> Fields:
    """Return all that an aws_autoscaling_group declares."""
    return resources.autoscaling_group(attributes) | of_autoscaling_group(attributes)


def whole_launch_template(attributes: Attributes) -> Fields:
    """Return all that an aws_launch_template declares, but for its user data."""
    return resources.launch_template(attributes) | of_launch_template(attributes)


def _read(block: Field, table: _Table, prefix: str = "") -> Fields:
    fields = {}
    for name, (attribute, reader) in table.items():
        *blocks, last = attribute.split(".")
        field = reader(reduce(Field.block, blocks, block).get(last))
        if field.value is not None:
            fields[prefix + name] = field
    return fields
