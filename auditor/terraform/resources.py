"""What the attributes of the AWS provider's resources (v3 to v6) mean, as settings.

States, plans and configurations all come through here. What is missing, null, empty or a
provider's zero gives no setting, and neither does the desired size.
"""

import base64
import re
from dataclasses import dataclass

from auditor.core.replies import CLUSTER_TAG
from auditor.core.settings import HOLE, Unknown, policy, taint, taint_settings
from auditor.terraform.fields import Attributes, Field, Fields

HASHED = Unknown("Terraform keeps only a hash of this user data")
USER_DATA = ("user_data_base64", "user_data")  # the first that is set counts
TYPES_WITH_POLICIES = ("STANDARD", "EC2")  # of access entries; EKS refuses a policy for the rest

_SYMBOLIC_VERSIONS = {"$Latest": "latest", "$Default": "default"}
_NEVER_FILLED_IN = {
    "keyName": "key_name",
    "securityGroups": "vpc_security_group_ids",
    "instanceProfile": "iam_instance_profile",
}
_SHA1 = re.compile(r"[0-9a-f]{40}")
_BOTTLEROCKET_SETTINGS = re.compile(rb"(?m)^\s*\[?settings[.\]]")
_JOIN_STEP = re.compile(
    rb"/etc/eks/bootstrap\.sh|node\.eks\.aws|Start-EKSBootstrap|settings\.kubernetes"
)


@dataclass(frozen=True)
class TemplatePointer:
    """The launch template that a group names, and the version of it."""

    id: Field
    name: Field
    version: Field  # a number, "latest" or "default"; blank if it is not given


def node_group(attributes: Attributes) -> Fields:
    """Return the settings of an aws_eks_node_group.

    A state has `version` and `releaseVersion` whether or not anyone wrote them.
    """
    group = Field(attributes)
    scaling = group.block("scaling_config")
    ami_type = group.get("ami_type").text()
    if ami_type.value == "CUSTOM":
        ami_type = Field(None)
    return _declared(
        {
            "scaling.min": scaling.get("min_size").number(zero=0),
            "scaling.max": scaling.get("max_size").number(zero=0),
            "instanceTypes": group.get("instance_types").texts(),
            "subnets": group.get("subnet_ids").texts(),
            "amiType": ami_type,
            "capacityType": group.get("capacity_type").text(),
            "version": group.get("version").text(),
            "releaseVersion": group.get("release_version").text(),
            "nodeRole": group.get("node_role_arn").text(),
            "diskSize": group.get("disk_size").number(),
            "keyName": group.block("remote_access").get("ec2_ssh_key").text(),
            **_pointer_fields(attributes),
            **_prefixed("labels", group.get("labels").pairs()),
            **_taints(group.get("taint")),
            **_prefixed("tags", group.get("tags").pairs()),
        }
    )


def autoscaling_group(attributes: Attributes) -> Fields:
    """Return the settings of an aws_autoscaling_group."""
    group = Field(attributes)
    overrides = overrides_of(group)
    return _declared(
        {
            "scaling.min": group.get("min_size").number(zero=0),
            "scaling.max": group.get("max_size").number(zero=0),
            "subnets": group.get("vpc_zone_identifier").texts(),
            "instanceTypes": overrides.set_of(
                [item.get("instance_type").text() for item in overrides.members()]
            ),
            **_pointer_fields(attributes),
            **_prefixed("tags", _asg_tags(group)),
        }
    )


def launch_template(attributes: Attributes) -> Fields:
    """Return the settings of an aws_launch_template."""
    template = Field(attributes)
    fields = _instance(template) | {"securityGroups": _security_groups(template)}
    for mapping in template.get("block_device_mappings").members():
        fields |= _volume(mapping.get("device_name").text(), mapping.block("ebs"))
    return _declared(fields)


def launch_configuration(attributes: Attributes, root_device: str | None = None) -> Fields:
    """Return the settings of an aws_launch_configuration.

    Its root volume has no device name. Without the image's `root_device`, only its size is known.
    """
    configuration = Field(attributes)
    fields = _instance(configuration)
    fields["securityGroups"] = configuration.get("security_groups").texts()
    for volume in configuration.get("ebs_block_device").members():
        fields |= _volume(volume.get("device_name").text(), volume)
    root = configuration.block("root_block_device")
    user_data = launch_configuration_user_data(attributes).value
    if root_device:
        fields |= _volume(Field(root_device), root)
    elif isinstance(user_data, bytes) and _BOTTLEROCKET_SETTINGS.search(user_data):
        fields |= _volume(Field("/dev/xvda"), root)  # which is not the disk that pods use
    elif isinstance(user_data, bytes):
        fields["diskSize"] = root.get("volume_size").number()
    return _declared(fields)


