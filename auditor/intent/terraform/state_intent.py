"""What a state declares: each cluster's settings, add-ons, groups and principals."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from auditor.access.authenticator import KEYS
from auditor.core.findings import Place
from auditor.core.intent import (
    ClusterIntent,
    DeclaredAddon,
    DeclaredAwsAuth,
    DeclaredGroup,
    DeclaredPrincipal,
    DeclaredUserData,
    GroupKind,
    Via,
)
from auditor.core.settings import Cause, Json, Origin, Setting, Settings, Unknown
from auditor.core.vocabulary import SUSPENDED, TARGET_GROUPS
from auditor.intent.aws_auth import principals_of
from auditor.terraform import config_maps, further, passed_over, resources
from auditor.terraform.control_plane import addon_fields, cluster_fields, fargate_fields
from auditor.terraform.fields import Field, Fields
from auditor.terraform.instances import Instance
from auditor.terraform.inventory import (
    ACCESS_ENTRY,
    ADDON,
    ASG,
    CLUSTER,
    CONFIGURATION,
    FARGATE_PROFILE,
    NODE_GROUP,
    POLICY_ASSOCIATION,
    Inventory,
    group_fields,
    name_of,
)
from auditor.terraform.state import State

# EKS fills the versions in and moves them with every patch. Controllers attach target groups.
_READ_BACK = ("version", "releaseVersion", TARGET_GROUPS)
_GENERATED_USERNAME = re.compile(
    r"arn:[^:]+:(sts::\d+:assumed-role/.+/\{\{SessionName\}\}|iam::\d+:(user/.+|root))"
)
_CREATOR = "cluster_creator"  # the module's key for the entry of whoever made the cluster


def read(state: State) -> list[ClusterIntent]:
    """Return what the state declares for each of its clusters."""
    inventory = Inventory(state.all)
    instances = inventory.managed(CLUSTER, ADDON, FARGATE_PROFILE, ACCESS_ENTRY, POLICY_ASSOCIATION)
    instances += inventory.groups(deposed=True)
    for writer in config_maps.writers(inventory):
        if not config_maps.only_seeds(writer, inventory):
            instances.append(writer)
    by_place: dict[Place, list[Instance]] = defaultdict(list)
    for instance in instances:
        by_place[inventory.place_of(instance)].append(instance)
    return [
        _AppliedCluster(inventory, state, members).intent(place)
        for place, members in by_place.items()
    ]


class _AppliedCluster:
    """The instances that belong to one cluster."""

    def __init__(self, inventory: Inventory, state: State, members: Sequence[Instance]) -> None:
        self.inventory = inventory
        self.state = state
        self.members = members

    def intent(self, place: Place) -> ClusterIntent:
        writers = self._of(*config_maps.WRITERS)
        owned = config_maps.owned_keys(writers)
        aws_auth: list[DeclaredAwsAuth] = []
        for key, item in owned.items():
            if isinstance(item.text, str):
                origin = self.state.origin(item.writer, ("data", key))
                aws_auth.append(DeclaredAwsAuth(key, item.text, origin))
        mapped = [principal for text in aws_auth for principal in principals_of(text)]
        groups = tuple(filter(None, map(self._group, self._of(NODE_GROUP, ASG))))
        complete: set[str] = set(owned)
        if any(config_maps.owns_all_keys(writer.type) for writer in writers):
            complete.update(KEYS)
        if groups:
            complete.add("groups")
        if any(map(_is_for_people, self._of(ACCESS_ENTRY))):
            complete.add("accessEntries")
        unlisted = self._unlisted(owned)
        return ClusterIntent(
            kind=self.state.kind,
            origin=Origin(self.state.file),
            name=place.cluster,
            account=place.account,
            region=place.region,
            settings={**self._cluster_settings(), **self._fargate_profiles()},
            addons=tuple(map(self._addon, self._of(ADDON))),
            groups=groups,
            principals=(*mapped, *self._access_entries()),
            aws_auth=tuple(aws_auth),
            complete=frozenset(complete - unlisted.keys()),
            unlisted=unlisted,
        )

    def _cluster_settings(self) -> Settings:
        """Return what the cluster was last seen with. An empty list may be a provider's "unset"."""
        for cluster in self._of(CLUSTER):
            fields = cluster_fields(cluster.attributes)
            kept = {name: field for name, field in fields.items() if not field.blank}
            return self._settings(kept, cluster)
        return {}

    def _fargate_profiles(self) -> Settings:
        settings: dict[str, Setting] = {}
        for profile in self._of(FARGATE_PROFILE):
            if profile.status == "current":
                settings |= self._settings(fargate_fields(profile.attributes), profile)
        return settings

    def _addon(self, addon: Instance) -> DeclaredAddon:
        fields = addon_fields(addon.attributes)
        if not self.state.holds_only_inputs:
            fields.pop("version", None)  # which is there whether or not anyone pinned it
        missing = Unknown(f"{addon.address} has no name in the state")
        return DeclaredAddon(
            name=addon.get("addon_name").text().value or missing,
            origin=self.state.origin(addon),
            settings=self._settings(fields, addon),
            certain=addon.status == "current",
        )

    def _unlisted(self, owned: Mapping[Via, config_maps.OwnedKey]) -> Settings:
        """Return the lists that have a member whose name is sensitive or missing."""
        names: list[tuple[str, Json, Instance]] = []
        for key, item in owned.items():
            names.append((key, item.text, item.writer))
        for group in self._of(NODE_GROUP, ASG):
            missing = Unknown(f"{group.address} has no name in the state")
            names.append(("groups", name_of(group).value or missing, group))
        for entry in self._of(ACCESS_ENTRY):
            names.append(("accessEntries", entry.get("principal_arn").value, entry))
        return {
            what: Setting(name, self.state.origin(instance))
            for what, name, instance in names
            if isinstance(name, Unknown)
        }

    def _group(self, group: Instance) -> DeclaredGroup | None:
        name = name_of(group).value
        if not isinstance(name, str):
            return None
        kind: GroupKind = "managed" if group.type == NODE_GROUP else "self-managed"
        declared = DeclaredGroup(
            name=name, origin=self.state.origin(group), kind=kind, certain=False
        )
        if group.status == "deposed":  # a replacement has yet to destroy it: it may be there or not
            return declared
        own = further.all_tags(group.attributes) | group_fields(group)
        own |= further.of_node_group(group.attributes)
        own |= further.of_autoscaling_group(group.attributes)
        if not self.state.holds_only_inputs:
            own = {key: field for key, field in own.items() if key not in _READ_BACK}
        settings = self._settings(own, group)
        complete = set()
        if kind == "managed":  # Terraform removes a label or a taint that is added by hand
            complete = {family for family in ("labels", "taints") if f"{family}.*" not in settings}
        elif "suspended_processes" in group.attributes:
            complete = {SUSPENDED}
        # An ASG without its cluster's tag is seen live only while it has Nodes.
        is_seen = kind == "managed" or self.inventory.cluster_name(group) is not None
        declared = replace(
            declared,
            address=group.address,
            certain=group.status == "current" and is_seen,
            settings=settings,
            complete=frozenset(complete),
            subsets=frozenset({TARGET_GROUPS}),
            ignore_changes=self.state.ignored_settings(group),
            passed_over=self._passed_over(group),
        )
        if launch := self.inventory.launch_of(group):
            return self._with_launch(declared, group, launch)
        return declared

    def _with_launch(
        self, declared: DeclaredGroup, group: Instance, launch: Instance
    ) -> DeclaredGroup:
        """Add what the group's template or launch configuration declares."""
        user_data = self.inventory.user_data(launch)
        if isinstance(user_data.value, Unknown):
            declared = replace(declared, sensitive=user_data.value.cause is Cause.SENSITIVE)
        pointer = resources.template_pointer(group.attributes)
        if pointer and pointer.version.value in (None, "default", "latest"):
            version = resources.version_in_use(pointer, launch.attributes)
            declared = replace(declared, applied_version=version)
        if not resources.uses_latest(group.attributes, launch.attributes):
            return declared
        fields = resources.launched_with(group.attributes, self.inventory.launch_fields(launch))
        if launch.type == CONFIGURATION:  # whose `encrypted` reads false when nobody has set it
            fields = {name: field for name, field in fields.items() if field.value is not False}
        else:
            fields |= further.of_launch_template(launch.attributes)
        if isinstance(user_data.value, bytes):
            text = DeclaredUserData(user_data.value, self.state.origin(launch, user_data.path))
            declared = replace(declared, user_data=(text,))
        elif not user_data.known:
            fields["userData"] = user_data
            if launch.type == CONFIGURATION:  # it never changes, so its name pins its content
                fields["launchConfiguration.name"] = launch.get("name").text()
        settings = dict(self._settings(fields, launch))
        if declared.applied_version and group.type == ASG:
            # The ASG takes up whatever a version that is made by hand adds.
            origin = self.state.origin(launch)
            settings |= dict.fromkeys(
                resources.left_unset(launch.attributes), Setting(None, origin)
            )
            if user_data.value is None and "user_data" in launch.attributes:
                declared = replace(declared, user_data=(DeclaredUserData(b"", origin),))
        return replace(
            declared,
            settings={**settings, **declared.settings},
            passed_over=declared.passed_over | self._passed_over(launch),
        )

    def _passed_over(self, instance: Instance) -> frozenset[str]:
        if self.state.holds_only_inputs:
            return passed_over.written(instance.attributes)
        return passed_over.recorded(instance.attributes)

    def _access_entries(self) -> Iterator[DeclaredPrincipal]:
        associations: dict[str, list[Instance]] = defaultdict(list)
        for association in self._of(POLICY_ASSOCIATION):
            if arn := association.text("principal_arn"):
                associations[arn].append(association)
        for entry in self._of(ACCESS_ENTRY):
            if arn := entry.text("principal_arn"):
                yield DeclaredPrincipal(
                    arn=arn,
                    via="accessEntries",
                    origin=self.state.origin(entry),
                    settings=self._entry_settings(entry, associations.pop(arn, [])),
                    certain=entry.status == "current",
                )
        # Whoever made the entry of such a principal may have given it other policies.
        for arn, without_entry in associations.items():
            origin = self.state.origin(without_entry[0])
            policies = Setting(_policies(without_entry).value or [], origin)
            yield DeclaredPrincipal(
                arn=arn, via="accessEntries", origin=origin, more_policies=policies
            )

    def _entry_settings(self, entry: Instance, associations: Sequence[Instance]) -> Settings:
        fields = {}
        if _is_for_people(entry):
            fields["groups"] = fields["policies"] = Field([])
        elif entry.text("type") == "EC2":
            fields["policies"] = Field([])
        fields |= resources.access_entry(entry.attributes)
        if _GENERATED_USERNAME.fullmatch(entry.text("user_name") or ""):
            fields.pop("username", None)
        if associations:
            fields["policies"] = _policies(associations)
        return self._settings(fields, entry)

    def _of(self, *types: str) -> list[Instance]:
        return [instance for instance in self.members if instance.type in types]

    def _settings(self, fields: Fields, instance: Instance) -> Settings:
        return {
            name: Setting(field.value, self.state.origin(instance, field.path))
            for name, field in fields.items()
            if field.value is not None
        }


def _policies(associations: Sequence[Instance]) -> Field:
    policies = [resources.policy_association(item.attributes) for item in associations]
    return policies[0].set_of(policies)


def _is_for_people(entry: Instance) -> bool:
    """Tell whether an entry is neither a node's nor the creator's, so access is managed here."""
    return entry.text("type") in (None, "STANDARD") and entry.key != _CREATOR
