"""Who loses access to one cluster when a plan is applied, and where the plan cannot tell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.access import AuthenticationMode, arn, diff
from auditor.access.authenticator import DuplicateEntry, IneffectiveEntry, ParsedKey
from auditor.access.grants import NODE_GROUPS, Grant, NodeKind
from auditor.core.intent import Via
from auditor.core.settings import HOLE, OS
from auditor.model.access.effective import Access
from auditor.model.access.expected import is_stale
from auditor.plan.document import Change, Plan, UncheckedChange
from auditor.plan.grants import AccessState, PlannedGrant, PlannedKey, principal_of
from auditor.plan.references import sources_of
from auditor.plan.role_policies import CLUSTER_POLICY, WORKER_POLICY, Detachment, Detachments
from auditor.plan.roles import ROLE, keys_of
from auditor.terraform.fields import Field
from auditor.terraform.instances import Instance
from auditor.terraform.inventory import (
    ACCESS_ENTRY,
    ASG,
    FARGATE_PROFILE,
    NODE_GROUP,
    POLICY_ASSOCIATION,
)

MODE = "authenticationMode"
_USER = "aws_iam_user"


@dataclass(frozen=True, kw_only=True)
class AccessLoss:
    """A principal that the plan locks out."""

    before: PlannedGrant
    cause: Change
    setting: str | None  # a key of aws-auth, or MODE
    stays_mapped: bool  # and has no group and no policy, unless it is `unfit`
    unfit: bool  # a mapping stays, and no longer lets the role's nodes in
    used_by: Sequence[Instance]  # the groups that run as this role
    policies: tuple[str, ...] = ()  # those that go with an access entry that is made anew


@dataclass(frozen=True)
class PolicyLoss:
    """A role that nodes or the cluster go on using, and that loses the IAM policy they need."""

    detachment: Detachment
    used_by: Sequence[Instance]  # none if its nodes are not in the plan, like Karpenter's


class PlannedAccess:
    """One cluster's access on both sides of a plan. `live` adds the grants of a snapshot."""

    def __init__(
        self,
        plan: Plan,
        cluster: Change | None,
        changes: Sequence[Change],
        detached: Detachments,
        live: Access | None,
    ) -> None:
        self.plan = plan
        self.cluster = cluster
        self.detached = detached
        self.live = live
        old_mode = new_mode = None
        if cluster:
            old_mode, new_mode = _mode(cluster.before), _mode(cluster.after)
        if live:
            old_mode = old_mode or live.mode
        self.before = AccessState(changes, applied=False, mode=old_mode)
        self.after = AccessState(changes, applied=True, mode=new_mode or old_mode)
        if live:
            self._add_live_grants(live)
        # A cluster that is created or destroyed has nobody to lock out.
        self.lasts = not (cluster and cluster.actions & {"create", "delete"})

    def _add_live_grants(self, live: Access) -> None:
        mapped = {
            identity: grant
            for identity, grant in live.resolved.mapped.items()
            if not is_stale(live, grant)
        }
        # A key of aws-auth is one text, so whoever writes it replaces all its entries.
        kept = {
            identity: grant
            for identity, grant in mapped.items()
            if _text(self.before, grant.via) == _text(self.after, grant.via)
        }
        self.before = replace(self.before, live_entries=live.entries, live_mapped=mapped)
        self.after = replace(self.after, live_entries=live.entries, live_mapped=kept)

    @property
    def principal_count(self) -> int:
        return len({*self.before.resolved.effective, *self.after.resolved.effective})

    def rewritten(self) -> Iterator[tuple[PlannedKey, ParsedKey]]:
        """Yield the keys of aws-auth that get a new text."""
        for name, key in self.after.keys.items():
            old = self.before.aws_auth.keys.get(name)
            if key.parsed and not (old and old.text == key.parsed.text):
                yield key, key.parsed

    @cached_property
    def losses(self) -> list[AccessLoss]:
        """Those who are locked out, less those that a malformed text accounts for."""
        if not self.lasts:
            return []
        dropped: set[str] = set()
        for _, parsed in self.rewritten():
            dropped.update(map(arn.identity, [*parsed.lost, *parsed.damaged]))
        losses = []
        for change in diff(self.before.resolved, self.after.resolved):
            if change.before is None or change.identity in dropped:
                continue
            old = self.before.planned(change.before)
            new = None
            if change.after:
                new = self.after.planned(change.after)
            if loss := self._loss(old, new):
                losses.append(loss)
        return losses

    def _loss(self, old: PlannedGrant, new: PlannedGrant | None) -> AccessLoss | None:
        users = self._users.get(old.grant.identity, ())
        if new and new.change and new.dropped:
            return AccessLoss(
                before=old,
                cause=new.change,
                setting=None,
                stays_mapped=True,
                unfit=False,
                used_by=users,
                policies=new.dropped,
            )
        unfit = new is not None and _shuts_out(old, new, users)
        if new and not unfit and (_has_rights(new.grant) or not _has_rights(old.grant)):
            return None
        if self._not_needed(old, new) or self._may_keep(old, new):
            return None
        cause, setting = self.cause(old, new)
        if cause is None:
            return None
        return AccessLoss(
            before=old,
            cause=cause,
            setting=setting,
            stays_mapped=new is not None,
            unfit=unfit,
            used_by=users,
        )

    @cached_property
    def policy_losses(self) -> dict[str, PolicyLoss]:
        """By identity, the roles of the cluster and its remaining nodes that lose their policy."""
        roles = {
            identity: [user for user in users if user.type != FARGATE_PROFILE]
            for identity, users in self._users.items()
        }
        roles = {identity: users for identity, users in roles.items() if users}
        # The ARN of a role that is made anew is not known yet, though its groups keep it.
        for change, group in self.after.instances(NODE_GROUP):
            if change.before and not self.plan.after.role_of(group):
                identity = arn.identity(self.plan.before.role_of(change.before) or "")
                detachment = self._detachment(WORKER_POLICY, identity)
                if detachment and detachment.remakes_role:
                    roles.setdefault(identity, []).append(change.instance)
        for identity, grant in self.after.resolved.effective.items():
            if identity not in self._roles_before and NodeKind.LINUX in _admits(grant):
                roles.setdefault(identity, [])
        losses = {
            identity: PolicyLoss(detachment, users)
            for identity, users in roles.items()
            if (detachment := self._detachment(WORKER_POLICY, identity))
        }
        if self.lasts and self.cluster and self.cluster.after:
            identity = arn.identity(self.cluster.after.revealed.text("role_arn") or "")
            if detachment := self._detachment(CLUSTER_POLICY, identity):
                losses.setdefault(identity, PolicyLoss(detachment, ()))
        return losses

    def _detachment(self, policy: str, identity: str) -> Detachment | None:
        found = (self.detached.get((policy, key)) for key in keys_of(identity))
        return next(filter(None, found), None)

    def outlived_entries(self) -> Iterator[tuple[Change, Change]]:
        """Yield each access entry that stays while its role or user is made anew, with that change.

        EKS binds an entry to the principal's id, so the new one is not let in.
        """
        for change, entry in self.after.instances(ACCESS_ENTRY):
            deletion = self._deletions.get(arn.identity(principal_of(entry)))
            if deletion and self._is_remade(deletion) and "create" not in change.actions:
                yield change, deletion

    def deleted_principals(self) -> Iterator[tuple[Change, PlannedGrant]]:
        """Yield each role or user that is deleted for good, with the grant that stays behind."""
        told = {*self.policy_losses, *(loss.before.grant.identity for loss in self.losses)}
        for identity, grant in self.after.resolved.effective.items():
            deletion = self._deletions.get(identity)
            if not deletion or identity in told or self._is_remade(deletion):
                continue
            is_retired = identity in self._roles_before and identity not in self._users
            if _has_rights(grant) and not is_retired:
                yield deletion, self.after.planned(grant)

    @cached_property
    def _deletions(self) -> dict[str, Change]:
        """By identity, the changes that delete a role or a user."""
        changes = map(self.plan.change_of, self.plan.before.managed(ROLE, _USER))
        return {
            arn.identity(name): change
            for change in changes
            if "delete" in change.actions and (name := change.instance.revealed.text("arn"))
        }

    def _is_remade(self, deletion: Change) -> bool:
        old = deletion.instance
        return (old.type, old.revealed.text("name")) in self._created_principals

    @cached_property
    def _created_principals(self) -> set[tuple[str, str | None]]:
        return {
            (principal.type, principal.revealed.text("name"))
            for principal in self.plan.after.managed(ROLE, _USER)
            if "create" in self.plan.change_of(principal).actions
        }

    def new_ineffective(self) -> list[IneffectiveEntry]:
        """Return the entries that are ineffective only after apply."""
        old = {(one.entry.arn, one.field) for one in self.before.resolved.ineffective}
        return [
            one
            for one in self.after.resolved.ineffective
            if (one.entry.arn, one.field) not in old and _name(one.entry.arn) not in self._told
        ]

    def new_duplicates(self) -> list[DuplicateEntry]:
        """Return the entries that replace another only after apply."""
        old = {(one.winner.arn, one.winner.rights) for one in self.before.aws_auth.duplicates}
        return [
            one
            for one in self.after.aws_auth.duplicates
            if (one.winner.arn, one.winner.rights) not in old
            and _name(one.winner.arn) not in self._told
        ]

    @cached_property
    def _told(self) -> set[str]:
        """The names whose entries in aws-auth a loss or an access entry accounts for."""
        lost = [loss.before.grant for loss in self.losses]
        return {_name(grant.arn) for grant in (*self.after.resolved.entries.values(), *lost)}

    def unchecked(self) -> Iterator[UncheckedChange]:
        """Yield the changes of which the plan shows only one side."""
        if not self.lasts:
            return
        keys: dict[UncheckedChange, list[str]] = defaultdict(list)
        for name, key in self.after.keys.items():
            if not key.change.idle and (unchecked := self._unread(name, key)):
                keys[unchecked].append(name)
        for unchecked, names in keys.items():
            if len(names) == 1:
                unchecked = replace(unchecked, setting=names[0])
            yield unchecked
        for change in self._nameless:
            reason = "its principal is known only after apply"
            yield UncheckedChange(change, None, reason, "principal_arn")
        for loss in self.policy_losses.values():
            if not loss.detachment.certain:
                policy = loss.detachment.policy
                reason = f"whether its role keeps {policy} is known only after apply"
                if loss.detachment.has_stand_in:
                    reason = f"its role loses {policy}, and the policy that it gets is not judged"
                yield UncheckedChange(loss.detachment.change, None, reason)
        cluster = self.cluster
        is_updated = cluster and "update" in cluster.actions
        if cluster and cluster.after and is_updated and not _mode_field(cluster.after).known:
            reason = "the authentication mode is known only after apply"
            yield UncheckedChange(cluster, MODE, reason, "access_config")
        if not self.live:
            yield from self._outside_the_plan()

    def _outside_the_plan(self) -> Iterator[UncheckedChange]:
        """Yield the changes whose outcome rests on grants that only a snapshot would show."""
        switches = self.after.mode is AuthenticationMode.API and self.before.mode != self.after.mode
        if self.cluster and switches and not self.before.keys:
            reason = "API mode ignores aws-auth, whose entries are not in the plan"
            yield UncheckedChange(self.cluster, MODE, reason)
        accounted_for = {*self.before.resolved.entries, *self.after.resolved.entries}
        for change, association in self.before.instances(POLICY_ASSOCIATION):
            if arn.identity(principal_of(association)) not in accounted_for and not change.after:
                reason = "its access entry, which may give other rights, is not in the plan"
                yield UncheckedChange(change, None, reason)

    def _unread(self, name: Via, key: PlannedKey) -> UncheckedChange | None:
        if key.parsed is None:
            reason = "the text of aws-auth is known only after apply"
            return UncheckedChange(key.change, None, reason, "data")
        if key.parsed.unchecked:
            return UncheckedChange(key.change, None, key.parsed.unchecked)
        if name not in self.before.keys and not self.live:
            reason = "it takes over a key of aws-auth whose present entries are not in the plan"
            return UncheckedChange(key.change, None, reason)
        return None

    def _not_needed(self, old: PlannedGrant, new: PlannedGrant | None) -> bool:
        identity = old.grant.identity
        if identity not in self._users:
            return identity in self._roles_before  # the plan destroys its groups
        # EKS keeps an access entry of its own for a managed group or a Fargate profile.
        by_eks = any(user.type != ASG for user in self._users[identity])
        in_aws_auth = old.grant.entry is not None and (new is None or new.grant.entry is not None)
        mode = self.after.mode
        return by_eks and in_aws_auth and mode is not None and mode.uses_access_entries

    def _may_keep(self, old: PlannedGrant, new: PlannedGrant | None) -> bool:
        """Return whether a mapping that is not known yet could be the principal's."""
        if new and new.grant.entry is None:
            return False
        via = old.grant.via
        if via == "accessEntries":
            via = "mapUsers"
            if ":role/" in old.grant.arn:
                via = "mapRoles"
        key = self.after.keys.get(via)
        if key and not key.readable:
            return True
        return any(change is old.change or not change.before for change in self._nameless)

    def cause(
        self, old: PlannedGrant, new: PlannedGrant | None
    ) -> tuple[Change | None, str | None]:
        """Return the change that takes rights from a principal, and the setting that does."""
        mode = self.after.mode
        if mode is AuthenticationMode.API and old.grant.entry and not new:
            return self.cluster, MODE
        if mode is AuthenticationMode.CONFIG_MAP and not old.grant.entry:
            return self.cluster, MODE
        for planned in filter(None, (new, old)):
            if planned.change is None or planned.change.idle:
                continue
            if planned.grant.entry:
                return planned.change, planned.grant.via
            return planned.change, None
        if old.grant.entry and (key := self.after.keys.get(old.grant.via)):
            return key.change, old.grant.via  # it takes over a key that was written elsewhere
        return next((change for change in old.associations if not change.idle), old.change), None

    @cached_property
    def _nameless(self) -> list[Change]:
        """The entries that may turn out to be anyone's. One for a new role or user is not."""
        nameless = []
        for change, entry in self.after.instances(ACCESS_ENTRY):
            if principal_of(entry):
                continue
            sources = sources_of(self.plan, change.instance, ["principal_arn"]).changes
            if not sources or any(source.actions != {"create"} for source in sources):
                nameless.append(change)
        return nameless

    @cached_property
    def _roles_before(self) -> set[str]:
        groups = self.before.instances(NODE_GROUP, ASG, FARGATE_PROFILE)
        return {
            arn.identity(role) for _, group in groups if (role := self.plan.before.role_of(group))
        }

    @cached_property
    def _users(self) -> dict[str, list[Instance]]:
        """By role, the groups and Fargate profiles that use it after apply."""
        users = defaultdict(list)
        for change, group in self.after.instances(NODE_GROUP, ASG, FARGATE_PROFILE):
            new = self.plan.after.role_of(group)
            # Running nodes keep their role. A new launch configuration, which has no name yet,
            # most likely does.
            old = None
            if change.before and (not change.replaces or (group.type == ASG and not new)):
                old = self.plan.before.role_of(change.before)
            for identity in {arn.identity(role) for role in (old, new) if role}:
                users[identity].append(change.instance)
        return dict(users)


