"""Keys that are no input: misspelt, or of another release or kind. Terraform lets them pass."""

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from auditor.core.intent import Discarded
from auditor.core.remedies import Mend, Remedy
from auditor.core.text import near_miss
from auditor.hcl import Scalar, Seq
from auditor.terraform.expressions import flag
from auditor.terraform.module import keys
from auditor.terraform.module.conditions import ALWAYS, DiscardRule, InputCondition
from auditor.terraform.module.discards import PLATFORM_AGREES
from auditor.terraform.module.effects import SYNONYMS
from auditor.terraform.module.inputs import GroupInputs
from auditor.terraform.module.nested_keys import (
    REMARKS,
    UnknownKey,
    of_a_group,
    repeats_argument,
    unknown_keys_in,
)
from auditor.terraform.module.releases import UNREAD

_SLIP = 0.85  # how alike two keys are if one is a slip of the other

_KUBELET_FLAGS = (
    "in the user data: --node-labels and --register-with-taints, or Bottlerocket's settings"
)
# For keys whose purpose the release serves in another way. The first whose input it has counts.
_OTHER_WAYS = (
    (
        "labels taints k8s_labels node_group_k8s_labels",
        "kubelet_extra_args",
        f"Set it {_KUBELET_FLAGS}.",
    ),
    (
        "labels taints k8s_labels node_group_k8s_labels",
        "bootstrap_extra_args",
        f"Set it {_KUBELET_FLAGS}.",
    ),
    (
        "kubelet_extra_args bootstrap_env",
        "pre_bootstrap_user_data",
        "Use bootstrap_extra_args on AL2 and Bottlerocket, or a NodeConfig in "
        "cloudinit_pre_nodeadm on AL2023.",
    ),
    ("bootstrap_extra_args", "bootstrap_env", "Use kubelet_extra_args and bootstrap_env."),
    (
        "disk_size disk_type disk_encrypted disk_iops disk_throughput root_volume_size "
        "root_volume_type root_encrypted",
        "block_device_mappings",
        "Put it in block_device_mappings.",
    ),
    (
        "metadata_http_tokens metadata_http_put_response_hop_limit",
        "metadata_options",
        "Put it in metadata_options.",
    ),
    (
        "override instances_distribution",
        "mixed_instances_policy",
        "Put it in mixed_instances_policy.",
    ),
    ("platform", "ami_type", "Remove it, and set ami_type to the type of the image."),
    (
        "ami_type",
        "platform",
        "Remove it. ami_id picks the image, and platform the format of its user data.",
    ),
    (
        "enable_bootstrap_user_data",
        "instance_type",
        "Remove it. The module always bootstraps a self-managed group.",
    ),
)
_LISTS = {
    *SYNONYMS["subnet_ids"],
    *SYNONYMS["vpc_security_group_ids"],
    "instance_types",
    "override_instance_types",
}
_DISK_KEYS = {
    "volume_size": ("disk_size", "root_volume_size"),
    "volume_type": ("disk_type", "root_volume_type"),
    "encrypted": ("disk_encrypted", "root_encrypted"),
    "iops": ("disk_iops", "root_iops"),
    "throughput": ("disk_throughput", "root_volume_throughput"),
}
# How `fix` mends such a key, where the release has that input.
_REMEDIES = {
    "kubelet_extra_args": ("pre_bootstrap_user_data", Remedy(Mend.AS_ARGUMENTS)),
    "bootstrap_extra_args": ("bootstrap_env", Remedy(Mend.AS_VARIABLES)),
    **{
        key: ("block_device_mappings", Remedy(Mend.AS_DISK, (attribute,)))
        for attribute, names in _DISK_KEYS.items()
        for key in names
    },
    **{
        f"metadata_{key}": ("metadata_options", Remedy(Mend.MOVE, ("metadata_options", key)))
        for key in ("http_endpoint", "http_put_response_hop_limit", "http_tokens")
    },
    **{
        key: ("mixed_instances_policy", Remedy(Mend.MOVE, ("mixed_instances_policy", key)))
        for key in ("override", "instances_distribution")
    },
}


