"""What the AWS provider's `ignore_tags` and `default_tags` mean for a group."""

import glob
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from auditor.core.intent import DeclaredGroup
from auditor.core.vocabulary import PROPAGATED
from auditor.hcl import ProviderBlock, Value
from auditor.terraform import resources
from auditor.terraform.expressions import at, attributes, members, nested_block, settings_of, text
from auditor.terraform.fields import Field
from auditor.terraform.lifecycle import NOTHING_IGNORED, IgnoreChanges


def under_provider(
    group: DeclaredGroup,
    provider: ProviderBlock | None,
    own_tags: Sequence[Value | None],
    lifecycle: IgnoreChanges = NOTHING_IGNORED,
) -> DeclaredGroup:
    """Return the group with its provider's default tags, and without those left to others.

    `own_tags` are the maps whose keys win over a default.
    """
    if group.kind == "managed":  # the provider gives an ASG no default tags
        group = _with_defaults(group, provider, own_tags, lifecycle)
    if provider is None:
        return group
    block = nested_block(provider.body, "ignore_tags")
    ignored = {
        f"{family}.{glob.escape(key)}{ending}"
        for family in ("tags", PROPAGATED)
        for argument, ending in (("keys", ""), ("key_prefixes", "*"))
        for key in map(text, members(at(block, argument)))
        if key
    }
    settings = {
        name: setting
        for name, setting in group.settings.items()
        if not any(fnmatchcase(name, pattern) for pattern in ignored)
    }
    return replace(group, settings=settings, ignore_changes=group.ignore_changes | ignored)


def _with_defaults(
    group: DeclaredGroup,
    provider: ProviderBlock | None,
    own_tags: Sequence[Value | None],
    lifecycle: IgnoreChanges,
) -> DeclaredGroup:
    if lifecycle.covers("tags") or lifecycle.covers("tags_all"):
        return replace(group, ignore_changes=group.ignore_changes | {"tags.*"})
    ignored = {f"tags.{key}" for key in lifecycle.keys_of("tags") + lifecycle.keys_of("tags_all")}
    group = replace(group, ignore_changes=group.ignore_changes | set(map(glob.escape, ignored)))
    if provider is None or not (block := nested_block(provider.body, "default_tags")):
        return group
    own = {f"tags.{key}" for tags in own_tags if tags for key in Field(attributes(tags)).pairs()}
    written = settings_of(resources.node_group, block)
    defaults = {
        name: setting
        for name, setting in written.items()
        if name.startswith("tags.") and name not in own | ignored
    }
    known = {name: setting for name, setting in defaults.items() if setting.known}
    if "tags.*" in own or "tags.*" in group.settings:  # any default may be overridden
        known = {}
    if known != defaults or "tags.*" in written:
        group = replace(group, passed_over=group.passed_over | {"default_tags"})
    return replace(group, settings={**known, **group.settings})
