"""A group of the module as a DeclaredGroup."""

import re
from collections.abc import Sequence
from dataclasses import replace

from auditor.core.intent import DeclaredGroup, DeclaredUserData
from auditor.core.settings import HOLE, OS, Setting, Unknown
from auditor.core.vocabulary import SUSPENDED, TARGET_GROUPS
from auditor.hcl import Scalar
from auditor.intent.terraform.module.call import EksModuleCall
from auditor.intent.terraform.plain.launch import (
    WrittenTemplate,
    find_template,
    pointing_at,
    read_template,
)
from auditor.intent.terraform.provider_tags import under_provider
from auditor.terraform import further
from auditor.terraform.default_os import default_os
from auditor.terraform.expressions import (
    body,
    flag,
    holds_secret,
    is_known,
    is_set,
    listed,
    unknown,
)
from auditor.terraform.inventory import TEMPLATE
from auditor.terraform.module.dialects import Dialect
from auditor.terraform.module.discards import NO_TEMPLATE
from auditor.terraform.module.effects import (
    FURTHER_GROUP_EFFECTS,
    FURTHER_TEMPLATE_EFFECTS,
    MIXED_POLICY_BEFORE_V21,
    Effects,
)
from auditor.terraform.module.input_usage import input_usage, written_key
from auditor.terraform.module.inputs import GroupInputs
from auditor.terraform.module.intended_user_data import TEMPLATE_INPUTS, USER_DATA_INPUTS
from auditor.terraform.module.unknown_keys import nested_unknown_keys, unread_keys_of
from auditor.terraform.module.user_data_templates import ENABLED, ModuleUserData, used_values

_LISTS = {"labels": ("labels", "k8s_labels"), "taints": ("taints",)}
_MERGED = ("additional_tags", "k8s_labels")  # v17 merges these with their defaults
# Inputs that name things or steer the module, so that no live value stands for them.
_STEERING = re.compile(
    r"(asg_)?(desired|force|wait)_.*|(create|instance_refresh|launch_template|update|use)(_.*)?"
    r"|.*(name|name_prefix|description|timeouts?)|enable_bootstrap_user_data|platform"
)


def declare(
    module: EksModuleCall, dialect: Dialect, group: GroupInputs, bare: DeclaredGroup
) -> DeclaredGroup:
    """Return `bare`, which has the group's names and place, with all that its inputs declare."""
    usage = input_usage(dialect, group, module.admitted)
    used = [
        key
        for key in usage.used
        if (key in dialect.effects or key in USER_DATA_INPUTS) and _is_given(group, key)
    ]
    own = _settings(dialect, group, used)
    effects = _further_effects(dialect, group)
    passed_over: set[str] = set()
    for key in usage.used:
        if key in effects and (value := group.as_written(key)):
            dropped = [f"{key}.{found.key}" for found in unread_keys_of(group, key)]
            own |= effects[key].settings(value, dropped)
            passed_over |= effects[key].passed_over(value)
        elif key not in used and group.has(key) is not False and not _STEERING.fullmatch(key):
            passed_over.add(key)
    template, user_data = WrittenTemplate(), ModuleUserData()
    if dialect.writes_template.holds(group):
        user_data = dialect.render(group, used)
    elif dialect.outside_template.holds(group):
        pointers = group.get("launch_template_id"), group.get("launch_template_name")
        resource = find_template(module.reading, TEMPLATE, *pointers)
        template = read_template(module.reading, resource)
        own = pointing_at(resource, group.get("launch_template_version"), own)
    settings = {
        **template.settings,
        **user_data.settings,
        **own,
        **_unknown_user_data(group, used, user_data),
        **usage.undecided,
        **_unknown_keys(group),
    }
    custom_ami = template.custom_ami or not group.managed or "ami_id" in used
    system = template.os
    if not template.custom_ami:
        system = _os(group, used, template.rendered or user_data.rendered, custom_ami=custom_ami)
    rendered = template.rendered
    image_is_unknown = group.managed and group.has("ami_id") is None
    if not (rendered or image_is_unknown or "userData" in usage.undecided):
        rendered = user_data.rendered
    pieces = used_values(group, used, *USER_DATA_INPUTS).values()
    allowed: tuple[DeclaredUserData, ...] = ()
    if all(map(is_known, pieces)) and not settings.keys() & {"userData", "*"}:
        allowed = user_data.allowed
    complete = _complete(group, settings) | _left_out(dialect, group, effects)
    declared = replace(
        bare,
        kind=group.schema.kind,
        settings=settings,
        complete=complete | template.complete,
        subsets=frozenset({"securityGroups", TARGET_GROUPS}),
        user_data=template.user_data + tuple(filter(_says_something, user_data.fragments)),
        allowed_user_data=allowed,
        discarded=(
            *usage.discarded,
            *nested_unknown_keys(group, usage.used),
            *dialect.partly_dropped(group, used),
        ),
        passed_over=template.passed_over | passed_over,
        inputs={key: written_key(group, key) for key in group.written()},
        os=system,
        ignore_changes=template.ignore_changes,
        sensitive=template.sensitive or any(map(holds_secret, pieces)),
        custom_ami=custom_ami,
        own_image=module.reading.is_own_image(group.get("ami_id")),
        image_type=_image_type(dialect, group),
        rendered=rendered,
    )
    name_tag = body({"Name": Scalar(bare.name)}, bare.origin)  # which the module adds
    own_tags = [module.get("tags"), group.get("tags"), name_tag]
    return under_provider(declared, module.call.provider("aws"), own_tags)