def instance_profile(attributes: Attributes) -> Field:
    """Return the name of a launch template's or a launch configuration's instance profile."""
    profile = Field(attributes).get("iam_instance_profile")
    if not isinstance(profile.value, str):
        block = Field(attributes).block("iam_instance_profile")
        profile = block.get("arn").otherwise(block.get("name"))
        if not profile.known and not block.get("name").blank:
            profile = block.get("name")
    return profile.last_segment()


def left_unset(template: Attributes) -> list[str]:
    """Return the settings that a recorded template surely leaves out. AWS fills in none of them."""
    given = launch_template(template)
    return [
        name
        for name, attribute in _NEVER_FILLED_IN.items()
        if attribute in template and name not in given
    ]


def launched_with(group: Attributes, launch: Fields) -> Fields:
    """Return the template's fields that hold for this group, whose own instance types win."""
    if Field(group).get("instance_types").blank and overrides_of(Field(group)).blank:
        return dict(launch)
    return {name: field for name, field in launch.items() if name != "instanceTypes"}


def overrides_of(group: Field) -> Field:
    """Return the `override` blocks of an ASG's mixed instances policy."""
    return group.block("mixed_instances_policy").block("launch_template").get("override")


def is_image_parameter(image: Field) -> bool:
    """Tell whether an `image_id` names whichever image a parameter holds at launch."""
    return str(image.value).startswith("resolve:")


def template_pointer(attributes: Attributes) -> TemplatePointer | None:
    """Return the template that a node group, an ASG or its mixed instances policy points at."""
    group = Field(attributes)
    block, prefix = group.block("launch_template"), ""
    if block.blank:
        mixed = group.block("mixed_instances_policy").block("launch_template")
        block, prefix = mixed.block("launch_template_specification"), "launch_template_"
    if block.blank:
        return None
    version = block.get("version").text()
    if version.value in _SYMBOLIC_VERSIONS:
        version = version.holding(_SYMBOLIC_VERSIONS[version.value])
    else:
        version = version.number()
    return TemplatePointer(
        block.get(f"{prefix}id").text(), block.get(f"{prefix}name").text(), version
    )


def uses_latest(group: Attributes, launch: Attributes) -> bool:
    """Tell whether the group is on the latest version, the only one whose content a state has."""
    pointer = template_pointer(group)
    if pointer is None:
        return True  # a launch configuration has no versions
    if pointer.version.value == "latest":
        return True
    latest = Field(launch).get("latest_version").number().value
    return isinstance(latest, int) and latest == version_in_use(pointer, launch)


def version_in_use(pointer: TemplatePointer, template: Attributes) -> int | None:
    """Return the number that the pointer's version stood for when the template was recorded."""
    version = pointer.version.value
    if version in (None, "default", "latest"):
        version = Field(template).get(f"{version or 'default'}_version").number().value
    if isinstance(version, int):
        return version
    return None


def asg_clusters(attributes: Attributes) -> list[str]:
    """Return the clusters that an ASG's own tags name."""
    return _tagged_clusters(_asg_tags(Field(attributes)))


def template_clusters(attributes: Attributes) -> list[str]:
    """Return the clusters that a launch template tags its instances with."""
    names = []
    for specification in Field(attributes).get("tag_specifications").members():
        if specification.get("resource_type").value == "instance":
            names += _tagged_clusters(specification.get("tags").pairs())
    return names


def tag_pairs(tags: Field) -> Fields:
    """Return tags that stand in a map, or as in CloudFormation in a list of keys and values."""
    if isinstance(tags.value, list):
        return _listed_tags(tags.members())
    return tags.pairs()


def launch_template_user_data(attributes: Attributes) -> Field:
    """Return the bytes that a node receives, an Unknown, or None."""
    return _from_base64(Field(attributes).get("user_data").text())


def launch_configuration_user_data(attributes: Attributes) -> Field:
    """Return the bytes that a node receives, an Unknown (HASHED, in a state), or None."""
    encoded = Field(attributes).get("user_data_base64")
    plain = Field(attributes).get("user_data")
    if not encoded.blank:
        return _from_base64(encoded.text())
    if not isinstance(plain.value, str) or plain.blank:
        return plain.text()
    if _SHA1.fullmatch(plain.value):
        return plain.holding(HASHED)
    decoded = _from_base64(plain)  # the provider encodes only what is not base64 already
    if decoded.known and HOLE not in plain.value:
        return decoded
    return plain.holding(plain.value.encode(errors="replace"))


def has_join_step(user_data: bytes) -> bool:
    """Tell whether user data makes its instance a node, which an ASG needs no tag for."""
    return _JOIN_STEP.search(user_data) is not None


