"""The inputs that v18 to v21 drop, and when. For each, the first rule that holds counts."""

from auditor.core.remedies import Mend, Remedy
from auditor.core.settings import OS
from auditor.terraform.expressions import negated, text
from auditor.terraform.module.conditions import (
    MANAGED,
    DiscardRule,
    InputCondition,
    given,
    inherited,
    runs,
    switch,
    version,
    writes_for,
)
from auditor.terraform.module.inputs import GroupInputs
from auditor.terraform.module.os_choice import PLATFORMS
from auditor.terraform.module.user_data_templates import (
    ARGS,
    ENABLED,
    OWN_TEMPLATE,
    PATH,
    POST,
    PRE,
    template_uses,
)

_SCRIPTS = f"{PRE} {POST} {ARGS}"
_PARTS = "cloudinit_pre_nodeadm cloudinit_post_nodeadm"
_IN_TEMPLATE = f"""
    {_SCRIPTS} {_PARTS} {PATH} ami_id block_device_mappings key_name metadata_options
    vpc_security_group_ids capacity_reservation_specification cpu_options credit_specification
    disable_api_termination enable_efa_support enable_monitoring enclave_options
    instance_market_options license_specifications maintenance_options network_interfaces
    placement private_dns_name_options instance_type instance_requirements
"""
_IMAGE_CHOICE = "ami_type ami_release_version cluster_version kubernetes_version"


def _unnamed(group: GroupInputs) -> bool | None:
    """Tell whether launch_template_name is "", which is the submodule's own default."""
    name = group.get("launch_template_name")
    if name is None:
        return group.direct
    if name.null:
        return False
    return negated(group.has("launch_template_name"))


def _ami_type_decides(group: GroupInputs) -> bool | None:
    if not group.os_choice.known:
        return None
    return group.os_choice.switch == "ami_type"


def _pinned(group: GroupInputs) -> bool:
    return (text(group.get("launch_template_version")) or "").isdecimal()


def _null_image(group: GroupInputs) -> bool:
    image = group.get("ami_id")
    return image is not None and image.null


def _platform_agrees(group: GroupInputs) -> bool:
    return PLATFORMS.get(text(group.as_written("platform")) or "") is group.os_choice.os


CREATED = switch("create_launch_template", default=True)
PLATFORM_AGREES = InputCondition(_platform_agrees)
_UNNAMED = MANAGED & InputCondition(_unnamed)
_SWITCHED_OFF = MANAGED & version("19..") & ~switch("use_custom_launch_template", default=True)
_NEVER_ATTACHED = version("18..18.2.5") & _UNNAMED
_NONE_IN_V18 = version("18..19") & _UNNAMED & ~CREATED
NO_TEMPLATE = _SWITCHED_OFF | _NEVER_ATTACHED | _NONE_IN_V18
WRITES_TEMPLATE = CREATED & ~NO_TEMPLATE
_STOCK_DISK = (
    InputCondition(lambda group: group.text("disk_size") == "20")
    & CREATED
    & ~(given("block_device_mappings") | given("ami_id") | runs(OS.WINDOWS))
)
_OWN_PROFILE = switch("create_iam_instance_profile", default=True)
_MIXED = switch("use_mixed_instances_policy")

_REPLACES = "This replaces the group's nodes."
_TO_MAPPINGS = "Give the size in block_device_mappings (/dev/xvda; on Bottlerocket /dev/xvdb)"
_TO_NODE_CONFIG = (
    "Write kubelet settings as a NodeConfig in cloudinit_pre_nodeadm, with "
    'content_type = "application/node.eks.aws".'
)
_AS_DISK = Remedy(Mend.AS_DISK, ("volume_size",))