def meant(group: GroupInputs, key: str) -> str | None:
    """Return the input that was probably meant."""
    known = group.schema.keys.of(group.release)
    if not _is_familiar(key):
        guess = near_miss(key, [*known, *SYNONYMS])
        if guess and SequenceMatcher(None, key.lower(), guess).ratio() >= _SLIP:
            key = guess
    return next((other for other in (key, *SYNONYMS.get(key, ())) if other in known), None)


def rule_for_unknown_key(group: GroupInputs, key: str) -> DiscardRule:
    """Return the rule that drops a key which this release does not read."""
    suggestion = meant(group, key)
    may_be_new = group.release >= UNREAD and not (suggestion or _is_familiar(key))
    origin = (group.layer_of(key) or group.layers[0]).origin(key)
    if key in REMARKS or may_be_new or group.call.reads(key, origin):
        return DiscardRule(key, ALWAYS)
    because = (
        f"{group.schema.argument} has no such input in {{release}}, and Terraform accepts any key "
        "there"
    )
    # From v18 on, disk_size is itself dropped by default, so it is no good as advice.
    dropped_too = suggestion == "disk_size" and group.accepts("block_device_mappings")
    if suggestion and not dropped_too:
        because += f" (did you mean {suggestion}?)"
        fix = f"Rename it to {suggestion}."
    else:
        fix = _other_way(group, key)
    harmless, remedy = _harmless(key, suggestion), _remedy(group, key, suggestion)
    return DiscardRule(key, ALWAYS, because, fix, harmless=harmless, remedy=remedy)


def nested_unknown_keys(group: GroupInputs, used: Collection[str]) -> Iterator[Discarded]:
    """Yield the keys inside the used inputs that the module does not read."""
    for key in used:
        for found in unread_keys_of(group, key):
            yield found.discarded(group.call.arguments)


def unread_keys_of(group: GroupInputs, key: str) -> Iterator[UnknownKey]:
    """Yield the keys inside one input that the module does not read."""
    shape = of_a_group(group.release, managed=group.managed).get(key)
    if shape and (value := group.get(key)):
        yield from unknown_keys_in(key, value, shape, group.release, group.call.reads)


def _is_familiar(key: str) -> bool:
    return key in keys.ANY.spans or key in SYNONYMS


def _other_way(group: GroupInputs, key: str) -> str:
    for inputs, instead, fix in _OTHER_WAYS:
        if key in inputs.split() and group.accepts(instead):
            return fix
    return "Remove it, or look up what this release of the module offers in its place."


def _remedy(group: GroupInputs, key: str, suggestion: str | None) -> Remedy | None:
    instead, remedy = _REMEDIES.get(key, ("", None))
    if remedy and group.accepts(instead):
        return remedy
    # A name that only resembles the key may be that of another thing.
    if suggestion is None or not (key in SYNONYMS or abs(len(key) - len(suggestion)) < 3):
        return None
    value = group.as_written(key)
    if suggestion in _LISTS and (key == "instance_type" or isinstance(value, Scalar)):
        return Remedy(Mend.MOVE_TO_LIST, (suggestion,))
    takes_no_list = suggestion == "instance_type" or (
        suggestion == "taints" and group.release[0] >= 21
    )
    if takes_no_list and (key in _LISTS or isinstance(value, Seq)):
        return None
    return Remedy(Mend.MOVE, (suggestion,))


def _harmless(key: str, suggestion: str | None) -> InputCondition:
    if key == "platform":
        return PLATFORM_AGREES

    def holds(group: GroupInputs) -> bool | None:
        value = group.as_written(key)
        if key in ("enable_bootstrap_user_data", "create_iam_role"):
            # A self-managed group gets both unasked.
            return not group.managed and flag(value, default=False)
        if suggestion is None and flag(value, default=True) is False:
            return True  # a feature that the release does not have is off
        overridden = suggestion is not None and group.has(suggestion) is not False
        return not overridden and repeats_argument(key, value, group.call.arguments)

    return InputCondition(holds)
