"""aws_eks_node_group, and the aws_autoscaling_group whose instances are a cluster's nodes."""

import glob
from dataclasses import replace

from auditor.core.intent import DeclaredGroup, GroupKind
from auditor.core.replies import CLUSTER_TAG
from auditor.core.settings import HOLE, OS, Setting, Unknown
from auditor.core.vocabulary import SUSPENDED, TARGET_GROUPS
from auditor.hcl import ConfiguredResource, Map, PartialString, Scalar, Seq, UnknownValue, Value
from auditor.intent.terraform.drafts import ClusterDraft
from auditor.intent.terraform.plain.launch import (
    WrittenTemplate,
    find_template,
    pointing_at,
    read_template,
)
from auditor.intent.terraform.provider_tags import under_provider
from auditor.intent.terraform.reading import FolderReading
from auditor.terraform import further, passed_over, resources
from auditor.terraform.default_os import default_os
from auditor.terraform.expressions import (
    FieldReader,
    at,
    attributes,
    filled,
    holed,
    members,
    nested_block,
    settings_of,
    text,
    unknown,
    unlisted,
)
from auditor.terraform.inventory import ASG, CONFIGURATION, NODE_GROUP, TEMPLATE
from auditor.terraform.lifecycle import IgnoreChanges

_LISTS = {"labels": "labels", "taints": "taint"}  # the settings, and the argument that has them
_IN_MIXED_POLICY = ("mixed_instances_policy", "launch_template", "launch_template_specification")
_POINTERS = ("id", "name", "launch_template_id", "launch_template_name")
_DEFAULT_PREFIX = "terraform"  # of the name that the provider makes up


def add_groups(reading: FolderReading) -> None:
    """Add the groups that are plain resources to their clusters."""
    for resource in reading.resources(NODE_GROUP):
        draft = reading.cluster_of(resource.body.get("cluster_name"), resource)
        _add(reading, draft, resource, _node_group(reading, resource))
    for resource in reading.resources(ASG):
        _add_autoscaling_group(reading, resource)


def _add(
    reading: FolderReading, draft: ClusterDraft, resource: ConfiguredResource, group: DeclaredGroup
) -> None:
    if resource.key is None and resource.address.endswith("[*]"):
        why = Unknown(f"the count or for_each of {resource.address} cannot be worked out")
        reading.cannot_list_groups(draft, why, resource.origin)
        if not isinstance(group.live_name, Unknown):
            group = replace(group, live_name=why)
    lifecycle = IgnoreChanges(resource.ignore_changes)
    group = under_provider(group, resource.provider(), [resource.body.get("tags")], lifecycle)
    draft.add_group(group, reading.applied(resource.address))


def _node_group(reading: FolderReading, resource: ConfiguredResource) -> DeclaredGroup:
    ignored = IgnoreChanges(resource.ignore_changes)
    _, template, own = _with_template(reading, resource, further.whole_node_group)
    group = _group(reading, resource, "managed", own, template)
    # Terraform removes a label or a taint that is added by hand, even if none is written.
    complete, opened = set(), set()
    for family, argument in _LISTS.items():
        keys = ignored.keys_of(argument)
        if ignored.covers(argument) or (keys and family == "taints"):
            opened.add(f"{family}.*")
            continue
        opened.update(glob.escape(f"{family}.{key}") for key in keys)
        if f"{family}.*" not in own:
            complete.add(family)
    return replace(
        group,
        os=_managed_os(resource, template),
        complete=group.complete | complete,
        allowed_user_data=template.allowed_user_data,
        ignore_changes=group.ignore_changes | opened,
    )


def _managed_os(group: ConfiguredResource, template: WrittenTemplate) -> OS | None:
    if template.custom_ami:
        return template.os
    ami_type = group.body.get("ami_type")
    if filled(ami_type) is not False:
        return OS.of_ami_type(text(ami_type))
    if template.rendered is None:
        return None
    return default_os(text(group.body.get("version")), template.rendered.raw)


def _add_autoscaling_group(reading: FolderReading, resource: ConfiguredResource) -> None:
    source, template, own = _with_template(reading, resource, further.whole_autoscaling_group)
    keys = _tag_keys(reading, resource, source)
    tag = next((key for key in keys if holed(key).startswith(CLUSTER_TAG)), None)
    group = _group(reading, resource, "self-managed", own, template)
    group = replace(group, os=template.os, custom_ami=True)
    if not IgnoreChanges(resource.ignore_changes).covers("suspended_processes"):
        group = replace(group, complete=group.complete | {SUSPENDED})
    if isinstance(tag, PartialString):
        _add(reading, reading.cluster_of(tag, resource), resource, group)
    elif tag:
        name = Scalar(holed(tag).removeprefix(CLUSTER_TAG))
        _add(reading, reading.cluster_of(name, resource), resource, group)
    elif any(resources.has_join_step(user_data.raw) for user_data in template.user_data):
        # With no tag it is seen live only while it has Nodes, so its absence is no drift.
        _add(reading, reading.cluster_of(None, resource), resource, replace(group, certain=False))
    elif _may_have_any_tag(keys) and not reading.applied(resource.address):
        why = Unknown(
            f"the tags of {resource.address} cannot be worked out, so it may be a node group"
        )
        for draft in reading.drafts:
            if template.rendered:  # it shows no join step, so this is not worth a gap
                draft.cannot_list("groups", why, resource.origin)
            else:
                reading.cannot_list_groups(draft, why, resource.origin)


