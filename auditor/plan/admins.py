"""Who becomes an admin of a cluster when a plan is applied, and whether one is left."""

from collections.abc import Iterator
from dataclasses import dataclass

from auditor.access import arn
from auditor.access.grants import CLUSTER_ADMIN, MASTERS
from auditor.plan.access import AccessLoss, PlannedAccess
from auditor.plan.document import Change, UncheckedChange
from auditor.plan.grants import AccessState, policy_of, principal_of
from auditor.terraform.inventory import ACCESS_ENTRY, POLICY_ASSOCIATION


@dataclass(frozen=True)
class NewAdmin:
    """A principal that the plan gives every right in the cluster."""

    cause: Change
    setting: str | None  # a key of aws-auth
    principal: str | None  # None if it is sensitive, or known only after apply
    right: str  # MASTERS or CLUSTER_ADMIN


def new_admins(access: PlannedAccess) -> Iterator[NewAdmin]:
    """Yield those who are admins only after apply. A new cluster has to get its first ones."""
    if not access.lasts:
        return
    admins = _admins(access.before)
    for change, association in access.after.instances(POLICY_ASSOCIATION):
        if change.idle or policy_of(association) != CLUSTER_ADMIN:
            continue
        # One whose principal is not known yet most likely keeps the one that it had.
        identity = arn.identity(principal_of(association) or principal_of(change.instance))
        if identity not in admins:
            yield NewAdmin(change, None, association.text("principal_arn"), CLUSTER_ADMIN)
            admins.add(identity or change.address)
    for identity, grant in access.after.resolved.effective.items():
        if identity in admins or MASTERS not in grant.groups:
            continue
        new = access.after.planned(grant)
        cause, setting = new.change, None
        if grant.entry:
            setting = grant.via
            if shadowing := access.before.resolved.entries.get(identity):
                # aws-auth counts again once the access entry is gone.
                cause, setting = access.before.planned(shadowing).change, None
        if cause and new.sensitive:
            yield NewAdmin(cause, setting, None, MASTERS)
        elif cause:
            yield NewAdmin(cause, setting, grant.arn, MASTERS)


def last_admins(access: PlannedAccess) -> Iterator[AccessLoss]:
    """Yield the admins who keep only lesser rights, if the cluster is then left with no admin."""
    if not access.lasts or _may_have_admin(access):
        return
    if any(loss.before.grant.is_cluster_admin for loss in access.losses):
        return  # an admin who is locked out is the greater news
    for identity, grant in access.before.resolved.effective.items():
        kept = access.after.resolved.effective.get(identity)
        if not (kept and grant.is_cluster_admin):
            continue
        old, new = access.before.planned(grant), access.after.planned(kept)
        cause, setting = access.cause(old, new)
        if cause:
            yield AccessLoss(
                before=old, cause=cause, setting=setting, stays_mapped=True, unfit=False, used_by=()
            )


def _may_have_admin(access: PlannedAccess) -> bool:
    """Tell whether someone is an admin after apply, or has rights that are not known yet."""
    after = access.after
    if _admins(after) or not all(key.readable for key in after.keys.values()):
        return True
    grants = after.resolved.effective.values()
    if any(grant.policies is None for grant in grants):
        return True
    if access.live is None:
        return False
    return any(right.is_total for grant in grants for right in access.live.admin_rights(grant))


def unchecked_rights(access: PlannedAccess) -> Iterator[UncheckedChange]:
    """Yield the changes that give rights which are known only after apply."""
    if not access.lasts:
        return
    question = "Who becomes an admin"
    for change, association in access.after.instances(POLICY_ASSOCIATION):
        if not change.idle and policy_of(association) is None:
            reason = "its policy or scope is known only after apply"
            yield UncheckedChange(change, None, reason, None, question)
    for change, entry in access.after.instances(ACCESS_ENTRY):
        # A new entry's groups are also unknown where none are given.
        groups = entry.revealed.get("kubernetes_groups").texts()
        if change.actions == {"update"} and not groups.known:
            reason = "its groups are known only after apply"
            yield UncheckedChange(change, None, reason, "kubernetes_groups", question)


def _admins(state: AccessState) -> set[str]:
    effective = state.resolved.effective
    admins = {identity for identity, grant in effective.items() if grant.is_cluster_admin}
    for _, association in state.instances(POLICY_ASSOCIATION):
        if policy_of(association) == CLUSTER_ADMIN:
            admins.add(arn.identity(principal_of(association)))
    return admins