def _name(principal: str) -> str:
    """Return what a slip in the rest of an ARN leaves as it was."""
    return arn.identity(principal).rpartition("/")[2]


def _has_rights(grant: Grant) -> bool:
    return bool(grant.rights) or grant.policies is None or grant.for_nodes


def _admits(grant: Grant) -> set[NodeKind]:
    return {kind for kind in NodeKind if not grant.shortfall(kind)}


def _shuts_out(old: PlannedGrant, new: PlannedGrant, users: Sequence[Instance]) -> bool:
    """Return whether the new mapping keeps out nodes that the old one lets in."""
    before, after = _admits(old.grant), _admits(new.grant)
    if not (before and old.type_known and new.type_known):
        return False
    if not users:  # it may be Karpenter's. A person's entry that copied a node's groups is not
        return not after and set(old.grant.groups) <= NODE_GROUPS
    return any(before & kinds and not before & kinds & after for kinds in map(_kinds, users))


def _kinds(group: Instance) -> set[NodeKind]:
    """Return what its nodes may be, as far as the resource says."""
    if group.type == FARGATE_PROFILE:
        return {NodeKind.FARGATE}
    if OS.of_ami_type(group.text("ami_type")) == OS.WINDOWS:
        return {NodeKind.WINDOWS}
    return {NodeKind.LINUX, NodeKind.NAMED_BY_ID}


def _mode(cluster: Instance | None) -> AuthenticationMode | None:
    if cluster is None:
        return None
    return AuthenticationMode.named(_mode_field(cluster).value)


def _mode_field(cluster: Instance) -> Field:
    return Field(cluster.raw).block("access_config").get("authentication_mode")


def _text(state: AccessState, via: Via) -> str | None:
    """Return the text that the plan has for a key of aws-auth. An unknown one is no key's."""
    key = state.keys.get(via)
    if key is None:
        return None
    if key.parsed is None:
        return HOLE
    return key.parsed.text
