"""The Auto Scaling groups and instances of a region's clusters, read for all of them at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

from auditor.collectors.clients.aws import AwsClient
from auditor.collectors.clients.errors import CallError, attempt
from auditor.core.replies import (
    CLUSTER_TAG,
    GROUP_TAG,
    asg_names,
    nodes_by_instance,
    tags_of,
    values,
)
from auditor.core.snapshot import ClusterSnapshot, Read

_KEPT_TAGS = (CLUSTER_TAG, GROUP_TAG, "aws:ec2launchtemplate:", "aws:eks:", "eks:", "karpenter.sh/")
_ALIVE = {"Name": "instance-state-name", "Values": ["pending", "running"]}
_EC2_FILTER_VALUES = 200 - len(_ALIVE["Values"])
_ASG_FILTER_VALUES = 5
_ASG_PAGES = 2  # of 100 groups; a region with more is searched by tag
_ASG_NAMES = 50
_ASGS = "autoscaling:DescribeAutoScalingGroups"

_ByKey = dict[str, Any]


class _RegionStock:
    """A region's ASGs or instances: those found by a cluster's tag, and any looked up since."""

    def __init__(self, by_tag: Callable[[], _ByKey], by_key: Callable[[set[str]], _ByKey]) -> None:
        self._by_key = by_key
        tagged = attempt(by_tag)
        self.found = tagged.value or {}
        self.failure: Read[Any] | None = None
        if not tagged.known:
            self.failure = tagged
        self._asked = set(self.found)
        self.tagged: defaultdict[str | None, set[str]] = defaultdict(set)  # keys, by cluster
        for key, reply in self.found.items():
            for tag in tags_of(reply):
                if tag.startswith(CLUSTER_TAG):
                    self.tagged[tag.removeprefix(CLUSTER_TAG)].add(key)

    def look_up(self, keys: Iterable[str]) -> None:
        """Ask for those that have not been asked for."""
        new = set(keys) - self._asked
        if not new or self.failure:
            return
        self._asked |= new
        try:
            self.found |= self._by_key(new)
        except CallError as error:
            self.failure = error.read

    def pick(self, keys: Iterable[str]) -> list[Any]:
        return [self.found[key] for key in sorted(keys) if key in self.found]

    def share(self, keys: set[str], pointers: "_RegionStock") -> Read[list[Any]]:
        """Return one cluster's part. It is unread, yet held, if what may point at more is."""
        if self.failure:
            return self.failure
        if pointers.failure:
            return replace(pointers.failure, value=self.pick(keys))
        return Read("value", self.pick(keys))


class ComputeCollector:
    """Starts to search by the clusters' tags at once, in the background."""

    def __init__(self, aws: AwsClient, clusters: list[str], background: Executor) -> None:
        tags = [CLUSTER_TAG + name for name in clusters]
        self._asgs = background.submit(
            _RegionStock, partial(_tagged_asgs, aws, tags), partial(_named_asgs, aws)
        )
        self._instances = background.submit(
            _RegionStock,
            partial(_instances, aws, "tag-key", tags),
            partial(_instances, aws, "instance-id"),
        )

    def tagged_asgs(self) -> list[Any]:
        """Wait for the ASGs that the search by tag finds."""
        return list(self._asgs.result().found.values())

    def with_compute(self, snapshots: list[ClusterSnapshot]) -> list[ClusterSnapshot]:
        """Give each cluster what has its tag, and what its groups, Nodes and those point at."""
        asgs = self._asgs.result()
        instances = self._instances.result()
        own_asgs: list[set[str]] = []
        own_instances = [
            instances.tagged[snapshot.place.cluster] | _ec2_nodes(snapshot)
            for snapshot in snapshots
        ]
        instances.look_up(set().union(*own_instances))

        for snapshot, ids in zip(snapshots, own_instances, strict=True):
            names = set(asgs.tagged[snapshot.place.cluster])
            for group in values(snapshot.nodegroups.value):
                names.update(asg_names(group))
            for instance in instances.pick(ids):
                if name := tags_of(instance).get(GROUP_TAG):
                    names.add(name)
            own_asgs.append(names)
        asgs.look_up(set().union(*own_asgs))

        staying = set()
        for names, ids in zip(own_asgs, own_instances, strict=True):
            for asg in asgs.pick(names):
                for member in asg.get("Instances", ()):
                    ids.add(member["InstanceId"])
                    if not member["LifecycleState"].startswith("Terminat"):
                        staying.add(member["InstanceId"])
        instances.look_up(staying)

        return [
            replace(
                cluster, asgs=asgs.share(names, instances), instances=instances.share(ids, asgs)
            )
            for cluster, names, ids in zip(snapshots, own_asgs, own_instances, strict=True)
        ]


def list_of_asg(aws: AwsClient, call: str, name: str) -> Read[list[Any]]:
    """Read one ASG's list, which is empty if the group was deleted meanwhile."""
    try:
        return Read("value", aws.items(call, AutoScalingGroupName=name))
    except CallError as error:
        if is_asg_gone(error):
            return Read("value", [])
        return error.read


def is_asg_gone(error: CallError) -> bool:
    """Return whether a call failed for want of its ASG, which has no error code of its own."""
    return error.code == "ValidationError" and "not found" in error.reason


def _ec2_nodes(snapshot: ClusterSnapshot) -> set[str]:
    return {instance for instance in nodes_by_instance(snapshot) if instance.startswith("i-")}


def _tagged_asgs(aws: AwsClient, tags: list[str]) -> _ByKey:
    def params(batch: list[str]) -> dict[str, Any]:
        return {"Filters": [{"Name": "tag-key", "Values": batch}]}

    asgs = None
    if len(tags) > _ASG_FILTER_VALUES:  # the region's whole list is then likely to take fewer calls
        asgs = aws.short_list(_ASGS, _ASG_PAGES)
    if asgs is None:
        asgs = aws.batched(_ASGS, tags, _ASG_FILTER_VALUES, params)
    wanted = set(tags)
    return {asg["AutoScalingGroupName"]: asg for asg in asgs if not wanted.isdisjoint(tags_of(asg))}


def _named_asgs(aws: AwsClient, names: set[str]) -> _ByKey:
    asgs = aws.batched(_ASGS, names, _ASG_NAMES, lambda batch: {"AutoScalingGroupNames": batch})
    return {asg["AutoScalingGroupName"]: asg for asg in asgs}


def _instances(aws: AwsClient, filter_name: str, wanted: Iterable[str]) -> _ByKey:
    """Ask by filter, since one id that has vanished would fail a request by ids."""

    def params(batch: list[str]) -> dict[str, Any]:
        return {"Filters": [{"Name": filter_name, "Values": batch}, _ALIVE]}

    found = {}
    for reservation in aws.batched("ec2:DescribeInstances", wanted, _EC2_FILTER_VALUES, params):
        for instance in reservation.get("Instances", ()):
            tags = [tag for tag in instance.get("Tags", ()) if tag["Key"].startswith(_KEPT_TAGS)]
            found[instance["InstanceId"]] = instance | {"Tags": tags}
    return found