_TEMPLATE_RULES = (
    DiscardRule(
        f"{_IN_TEMPLATE} launch_template_id",
        _SWITCHED_OFF,
        "use_custom_launch_template is false",
        "Remove use_custom_launch_template and create_launch_template, and move any disk_size to "
        f"block_device_mappings. {_REPLACES}",
        remedy=Remedy(Mend.USE_TEMPLATE, ("use_custom_launch_template", "create_launch_template")),
    ),
    DiscardRule(
        _IN_TEMPLATE,
        _NONE_IN_V18,
        "create_launch_template is false and launch_template_name is empty, so the group has no "
        "launch template",
        "Remove create_launch_template and launch_template_name, and move any disk_size to "
        "block_device_mappings. " + _REPLACES,
        remedy=Remedy(Mend.USE_TEMPLATE, ("create_launch_template", "launch_template_name")),
    ),
    DiscardRule(
        _IN_TEMPLATE,
        _NEVER_ATTACHED,
        "launch_template_name is empty, and before 18.2.5 the module then never attaches the "
        "template that it creates",
        f"Give launch_template_name a name, or upgrade the module. {_REPLACES}",
    ),
    DiscardRule(
        _IMAGE_CHOICE,
        NO_TEMPLATE & given("ami_id"),
        "ami_id is set, which blanks it although the group has no launch template to take the "
        "image",
        "Remove ami_id, or give the group a launch template (use_custom_launch_template).",
    ),
    DiscardRule("launch_template_version launch_template_name", NO_TEMPLATE),
    # With a template of their own, people set ami_id so that the module leaves the image to it.
    DiscardRule("ami_id", ~CREATED),
    DiscardRule(
        _IN_TEMPLATE,
        ~CREATED,
        "create_launch_template is false, so the group starts from a template that the module "
        "does not write",
        "Put {input} in that template, or remove create_launch_template.",
    ),
    DiscardRule("launch_template_name", CREATED | version("19..")),
    DiscardRule(
        "launch_template_id",
        CREATED,
        "create_launch_template is true (the default), so the module uses a template of its own",
        "Set create_launch_template = false.",
        remedy=Remedy(Mend.SWITCH_OFF, ("create_launch_template",)),
    ),
    DiscardRule(
        "disk_size", ~NO_TEMPLATE & inherited("disk_size") & given("block_device_mappings")
    ),
    DiscardRule(
        "disk_size",
        ~NO_TEMPLATE & version("19.."),
        "use_custom_launch_template is true (the default), and a group with a launch template "
        "takes its disks from it",
        f"{_TO_MAPPINGS}. {_REPLACES}",
        harmless=_STOCK_DISK,
        remedy=_AS_DISK,
    ),
    DiscardRule(
        "disk_size",
        ~NO_TEMPLATE,
        "the group has a launch template (create_launch_template or launch_template_name), and "
        "takes its disks from it",
        f"{_TO_MAPPINGS}. {_REPLACES}",
        harmless=_STOCK_DISK,
        remedy=_AS_DISK,
    ),
)

_GROUP_RULES = (
    DiscardRule(f"{_IMAGE_CHOICE} iam_role_arn", ~MANAGED),
    DiscardRule(
        "ami_release_version",
        given("ami_id"),
        "ami_id is set, which names the image itself",
        "Remove one of them.",
    ),
    DiscardRule(_IMAGE_CHOICE, given("ami_id")),
    DiscardRule(
        "ami_type ami_release_version",
        version("18..21") & InputCondition(_null_image),
        'ami_id is null, and the module takes anything but "" for an image of your own',
        'Pass ami_id = "", or leave it out.',
    ),
    DiscardRule(
        "ami_release_version",
        version("21..") & switch("use_latest_ami_release_version", default=True),
        "use_latest_ami_release_version is true (the default)",
        "Set use_latest_ami_release_version = false.",
        remedy=Remedy(Mend.SWITCH_OFF, ("use_latest_ami_release_version",)),
    ),
    DiscardRule(
        "ami_release_version",
        switch("use_latest_ami_release_version"),
        "use_latest_ami_release_version is true",
        "Remove use_latest_ami_release_version.",
    ),
    DiscardRule(
        "iam_role_arn", switch("create_iam_role", default=True) & inherited("iam_role_arn")
    ),
    DiscardRule(
        "iam_role_arn",
        switch("create_iam_role", default=True),
        "create_iam_role is true (the default), so the module makes a role of its own",
        f"Set create_iam_role = false. {_REPLACES}",
        remedy=Remedy(Mend.SWITCH_OFF, ("create_iam_role",)),
    ),
    DiscardRule("iam_instance_profile_arn", ~CREATED),
    DiscardRule("iam_instance_profile_arn", _OWN_PROFILE & inherited("iam_instance_profile_arn")),
    DiscardRule(
        "iam_instance_profile_arn",
        _OWN_PROFILE,
        "create_iam_instance_profile is true (the default), so the module makes one of its own",
        f"Set create_iam_instance_profile = false. {_REPLACES}",
        remedy=Remedy(Mend.SWITCH_OFF, ("create_iam_instance_profile",)),
    ),
    DiscardRule("mixed_instances_policy", ~_MIXED & inherited("mixed_instances_policy")),
    DiscardRule(
        "mixed_instances_policy",
        ~_MIXED,
        "use_mixed_instances_policy is false (the default)",
        "Set use_mixed_instances_policy = true.",
        remedy=Remedy(Mend.SWITCH_ON, ("use_mixed_instances_policy",)),
    ),
    DiscardRule(
        "instance_type", given("instance_requirements") | (_MIXED & given("mixed_instances_policy"))
    ),
    # The module narrows the subnets to one availability zone.
    DiscardRule(
        "subnet_ids",
        version("20.4..21") & (switch("enable_efa_support") | switch("create_placement_group")),
    ),
    DiscardRule(
        "platform",
        InputCondition(_ami_type_decides),
        "{os_choice}, and from 20.9.0 on that alone picks the format of the user data",
        "Remove platform, and set ami_type to the type of the image.",
        harmless=PLATFORM_AGREES,
    ),
)