def _with_template(
    reading: FolderReading, group: ConfiguredResource, reader: FieldReader
) -> tuple[ConfiguredResource | None, WrittenTemplate, dict[str, Setting]]:
    """Return what a group starts from, what that declares, and the group's own settings."""
    ignored = IgnoreChanges(group.ignore_changes)
    own = settings_of(reader, group.body, ignored)
    for path in (("launch_template",), _IN_MIXED_POLICY):
        if reference := nested_block(group.body, *path):
            source = find_template(reading, TEMPLATE, *(at(reference, key) for key in _POINTERS))
            followed = not any(ignored.covers(*path, key) for key in (*_POINTERS, "version"))
            own = pointing_at(source, at(reference, "version"), own)
            return source, read_template(reading, source, followed=followed), own
    source = find_template(reading, CONFIGURATION, group.body.get("launch_configuration"))
    followed = not ignored.covers("launch_configuration")
    return source, read_template(reading, source, followed=followed), own


def _group(
    reading: FolderReading,
    resource: ConfiguredResource,
    kind: GroupKind,
    own: dict[str, Setting],
    template: WrittenTemplate,
) -> DeclaredGroup:
    reader, name_argument = further.whole_autoscaling_group, "name"
    if kind == "managed":
        reader, name_argument = further.whole_node_group, "node_group_name"
    applied = reader(reading.applied(resource.address))
    live_name = _live_name(resource, name_argument)
    name = _name_in_terraform(resource)
    if isinstance(live_name, str) and live_name != _DEFAULT_PREFIX:
        name = live_name
    return DeclaredGroup(
        name=name,
        origin=resource.origin,
        kind=kind,
        live_name=live_name,
        address=resource.address,
        certain=resource.certain,
        settings=template.settings | own,
        complete=template.complete,
        subsets=frozenset({"securityGroups", TARGET_GROUPS}),
        ignore_changes=template.ignore_changes
        | IgnoreChanges(resource.ignore_changes).among(applied),
        passed_over=template.passed_over | passed_over.written(attributes(resource.body)),
        user_data=template.user_data,
        custom_ami=template.custom_ami,
        rendered=template.rendered,
        sensitive=template.sensitive,
    )


def _live_name(resource: ConfiguredResource, argument: str) -> str | Unknown:
    """Return a group's name in AWS, without the suffix that the provider adds to a prefix."""
    exact = resource.body.get(argument)
    if exact and filled(exact) is not False:
        return text(exact) or unknown(exact)
    prefix = resource.body.get(f"{argument}_prefix")
    if prefix is None or filled(prefix) is False:
        return _DEFAULT_PREFIX
    name = text(prefix) or ""
    if name.endswith(("-", "_")):
        name = name[:-1]
    return name or unknown(prefix)


def _name_in_terraform(resource: ConfiguredResource) -> str:
    """Return the resource's name. In a module of one group, the module's key says more."""
    call = resource.module.call
    if call and isinstance(call.key, str) and not isinstance(resource.key, str):
        return f"{call.key}.{resource.name}"
    return resource.address.rpartition(f"{resource.type}.")[2]


def _tag_keys(
    reading: FolderReading, group: ConfiguredResource, template: ConfiguredResource | None
) -> list[Value | None]:
    """Return the keys of the tags that an ASG or its instances have, or may have."""
    keys = [tag.get("key") for name in ("tag", "tags") for tag in _possible(group.body.get(name))]
    if template:
        for specification in members(template.body.get("tag_specifications")):
            if text(specification.get("resource_type")) != "instance":
                continue
            tags = specification.get("tags")
            if isinstance(tags, Map):
                keys += map(Scalar, tags.keys())
            keys += [key for key, _ in unlisted(tags)]
    applied = resources.asg_clusters(reading.applied(group.address))
    return keys + [Scalar(CLUSTER_TAG + name) for name in applied]


def _may_have_any_tag(keys: list[Value | None]) -> bool:
    return any(isinstance(key, UnknownValue) and holed(key).startswith(HOLE) for key in keys)


def _possible(tags: Value | None) -> list[Value]:
    if isinstance(tags, Seq):
        return [*tags, *(tag for _, tag in unlisted(tags))]
    return members(tags)
