"""What a Terraform plan does to access."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from auditor.access import AuthenticationMode, arn
from auditor.core.findings import Finding, Severity
from auditor.core.fixes import Fix
from auditor.core.settings import Origin
from auditor.core.text import count, series
from auditor.plan.access import MODE, AccessLoss
from auditor.plan.admins import NewAdmin, last_admins, new_admins
from auditor.plan.clusters import PlannedCluster
from auditor.plan.document import Change
from auditor.plan.references import sources_of
from auditor.plan.role_policies import CLUSTER_POLICY
from auditor.rules.access.entries import DUPLICATE, INEFFECTIVE
from auditor.rules.access.malformed import MALFORMED, malformed_finding
from auditor.rules.plan import SIDES
from auditor.rules.plan.nodes import group_name, twin_fix
from auditor.rules.registry import Rule, check

REMOVES_ACCESS = Rule(
    "plan/removes-access",
    Severity.ERROR,
    "The plan takes someone's access away",
    "After apply a principal has no grant in aws-auth or the access entries, under the cluster's "
    "authentication mode; its role or user is deleted; an access entry is made anew without its "
    "policies; the last admin keeps only lesser rights; a node role loses "
    "AmazonEKSWorkerNodePolicy; or the cluster's role loses AmazonEKSClusterPolicy. Not for an "
    "entry that matched nobody, nor for the role of a group that the plan destroys.",
    "Keep the mapping, or give the principal an access entry in the same plan. If the removal is "
    "meant, accept it with an ignore.",
    SIDES,
)
GRANTS_ADMIN = Rule(
    "plan/grants-admin",
    Severity.WARNING,
    "The plan makes someone a cluster admin",
    "A principal gains system:masters, or AmazonEKSClusterAdminPolicy for the whole cluster. Not "
    "for one that had either, nor in a cluster that the plan creates.",
    "Give a narrower policy or group. If this is meant, accept it with an ignore.",
    SIDES,
)

_MOST_NAMED = 50


@check(PlannedCluster, MALFORMED)
def broken_aws_auth(cluster: PlannedCluster) -> Iterator[Finding]:
    """Report each new text of aws-auth that the authenticator would not read whole."""
    for key, parsed in cluster.access.rewritten():
        if not parsed.errors:
            continue
        origin = Origin(label=f"{parsed.key} after apply")
        finding = malformed_finding(key.change.address, parsed, origin)
        if key.sensitive:
            finding = _without_text(finding)
        yield finding


@check(PlannedCluster, INEFFECTIVE, DUPLICATE)
def ineffective_entries(cluster: PlannedCluster) -> Iterator[Finding]:
    """Report the entries that a new text adds, and that cannot do what they say."""
    twice = "It has two entries that differ, and only one counts."
    problems = {
        INEFFECTIVE: [
            (one.entry, f"{one.what} {one.fix}") for one in cluster.access.new_ineffective()
        ],
        DUPLICATE: [(one.winner, twice) for one in cluster.access.new_duplicates()],
    }
    for key, parsed in cluster.access.rewritten():
        for rule, found in problems.items():
            told = [
                f"{arn.short(entry.arn)}: {what}"
                for entry, what in found
                if entry.key == parsed.key
            ]
            if not told or parsed.errors:
                continue
            if key.sensitive:
                told = ["The text is sensitive, and is not shown."]
            message = " ".join(
                ["After apply, not every entry does what it says.", *told[:_MOST_NAMED]]
            )
            yield rule.finding(key.change.address, message, setting=parsed.key)


@check(PlannedCluster, REMOVES_ACCESS)
def removed_access(cluster: PlannedCluster) -> Iterator[Finding]:
    """Report who is locked out by each change."""
    removals = _by_cause(cluster.access.losses)
    for (change, setting), losses in removals.items():
        finding = _removal(cluster, change, setting, losses)
        yield replace(finding, fix=twin_fix(cluster, change) or finding.fix)
    for (change, setting), losses in _by_cause(last_admins(cluster.access)).items():
        if (change, setting) not in removals:
            yield _no_admin_left(cluster, change, setting, losses)
    for deletion, kept in cluster.access.deleted_principals():
        yield REMOVES_ACCESS.finding(
            deletion.address,
            f"Applying this deletes {deletion.address}, and whoever uses it loses access. Its "
            f"{kept.grant.label} stays, and then lets nobody in.",
            fix=Fix(
                "Keep it, or map its successor in the same plan. If this is meant, remove the "
                "mapping too, and accept that with an ignore."
            ),
        )
    for entry, principal in cluster.access.outlived_entries():
        yield REMOVES_ACCESS.finding(
            entry.address,
            f"Applying this makes {principal.address} anew, and leaves its access entry as it is. "
            "EKS binds an entry to the old principal's id, so the new one is not let in.",
            fix=Fix(
                "Replace the entry and its associations with the principal: name it in their "
                "replace_triggered_by. If only the address changes, add a `moved` block."
            ),
        )


@check(PlannedCluster, REMOVES_ACCESS)
def detached_policy(cluster: PlannedCluster) -> Iterator[Finding]:
    """Report each role that stays in use without the IAM policy that its users need."""
    for loss in cluster.access.policy_losses.values():
        if not loss.detachment.certain:
            continue
        role = "a role marked as sensitive"
        if loss.detachment.role:
            role = f"role/{loss.detachment.role}"
        fix = (
            "Keep the attachment. If it moves, add a `moved` block, or a `removed` block with "
            "destroy = false. If a policy of your own stands in, accept this with an ignore."
        )
        if loss.detachment.remakes_role:
            fix = "Replace the role's attachments with it: name it in their replace_triggered_by."
        if loss.detachment.undoes_itself:
            fix = (
                "Under create_before_destroy the old attachment is deleted last, and IAM has one "
                "link for both. Remove what replaces it, such as a module's depends_on, or apply "
                "again at once."
            )
        users = series(map(group_name, loss.used_by), 3) or "nodes outside this plan"
        harm = "New nodes will not join."
        if loss.detachment.policy == CLUSTER_POLICY:
            users = "the cluster"
            harm = "The control plane will not be able to look up the instances of its nodes."
        yield REMOVES_ACCESS.finding(
            loss.detachment.change.address,
            f"Applying this takes {loss.detachment.policy} from {role}, which stays the role of "
            f"{users}. {harm}",
            fix=Fix(fix),
        )


@check(PlannedCluster, GRANTS_ADMIN)
def granted_admin(cluster: PlannedCluster) -> Iterator[Finding]:
    """Report who gets every right in the cluster by each change."""
    by_cause: dict[tuple[Change, str | None, str], list[str]] = defaultdict(list)
    for admin in new_admins(cluster.access):
        name = _admin_name(cluster, admin)
        by_cause[admin.cause, admin.setting, admin.right].append(name)
    for (change, setting, right), names in by_cause.items():
        who = series(sorted(set(names)), _MOST_NAMED)
        message = f"Applying this gives {who} every right in the cluster, through {right}."
        yield GRANTS_ADMIN.finding(change.address, message, setting=setting)


def _by_cause(losses: Iterable[AccessLoss]) -> dict[tuple[Change, str | None], list[AccessLoss]]:
    by_cause = defaultdict(list)
    for loss in losses:
        by_cause[loss.cause, loss.setting].append(loss)
    return by_cause


def _no_admin_left(
    cluster: PlannedCluster, change: Change, setting: str | None, losses: Sequence[AccessLoss]
) -> Finding:
    seen = "the plan and the snapshot show"
    fix = "Make someone else an admin first. If this is meant, accept it with an ignore."
    if not cluster.live:
        seen = "the plan shows"
        fix += " With --snapshot, admins that are made elsewhere or by RBAC count too."
    message = (
        f"After apply {_who(cluster, losses)} admin rights. That leaves the cluster with no "
        f"admin, as far as {seen}."
    )
    return REMOVES_ACCESS.finding(change.address, message, fix=Fix(fix), setting=setting)


def _admin_name(cluster: PlannedCluster, admin: NewAdmin) -> str:
    if admin.principal:
        return arn.short(admin.principal, cluster.place.account)
    if "principal_arn" not in admin.cause.unknown_attributes:
        return "a principal marked as sensitive"
    sources = sources_of(cluster.plan, admin.cause.instance, ["principal_arn"])
    if sources.exact and sources.changes:
        return f"the principal from {series(change.address for change in sources.changes)}"
    return "a principal that is known only after apply"


def _without_text(finding: Finding) -> Finding:
    message = (
        f"The authenticator will drop entries of {finding.setting}. "
        "Its text is sensitive, and is not shown."
    )
    fix = Fix("Render the value into a ConfigMap manifest, and lint that to see the line.")
    return replace(finding, message=message, fix=fix, excerpt=None)


def _who(cluster: PlannedCluster, losses: Sequence[AccessLoss]) -> str:
    names = []
    for loss in sorted(losses, key=lambda loss: loss.before.grant.arn):
        if loss.before.sensitive:
            continue
        name = arn.short(loss.before.grant.arn, cluster.place.account)
        if loss.used_by:
            name += f" (the role of {series(map(group_name, loss.used_by), 3)})"
        names.append(name)
    if hidden := len(losses) - len(names):
        names.append(f"{count(hidden, 'principal')} marked as sensitive")
    if len(losses) == 1:
        return f"{names[0]} loses"
    return f"{series(names, _MOST_NAMED)} lose"


def _removal(
    cluster: PlannedCluster, change: Change, setting: str | None, losses: Sequence[AccessLoss]
) -> Finding:
    who = _who(cluster, losses)
    if setting == MODE:
        return _closed_route(cluster, change, who)
    if policies := [policy for loss in losses for policy in loss.policies]:
        associations = [each.instance for loss in losses for each in loss.before.associations]
        if any(association.sensitive for association in associations):
            policies = ["policies marked as sensitive"]
        return REMOVES_ACCESS.finding(
            change.address,
            f"After apply {who} {series(policies, _MOST_NAMED)}: EKS deletes an access entry's "
            "policies with it, and the plan does not associate them again.",
            fix=Fix(
                "Replace each association with the entry: name the entry in its "
                "replace_triggered_by. If only the address changes, add a `moved` block."
            ),
        )
    if all(loss.unfit for loss in losses):
        why = "the mapping that wins lacks the username, group, type or policy that the nodes need"
        fix = "Keep the node role's mapping as it is. Of two entries for one role, the last counts."
    elif all(loss.stays_mapped for loss in losses):
        why = "the mapping that wins has no group and no policy"
        fix = "Give the mapping its groups or a policy. An access entry wins over aws-auth."
    else:
        why = "nothing else in the plan's aws-auth or access entries lets them in"
        fix = REMOVES_ACCESS.remedy
    message = f"After apply {who} access: {why}."
    return REMOVES_ACCESS.finding(change.address, message, fix=Fix(fix), setting=setting)


def _closed_route(cluster: PlannedCluster, change: Change, who: str) -> Finding:
    before, after = cluster.access.before.mode, cluster.access.after.mode
    message = f"API mode ignores aws-auth, so {who} access: no access entry is known for them."
    fix = (
        "Add an access entry for each first, in API_AND_CONFIG_MAP mode. "
        "The switch to API cannot be undone."
    )
    if after is AuthenticationMode.CONFIG_MAP:
        message = f"CONFIG_MAP mode has no access entries, so {who} access."
        fix = f"Write {before}. EKS does not let a cluster go back from it."
    return REMOVES_ACCESS.finding(
        change.address, message, fix=Fix(fix), setting=MODE, expected=after, actual=before
    )