_USER_DATA_RULES = (
    *(
        DiscardRule(
            key,
            OWN_TEMPLATE & ~template_uses(key),
            f"{PATH} replaces the module's template, and yours does not use it",
            "Put ${{{input}}} in the template.",
        )
        for key in _SCRIPTS.split()
    ),
    DiscardRule(
        PATH,
        ~OWN_TEMPLATE & writes_for(OS.AL2023),
        "cloudinit_pre_nodeadm is set and enable_bootstrap_user_data is false, so only those "
        "parts are used",
        "Add the template's text to cloudinit_pre_nodeadm as one more part.",
    ),
    DiscardRule(
        f"{_SCRIPTS} {PATH}",
        writes_for(OS.WINDOWS) & ~ENABLED & version("18..20"),
        "enable_bootstrap_user_data is false, and before v20 the module then writes no user data "
        "for Windows",
        "Set ami_id together with enable_bootstrap_user_data = true.",
    ),
    DiscardRule(
        _PARTS,
        ~writes_for(OS.AL2023),
        "{os_choice}, so the module writes user data for {os}, and only that for AL2023 takes "
        "these parts",
        'For AL2023 nodes, set ami_type to their type, such as "AL2023_x86_64_STANDARD". '
        f"For others, use {PRE} or {ARGS}.",
        remedy=Remedy(Mend.NAME_PLATFORM),
    ),
    DiscardRule(
        "cloudinit_post_nodeadm",
        ~ENABLED,
        "enable_bootstrap_user_data is false (the default)",
        "Move these parts to cloudinit_pre_nodeadm. Scripts run before kubelet starts in either "
        "place.",
        remedy=Remedy(Mend.MOVE, ("cloudinit_pre_nodeadm",)),
    ),
    DiscardRule(
        ARGS,
        ~OWN_TEMPLATE
        & runs(OS.BOTTLEROCKET)
        & (writes_for(OS.AL2023) | (writes_for(OS.AL2) & ~ENABLED)),
        "{os_choice}, so the module writes user data for {os} although the nodes run Bottlerocket",
        "Set {switch} to Bottlerocket's, such as {bottlerocket}.",
        remedy=Remedy(Mend.NAME_PLATFORM),
    ),
    DiscardRule(
        ARGS,
        ~OWN_TEMPLATE & writes_for(OS.AL2023),
        "{os_choice}, and the module's user data for AL2023 has no place for it",
        f"{_TO_NODE_CONFIG} If the image is not AL2023, set {{switch}} to match it.",
        remedy=Remedy(Mend.AS_NODE_CONFIG),
    ),
    DiscardRule(
        f"{PRE} {POST}",
        ~OWN_TEMPLATE & writes_for(OS.AL2023),
        "{os_choice}, and the module's user data for AL2023 has no place for it",
        'Move the script to cloudinit_pre_nodeadm, with content_type = "text/x-shellscript" and a '
        "#! line.",
        remedy=Remedy(Mend.AS_PART),
    ),
    DiscardRule(
        f"{PRE} {POST}",
        ~OWN_TEMPLATE & writes_for(OS.BOTTLEROCKET),
        "{os_choice}, and Bottlerocket's user data is TOML, which runs no script",
        f"Write it as settings, or as a bootstrap container, in {ARGS}.",
    ),
    DiscardRule(
        f"{POST} {ARGS}",
        ~OWN_TEMPLATE & writes_for(OS.AL2) & ~ENABLED & runs(OS.AL2023) & ~given("ami_id"),
        "this release of the module writes user data for AL2 although the nodes run AL2023, which "
        "has no bootstrap.sh",
        "Upgrade the module to a release that knows this ami_type, which is 20.9 at the least. "
        f"{_TO_NODE_CONFIG} Scripts go there too.",
    ),
    DiscardRule(
        f"{POST} {ARGS}",
        ~OWN_TEMPLATE & writes_for(OS.AL2, OS.WINDOWS) & ~ENABLED,
        "enable_bootstrap_user_data is false (the default), so EKS bootstraps the node and the "
        "module does not",
        "Set ami_id together with enable_bootstrap_user_data = true. Without ami_id, EKS refuses "
        "the result.",
        remedy=Remedy(Mend.AS_PATCHES),
    ),
)

_STALE_VERSION_RULES = (
    DiscardRule(
        _IN_TEMPLATE,
        InputCondition(_pinned),
        "launch_template_version pins the group to one version of its template, and edits make "
        "new ones",
        "Remove launch_template_version, or raise it.",
        suspected=True,
    ),
    DiscardRule(
        _IN_TEMPLATE,
        ~switch("update_launch_template_default_version", default=True)
        & ~given("launch_template_version"),
        "update_launch_template_default_version is false, and the group uses the default version "
        "of its template",
        "Remove update_launch_template_default_version and launch_template_default_version.",
        suspected=True,
    ),
)

RULES = (*_TEMPLATE_RULES, *_GROUP_RULES, *_USER_DATA_RULES, *_STALE_VERSION_RULES)
