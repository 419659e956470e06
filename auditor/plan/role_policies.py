"""The IAM roles from which a plan takes the policy that nodes or a cluster need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from auditor.plan.document import Change, Plan
from auditor.plan.roles import ROLE, RoleKey, RoleKeys
from auditor.terraform.fields import Field
from auditor.terraform.instances import Instance

WORKER_POLICY = "AmazonEKSWorkerNodePolicy"
CLUSTER_POLICY = "AmazonEKSClusterPolicy"

_INLINE = "aws_iam_role_policy"
_EXCLUSIVE = "aws_iam_role_policy_attachments_exclusive"
# The attributes in which each type of resource names its roles and its policies.
_ATTRIBUTES = {
    "aws_iam_role_policy_attachment": ("role", "policy_arn"),
    "aws_iam_policy_attachment": ("roles", "policy_arn"),
    ROLE: ("name", "managed_policy_arns"),
    _EXCLUSIVE: ("role_name", "policy_arns"),
}


@dataclass(frozen=True)
class Detachment:
    """A change that takes a policy from a role."""

    change: Change
    policy: str
    role: str | None  # its name, or None if that is sensitive
    certain: bool  # False if a value that is known only after apply may give it back
    has_stand_in: bool = False  # the plan gives the role a policy that may serve as well

    @property
    def remakes_role(self) -> bool:
        """Whether the role itself is made anew under its name, which leaves it no attachment."""
        change = self.change
        is_replaced_role = change.instance.type == ROLE and change.replaces
        return is_replaced_role and _roles(change.after) == _roles(change.before)

    @property
    def undoes_itself(self) -> bool:
        """Whether its successor may be the same link, which goes when the old one is deleted."""
        change = self.change
        is_alike = _holding(change.after, self.policy) & _holding(change.before, self.policy)
        return _detaches_last(change) and bool(is_alike or _is_unknown(change.after))


Detachments: TypeAlias = Mapping[tuple[str, RoleKey], Detachment]  # by policy and role


def detachments(plan: Plan) -> Detachments:
    """Return those of the policies that nodes and clusters need."""
    return {
        (policy, role): detachment
        for policy in (WORKER_POLICY, CLUSTER_POLICY)
        for role, detachment in _of_policy(plan, policy).items()
    }


def _of_policy(plan: Plan, policy: str) -> dict[RoleKey, Detachment]:
    """Return one policy's detachments, by role.

    An attachment that the plan leaves alone saves nothing: IAM has one link, however many
    resources stand for it.
    """
    attachments = plan.before.managed(*_ATTRIBUTES)
    changes = [plan.change_of(each) for each in (*attachments, *plan.after.managed(*_ATTRIBUTES))]
    changes = [change for change in dict.fromkeys(changes) if not change.idle]
    if not changes:
        return {}
    key = RoleKeys(plan).key
    had = {
        key(attachment, name)
        for attachment in attachments
        for name in _holding(attachment, policy)
        if name
    }
    gains = [(change.instance, name) for change in changes for name in _gained(change, policy)]
    regained = {key(attachment, name) for attachment, name in gains if name}
    # A role whose name is not known yet is a new one, if the plan makes any.
    has_new_role = any(
        change.instance.type == ROLE and "create" in change.actions for change in changes
    )
    may_regain = any(name is None for _, name in gains) and not has_new_role
    stand_ins = set()
    if policy == CLUSTER_POLICY:  # EKS documents a smaller policy of one's own in its place
        stand_ins = {key(holder, name) for holder, name in _given_own_policy(plan)}
    found: dict[RoleKey, Detachment] = {}
    for change in changes:
        names = _values(change.instance, _ATTRIBUTES[change.instance.type][0])
        shown = {name.value.lower(): name.value for name in names if isinstance(name.value, str)}
        lost = {key(change.instance, name) for name in _lost(change, policy) if name}
        for role in (lost & had) - regained:
            may_stay = _is_unknown(change.after) and not _detaches_last(change)
            certain = not (may_regain or may_stay)
            detachment = Detachment(change, policy, shown.get(role.name), certain)
            is_accident = detachment.remakes_role or detachment.undoes_itself
            if certain and role in stand_ins and not is_accident:
                detachment = replace(detachment, certain=False, has_stand_in=True)
            found.setdefault(role, detachment)
    return found


def _given_own_policy(plan: Plan) -> Iterator[tuple[Instance, str]]:
    """Yield each role that gets a policy which is not AWS's, after the resource that gives it."""
    for holder in plan.after.managed(_INLINE, *_ATTRIBUTES):
        change = plan.change_of(holder)
        if holder.type == _INLINE:
            if not change.idle and (name := holder.revealed.text("role")):
                yield holder, name.lower()
        elif _own_policies(holder) - _own_policies(change.before):
            yield from ((holder, name) for name in _roles(holder) if name)


def _own_policies(instance: Instance | None) -> set[str | None]:
    """Return the ARNs that may name a customer's policy. None is one that is not known yet."""
    arns: set[str | None] = set()
    if instance:
        for given in _values(instance.revealed, _ATTRIBUTES[instance.type][1]):
            if not isinstance(given.value, str):
                arns.add(None)
            elif ":iam::aws:policy/" not in given.value:
                arns.add(given.value)
    return arns


def _detaches_last(change: Change) -> bool:
    """Tell whether an attachment is deleted after its successor is made, whatever that attaches."""
    return change.creates_first and change.instance.type not in (ROLE, _EXCLUSIVE)


def _lost(change: Change, policy: str) -> set[str | None]:
    before, after = change.before, change.after
    if change.instance.type == _EXCLUSIVE:  # it detaches all else, and nothing when it goes
        return _roles(after) - _holding(after, policy)
    if change.instance.type == ROLE and "delete" in change.actions:
        return _roles(before)
    if _detaches_last(change):
        return _holding(before, policy)
    return _holding(before, policy) - _holding(after, policy)


def _gained(change: Change, policy: str) -> set[str | None]:
    if _detaches_last(change):
        return _holding(change.after, policy) - _holding(change.before, policy) - {None}
    if "create" in change.actions:
        return _holding(change.after, policy)
    # A role's own list mirrors its attachments, so only a change of it says anything.
    return _holding(change.after, policy) - _holding(change.before, policy)


def _holding(instance: Instance | None, policy: str) -> set[str | None]:
    """Return the roles that this resource gives the policy. None is one that is not known yet."""
    if instance is None:
        return set()
    policies = _values(instance.revealed, _ATTRIBUTES[instance.type][1])
    if any(given.last_segment().value == policy for given in policies):
        return _roles(instance)
    return set()


def _roles(instance: Instance | None) -> set[str | None]:
    roles: set[str | None] = set()
    if instance:
        for name in _values(instance.revealed, _ATTRIBUTES[instance.type][0]):
            if isinstance(name.value, str):
                roles.add(name.value.lower())
            else:
                roles.add(None)
    return roles


def _is_unknown(instance: Instance | None) -> bool:
    """Tell whether it may turn out to give the same role the same policy."""
    if instance is None:
        return False
    names = _ATTRIBUTES[instance.type]
    if instance.type == ROLE and instance.revealed.text("name"):
        return False  # a new role's own list is unknown wherever it is not set
    return not all(value.known for name in names for value in _values(instance.revealed, name))


def _values(instance: Instance, attribute: str) -> list[Field]:
    field = instance.get(attribute)
    if isinstance(field.value, str):
        return [field]
    return field.members()
