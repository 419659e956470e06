"""A resource's properties under the AWS provider's names, whose meaning is written only once."""

from collections.abc import Callable
from dataclasses import replace

from auditor.core.settings import Cause, Json, Origin, Setting, Unknown
from auditor.core.stacks import StackValue
from auditor.terraform.fields import Attributes, Field, Fields
from auditor.terraform.spelling import snake_case

# The keys that differ by more than their case, by the key around them and their own.
_RENAMED = {
    ("", "subnets"): "subnet_ids",
    ("", "node_role"): "node_role_arn",
    ("", "taints"): "taint",
    ("", "new_instances_protected_from_scale_in"): "protect_from_scale_in",
    ("", "target_group_ar_ns"): "target_group_arns",
    ("", "username"): "user_name",
    ("", "resources_vpc_config"): "vpc_config",
    ("", "security_group_ids"): "vpc_security_group_ids",
    ("", "security_groups"): "vpc_security_group_ids",
    ("instance_requirements", "memory_mi_b"): "memory_mib",
    ("instance_requirements", "v_cpu_count"): "vcpu_count",
    ("launch_template", "launch_template_id"): "id",
    ("launch_template", "launch_template_name"): "name",
    ("launch_template", "overrides"): "override",
    ("network_interfaces", "groups"): "security_groups",
    ("remote_access", "source_security_groups"): "source_security_group_ids",
}
_MAPS = ("labels", "tags", "configuration_values")  # whose keys are the user's


class ProviderAttributes:
    """Properties as the readers of `auditor.terraform` take them, and the lines they came from."""

    def __init__(self, properties: StackValue, file: str) -> None:
        self._file = file
        self._values = _renamed(properties, "")
        self.plain: Attributes = _plain(self._values)

    def settings(self, reader: Callable[[Attributes], Fields]) -> dict[str, Setting]:
        """Return the settings that a reader finds."""
        return {name: self.setting(field) for name, field in reader(self.plain).items()}

    def setting(self, field: Field) -> Setting:
        """Return a field at its line, with the template's own reason if it is unknown."""
        value = self.value_of(field)
        origin = Origin(self._file, value.line or None)
        if not field.known and value.unknown:
            return Setting(unknown_of(value), origin)
        return Setting(field.value, origin)

    def value_of(self, field: Field) -> StackValue:
        """Return the template's value behind an attribute."""
        return self._values.get(*field.path)


def unknown_of(value: StackValue) -> Unknown:
    """Return why a value cannot be told."""
    cause = Cause.UNRESOLVED
    if value.sensitive:
        cause = Cause.SENSITIVE
    return Unknown(value.unknown or "it is not a text", cause)


def _renamed(value: StackValue, around: str) -> StackValue:
    if value.items is not None:
        return replace(value, items=tuple(_renamed(item, around) for item in value.items))
    if value.members is None:
        return value
    members = {}
    for written, member in value.members.items():
        key = snake_case(written)
        key = _RENAMED.get((around, key), key)
        if key in _MAPS and member.members is not None:
            members[key] = member
        else:
            members[key] = _renamed(member, key)
    return replace(value, members=members)


def _plain(value: StackValue) -> Json:
    if value.items is not None:
        return [_plain(item) for item in value.items]
    if value.members is not None:
        return {key: _plain(member) for key, member in value.members.items()}
    if value.text is None and value.unknown:
        return unknown_of(value)
    return value.text