def _is_given(group: GroupInputs, key: str) -> bool:
    if key in _LISTS["labels"]:
        return is_set(group.get(key))  # a label's value may be empty
    return group.has(key) is not False


def _settings(dialect: Dialect, group: GroupInputs, used: Sequence[str]) -> dict[str, Setting]:
    found: dict[str, Setting] = {}
    if group.call.tags:
        found |= dialect.effects["additional_tags"].settings(group.call.tags)
        found.pop("tags.Name", None)
    for key, effect in dialect.effects.items():
        values = []
        if key in _MERGED and group.accepts(key):
            values = [layer.get(key) for layer in reversed(group.layers)]
        elif key in used:
            values = [group.as_written(key)]
        for value in filter(None, values):
            found |= effect.settings(value)
    if group.managed and group.accepts("tags"):
        found.pop("tags.Name", None)  # the module sets it last
    return found


def _further_effects(dialect: Dialect, group: GroupInputs) -> Effects:
    if group.release[0] < 18:
        return {}
    effects = dict(FURTHER_GROUP_EFFECTS)
    if group.release[0] < 21:
        effects["mixed_instances_policy"] = MIXED_POLICY_BEFORE_V21
    if dialect.writes_template.holds(group):
        effects |= FURTHER_TEMPLATE_EFFECTS
    if not NO_TEMPLATE.holds(group):
        del effects["remote_access"]  # which EKS takes only from a group without a template
    switches = map(group.get, ("enable_efa_support", "create_placement_group"))
    if any(flag(switch, default=False) is not False for switch in switches):
        effects.pop("network_interfaces", None)  # the module then writes its own
        effects.pop("placement", None)
        effects.pop("placement_group", None)
    if is_set(group.get("tag_specifications")):  # which may leave the instances out
        effects.pop("launch_template_tags", None)
    return effects


def _left_out(dialect: Dialect, group: GroupInputs, effects: Effects) -> set[str]:
    """Return the single settings that Terraform would remove, since no input gives them."""
    found = set()
    if dialect.writes_template.holds(group) and group.has("key_name") is False:
        found.add("keyName")
    for setting, (key, *_) in further.REMOVED_UNLESS_WRITTEN.items():
        if key in effects and group.has(key) is False:
            found.add(setting)
    if not group.managed and group.has("suspended_processes") is False:
        found.add(SUSPENDED)
    return found


def _image_type(dialect: Dialect, group: GroupInputs) -> Setting | None:
    """Return the AMI type that is written for a self-managed group, whose live type is CUSTOM."""
    if group.managed or not (group.accepts("ami_type") and dialect.writes_template.holds(group)):
        return None
    if written := group.get("ami_type"):
        return dialect.effects["ami_type"].settings(written).get("amiType")
    return None


def _complete(group: GroupInputs, settings: dict[str, Setting]) -> frozenset[str]:
    """Return the lists of a managed group from which Terraform removes what is not written."""
    complete = set()
    for family, keys in _LISTS.items():
        if not group.managed or f"{family}.*" in settings:
            continue
        values = [group.get(key) for key in keys]
        if all(listed(value) or not is_set(value) for value in values):
            complete.add(family)
    return frozenset(complete)


def _says_something(fragment: DeclaredUserData) -> bool:
    return fragment.raw.strip() != HOLE.encode()


def _unknown_user_data(
    group: GroupInputs, used: Sequence[str], user_data: ModuleUserData
) -> dict[str, Setting]:
    for key in used:
        value = group.get(key)
        if value and key in USER_DATA_INPUTS and value.text is None and not listed(value):
            return {"userData": Setting(unknown(value), value.origin)}
    for fragment in user_data.fragments:
        if not _says_something(fragment):
            return {"userData": Setting(Unknown("its text cannot be worked out"), fragment.origin)}
    return {}


def _unknown_keys(group: GroupInputs) -> dict[str, Setting]:
    """Return a wildcard if the entry is merged from something unknown, and so may set anything."""
    for layer in group.layers:
        if layer.names is None and not layer.values.null and not listed(layer.values):
            return {"*": Setting(unknown(layer.values), layer.values.origin)}
    return {}


def _os(
    group: GroupInputs, used: Sequence[str], rendered: DeclaredUserData | None, *, custom_ami: bool
) -> OS | None:
    """Return the OS that `lint` judges the group's user data for."""
    if group.node_os or not group.os_choice.known:
        return group.node_os
    if custom_ami:
        bootstraps = ENABLED.holds(group) and set(TEMPLATE_INPUTS).isdisjoint(used)
        # With no user data at all, the nodes fail to join whatever they run.
        if group.os_choice.explicit or bootstraps or USER_DATA_INPUTS.keys().isdisjoint(used):
            return group.os_choice.os
        return None
    if group.has("ami_type") is not False or group.has("ami_id") is not False:
        return None
    if group.os_choice.os is OS.AL2023:
        return OS.AL2023
    if group.release[0] < 20 and not group.call.cluster_version:
        return OS.AL2  # these releases are older than AL2023's images
    return default_os(group.call.cluster_version, rendered.raw if rendered else b"")
