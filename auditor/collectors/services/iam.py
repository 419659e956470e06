"""The roles, users and instance profiles that the clusters of one account refer to."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from auditor.access.arn import mentioned
from auditor.collectors.clients.aws import AwsClient
from auditor.collectors.clients.errors import CallError, look_up
from auditor.collectors.clients.parallel import by_key
from auditor.collectors.clients.sweep import Sweep
from auditor.core.karpenter import class_role, node_classes
from auditor.core.replies import launch_data, profile_name, self_managed_asgs, values
from auditor.core.shapes.autoscaling import AsgReply
from auditor.core.snapshot import SKIPPED, ClusterSnapshot, Read, Reply

_NOUNS = {"instance_profiles": "InstanceProfile", "roles": "Role", "users": "User"}

_ByName = dict[str, Read[Any]]


class IamCollector:
    """Reads for all clusters of an account at once. `aws` is None if IAM is skipped."""

    def __init__(self, aws: AwsClient | None, account: str, wants: Callable[[str], bool]) -> None:
        self._aws = aws
        self._account = account
        self._sweeps: dict[str, Sweep] = {}  # for each section that is read
        for section, noun in _NOUNS.items():
            if aws and wants(section):
                self._sweeps[section] = Sweep(aws, f"iam:List{noun}s", partial(_keys, noun))

    def begin(self, clusters: int) -> None:
        """Start on the list of roles while the clusters are read. Each has a role or more."""
        if sweep := self._sweeps.get("roles"):
            sweep.begin(clusters)

    def with_iam(self, snapshots: list[ClusterSnapshot]) -> list[ClusterSnapshot]:
        """Give each cluster its principals and instance profiles."""
        role_names = []
        user_names = []
        for snapshot in snapshots:
            principals = mentioned("\n".join(_texts_with_arns(snapshot)), self._account)
            role_names.append({name for kind, name in principals if kind == "role"})
            user_names.append({name for kind, name in principals if kind == "user"})
        profiles = self._shares("instance_profiles", list(map(_profile_names, snapshots)))
        roles = self._shares("roles", role_names)
        users = self._shares("users", user_names)
        return [
            replace(
                snapshot,
                instance_profiles=profiles[index],
                roles=_roles_of(profiles[index]) | roles[index],
                users=users[index],
            )
            for index, snapshot in enumerate(snapshots)
        ]

    def _shares(self, section: str, wanted: list[set[str]]) -> list[_ByName]:
        every_name = set().union(*wanted)
        found: _ByName = dict.fromkeys(every_name, SKIPPED)
        if self._aws and section in self._sweeps:
            found = _read(self._aws, self._sweeps[section], _NOUNS[section], every_name)
        return [{name: found[name] for name in sorted(names)} for names in wanted]


def _keys(noun: str, item: Reply) -> list[str]:
    return [item[f"{noun}Name"].lower()]


def _read(aws: AwsClient, sweep: Sweep, noun: str, names: set[str]) -> _ByName:
    def get(name: str) -> Read[Any]:
        return look_up(lambda: aws.get(f"iam:Get{noun}", **{f"{noun}Name": name}))

    try:
        listed = sweep.pick(names)
    except CallError as error:
        return dict.fromkeys(names, error.read)
    found = {name: Read("value", item) for name, item in listed.items()}
    return found | by_key(get, names - listed.keys())


def _roles_of(profiles: _ByName) -> _ByName:
    roles = (role for profile in values(profiles) for role in profile.get("Roles", ()))
    return {role["RoleName"].lower(): Read("value", role) for role in roles}


def _texts_with_arns(snapshot: ClusterSnapshot) -> Iterator[str]:
    if cluster := snapshot.cluster.value:
        yield cluster.get("computeConfig", {}).get("nodeRoleArn", "")
    for group in values(snapshot.nodegroups.value):
        yield group.get("nodeRole", "")
    for profile in values(snapshot.fargate_profiles.value):
        yield profile.get("podExecutionRoleArn", "")
    for node_class in node_classes(snapshot):
        yield class_role(snapshot, node_class) or ""
    yield from snapshot.access_entries.value or ()
    if config_map := snapshot.aws_auth.value:
        yield from config_map.get("data", {}).values()


def _profile_names(snapshot: ClusterSnapshot) -> set[str]:
    """Leave out the profiles of managed groups, which name their role themselves."""
    self_managed = self_managed_asgs(snapshot)
    in_managed = _members(snapshot.asgs.value or []) - _members(self_managed)
    names = set()
    for instance in snapshot.instances.value or ():
        if instance["InstanceId"] not in in_managed:
            names.add(profile_name(instance))
    for asg in self_managed:
        names.update(map(profile_name, launch_data(snapshot, asg)))
    names.update(
        str(one.get("spec", {}).get("instanceProfile", "")) for one in node_classes(snapshot)
    )
    return {name.lower() for name in names if name}


def _members(asgs: list[AsgReply]) -> set[str]:
    return {member["InstanceId"] for asg in asgs for member in asg.get("Instances", ())}
