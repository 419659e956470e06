"""One cluster's aws-auth and access entries on one side of a plan, for the resolver."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from auditor.access import AuthenticationMode, ResolvedAccess, arn, resolve
from auditor.access.authenticator import AwsAuth, ParsedKey, parse
from auditor.access.grants import STANDARD, Grant
from auditor.access.redaction import redacted_text
from auditor.core.intent import Via
from auditor.plan.document import Change
from auditor.terraform import resources
from auditor.terraform.config_maps import PATCH, WRITERS, owned_keys
from auditor.terraform.instances import SENSITIVE, Instance
from auditor.terraform.inventory import ACCESS_ENTRY, POLICY_ASSOCIATION


@dataclass(frozen=True)
class PlannedKey:
    """One key of aws-auth."""

    change: Change  # of the resource that writes it
    parsed: ParsedKey | None  # None if it is not known yet
    sensitive: bool

    @property
    def readable(self) -> bool:
        return self.parsed is not None and not self.parsed.unchecked


@dataclass(frozen=True)
class PlannedGrant:
    """A grant, and the resources that give it. Its policies are None if some rights are unknown."""

    grant: Grant
    change: Change | None  # None if it is made outside the plan
    sensitive: bool
    associations: tuple[Change, ...] = ()
    type_known: bool = True
    dropped: tuple[str, ...] = ()  # the policies that go because its access entry is made anew


@dataclass(frozen=True)
class AccessState:
    """A cluster's access before apply, or after it."""

    changes: Sequence[Change]  # of the cluster's resources, idle ones included
    applied: bool
    mode: AuthenticationMode | None  # None where the plan does not say: then both routes count
    # From a snapshot: the access entries, and the grants of aws-auth that hold on this side.
    live_entries: Mapping[str, Grant] = field(default_factory=dict)
    live_mapped: Mapping[str, Grant] = field(default_factory=dict)

    def instances(self, *types: str) -> Iterator[tuple[Change, Instance]]:
        """Yield the resources of these types that exist on this side."""
        for change in self.changes:
            instance = change.before
            if self.applied:
                instance = change.after
            if instance and instance.type in types:
                yield change, instance

    @cached_property
    def keys(self) -> Mapping[Via, PlannedKey]:
        """The keys of aws-auth that the authenticator reads."""
        if self.mode is AuthenticationMode.API:
            return {}
        writers = sorted(self.instances(*WRITERS), key=lambda pair: WRITERS.index(pair[1].type))
        # A ConfigMap that ignores its data only mirrors what a patch wrote, and loses a key that
        # the patch gives up.
        given_up = owned_keys(
            change.instance.revealed
            for change in self.changes
            if self.applied and change.instance.type in WRITERS and not change.idle
        )
        keys = {}
        for change, writer in writers:
            shown = owned_keys([writer])
            for name, owned in owned_keys([writer.revealed]).items():
                if change.idle and writer.type != PATCH and name in given_up:
                    continue
                parsed = None
                if isinstance(owned.text, str):
                    parsed = parse(name, redacted_text(name, owned.text))
                sensitive = name not in shown or shown[name].text is SENSITIVE
                keys[name] = PlannedKey(change, parsed, sensitive)
        return keys

    @cached_property
    def aws_auth(self) -> AwsAuth:
        return AwsAuth({name: key.parsed for name, key in self.keys.items() if key.parsed})

    @cached_property
    def resolved(self) -> ResolvedAccess:
        entries = [planned.grant for planned in self._entries.values()]
        mode = self.mode or AuthenticationMode.API_AND_CONFIG_MAP
        resolved = resolve(self.aws_auth, entries, mode)
        if not mode.uses_aws_auth:
            return resolved
        mapped = {**self.live_mapped, **resolved.mapped}
        return replace(resolved, mapped=mapped, effective={**mapped, **resolved.entries})

    def planned(self, grant: Grant) -> PlannedGrant:
        """Return one of this side's grants with the resources that give it."""
        if grant.entry is None:
            return self._entries[grant.identity]
        if key := self.keys.get(grant.via):
            return PlannedGrant(grant, key.change, key.sensitive)
        return PlannedGrant(grant, None, sensitive=False)

    @cached_property
    def _associations(self) -> dict[str, list[tuple[Change, Instance]]]:
        """By their principal's identity, which is empty if it is not known."""
        found = defaultdict(list)
        for change, association in self.instances(POLICY_ASSOCIATION):
            # One whose principal is not known yet most likely keeps the one that it had.
            principal = principal_of(association) or principal_of(change.instance)
            found[arn.identity(principal)].append((change, association))
        return dict(found)

    @cached_property
    def _entries(self) -> dict[str, PlannedGrant]:
        in_the_plan = [change for change in self.changes if change.instance.type == ACCESS_ENTRY]
        deleted = {_identity(change) for change in in_the_plan if "delete" in change.actions}
        entries = {}
        for change, entry in self.instances(ACCESS_ENTRY):
            if identity := arn.identity(principal_of(entry)):
                is_made_anew = self.applied and "create" in change.actions and identity in deleted
                entries[identity] = self._entry(change, entry, is_made_anew=is_made_anew)
        accounted_for = {"", *entries, *map(_identity, in_the_plan)}
        for identity, grant in self.live_entries.items():
            if identity not in accounted_for:
                associations = self._associations.get(identity, [])
                grant = replace(grant, policies=self._policies(identity, associations))
                owners = tuple(owner for owner, _ in associations)
                entries[identity] = PlannedGrant(grant, None, sensitive=False, associations=owners)
        if not self.applied:
            return entries
        # An association needs an entry, so one with none here has one that was made elsewhere.
        for identity, associations in self._associations.items():
            if identity not in accounted_for and identity not in entries:
                grant = Grant(arn=identity, via="accessEntries", type=STANDARD, policies=None)
                entries[identity] = PlannedGrant(
                    grant, associations[0][0], sensitive=True, type_known=False
                )
        return entries

    def _entry(self, change: Change, entry: Instance, *, is_made_anew: bool) -> PlannedGrant:
        principal = principal_of(entry)
        identity = arn.identity(principal)
        associations = self._associations.get(identity, [])
        policies = self._policies(identity, associations)
        dropped: set[str] = set()
        if is_made_anew:  # what the plan leaves alone goes with the old entry
            left_alone = [pair for pair in associations if pair[0].idle]
            dropped = {*self._live_policies(identity), *_known_policies(left_alone)}
            associations = [pair for pair in associations if not pair[0].idle]
            dropped -= _known_policies(associations)
            if policies is not None:
                policies = tuple(sorted(_known_policies(associations)))
        groups = _groups(entry, change)
        if groups is None:
            policies = None
        grant = Grant(
            arn=principal,
            via="accessEntries",
            groups=groups or (),
            type=entry.revealed.text("type") or STANDARD,
            policies=policies,
        )
        return PlannedGrant(
            grant,
            change,
            sensitive=not entry.text("principal_arn"),
            associations=tuple(owner for owner, _ in associations),
            type_known=entry.revealed.get("type").known,
            dropped=tuple(sorted(dropped)),
        )

    def _policies(
        self, identity: str, associations: Sequence[tuple[Change, Instance]]
    ) -> tuple[str, ...] | None:
        """Return an access entry's policies, or None if it may have one that is not known."""
        live = self.live_entries.get(identity)
        if "" in self._associations or (live and live.policies is None):
            return None
        if not all(policy_of(association) for _, association in associations):
            return None
        return tuple(sorted({*self._live_policies(identity), *_known_policies(associations)}))

    def _live_policies(self, identity: str) -> set[str]:
        """Return the policies that were associated with an entry outside the plan."""
        live = self.live_entries.get(identity)
        if not (live and live.policies):
            return set()
        managed = self._managed_policies[identity]
        return {policy for policy in live.policies if policy.partition(":")[0] not in managed}

    @cached_property
    def _managed_policies(self) -> dict[str, set[str]]:
        """By identity, the policies that the plan knows before apply, each in whichever scope."""
        managed = defaultdict(set)
        for change in self.changes:
            if change.before and change.before.type == POLICY_ASSOCIATION:
                managed[_identity(change)].add((policy_of(change.before) or "").partition(":")[0])
        return managed


def policy_of(association: Instance) -> str | None:
    """Return an association's policy with its namespaces, or None if either is not known yet."""
    policy = resources.policy_association(association.revealed.attributes).value
    if isinstance(policy, str):
        return policy
    return None


def _known_policies(associations: Sequence[tuple[Change, Instance]]) -> set[str]:
    return set(filter(None, (policy_of(association) for _, association in associations)))


def principal_of(instance: Instance) -> str:
    """Return the ARN in an access entry or a policy association; empty if it is not known yet."""
    return instance.revealed.text("principal_arn") or ""


def _identity(change: Change) -> str:
    return arn.identity(principal_of(change.instance))


def _groups(entry: Instance, change: Change) -> tuple[str, ...] | None:
    """Return an access entry's groups, or None if it has some that are not known yet."""
    groups = entry.revealed.get("kubernetes_groups")
    if groups.blank:
        return ()
    if groups.known:
        names = groups.texts()
        if not names.known:
            return None
        return tuple(names.value or ())
    # A new entry's groups are "known after apply" also when none are given.
    had_groups = change.before and not change.before.revealed.get("kubernetes_groups").blank
    if "create" in change.actions and not had_groups:
        return ()
    return None