def access_entry(attributes: Attributes) -> Fields:
    """Return the settings of an aws_eks_access_entry.

    EKS chooses the username and groups of every type but STANDARD.
    """
    entry = Field(attributes)
    fields = {"type": entry.get("type").text()}
    if fields["type"].value in (None, "STANDARD"):
        fields |= {
            "groups": entry.get("kubernetes_groups").texts(),
            "username": entry.get("user_name").text(),
        }
    return _declared(fields)


def policy_association(attributes: Attributes) -> Field:
    """Return the member of `policies` that an aws_eks_access_policy_association gives."""
    association = Field(attributes)
    name = association.get("policy_arn").last_segment()
    namespaces = association.block("access_scope").get("namespaces").texts()
    if not namespaces.known:
        return namespaces
    if not isinstance(name.value, str):
        return name
    return name.holding(policy(name.value, namespaces.value or ()))


def _pointer_fields(group: Attributes) -> Fields:
    pointer = template_pointer(group)
    if pointer is None:
        return {}
    # Another template has another id and another name, which is one difference.
    if pointer.id.blank or (not pointer.id.known and isinstance(pointer.name.value, str)):
        return {"launchTemplate.name": pointer.name, "launchTemplate.version": pointer.version}
    return {"launchTemplate.id": pointer.id, "launchTemplate.version": pointer.version}


def _declared(fields: Fields) -> Fields:
    return {name: field for name, field in fields.items() if field.value is not None}


def _prefixed(prefix: str, pairs: Fields) -> Fields:
    return {f"{prefix}.{key}": value.text(empty="") for key, value in pairs.items()}


def _taints(blocks: Field) -> Fields:
    fields: Fields = {}
    specs: list[tuple[str, str]] = []
    for block in blocks.members():
        key, value, effect = (block.get(name).text() for name in ("key", "value", "effect"))
        name = f"taints.{key.value}"
        if not key.known:
            fields["taints.*"] = key
        elif not value.known:
            fields[name] = value
        elif not effect.known:
            fields[name] = effect
        elif key.value and effect.value:
            fields.setdefault(name, block)
            specs.append((key.value, taint(value.value, effect.value)))
    for name, spec in taint_settings(specs).items():
        if fields[name].known:
            fields[name] = fields[name].holding(spec)
    return fields


def _asg_tags(group: Field) -> Fields:
    """Read the `tag` blocks, and the `tags` list that providers before v5 also took."""
    return _listed_tags(group.get("tag").members() + group.get("tags").members())


def _listed_tags(blocks: list[Field]) -> Fields:
    tags: Fields = {}
    for block in blocks:
        key = block.get("key").text()
        if not key.known:
            tags["*"] = key
        elif not key.blank:
            tags[key.value] = block.get("value")
    return tags


def _tagged_clusters(tags: Fields) -> list[str]:
    return [key.removeprefix(CLUSTER_TAG) for key in tags if key.startswith(CLUSTER_TAG)]


def _instance(launch: Field) -> Fields:
    """Read the settings that templates and launch configurations spell alike."""
    image = launch.get("image_id").text()
    if is_image_parameter(image):
        image = Field(None)
    metadata = launch.block("metadata_options")
    instance_type = launch.get("instance_type").text()
    return {
        "imageId": image,
        "instanceTypes": instance_type.set_of([instance_type]),
        "keyName": launch.get("key_name").text(),
        "instanceProfile": instance_profile(launch.value),
        "metadata.httpTokens": metadata.get("http_tokens").text(),
        "metadata.hopLimit": metadata.get("http_put_response_hop_limit").number(),
    }


def _security_groups(template: Field) -> Field:
    places = [template.get("vpc_security_group_ids")]
    places += [
        interface.get("security_groups")
        for interface in template.get("network_interfaces").members()
    ]
    first = next((place for place in places if not place.blank), places[0])
    return first.set_of([member.text() for place in places for member in place.members()])


def _volume(device: Field, ebs: Field) -> Fields:
    if not isinstance(device.value, str):
        return {"volumes.*": device}
    return {
        f"volumes.{device.value}.size": ebs.get("volume_size").number(),
        f"volumes.{device.value}.type": ebs.get("volume_type").text(),
        f"volumes.{device.value}.encrypted": ebs.get("encrypted").flag(),
        f"volumes.{device.value}.iops": ebs.get("iops").number(),
        f"volumes.{device.value}.throughput": ebs.get("throughput").number(),
    }


def _from_base64(encoded: Field) -> Field:
    if not isinstance(encoded.value, str):
        return encoded
    try:
        return encoded.holding(base64.b64decode("".join(encoded.value.split()), validate=True))
    except ValueError:
        return encoded.holding(Unknown(f"{encoded.name} is not base64"))
