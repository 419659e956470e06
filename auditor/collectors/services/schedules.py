"""The scheduled actions of a region's Auto Scaling groups."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from auditor.collectors.clients.aws import AwsClient
from auditor.collectors.clients.errors import CallError
from auditor.collectors.clients.parallel import by_key
from auditor.collectors.services.compute import list_of_asg
from auditor.core.snapshot import ClusterSnapshot, Read

_ACTIONS = "autoscaling:DescribeScheduledActions"
_GROUPS_A_PAGE = 8  # what one page of the region's list is taken to cost, in reads by group

_ByGroup = dict[str, Read[list[Any]]]


def with_scheduled_actions(
    aws: AwsClient, snapshots: list[ClusterSnapshot]
) -> list[ClusterSnapshot]:
    """Give each cluster the scheduled actions of its ASGs."""
    groups = [name for snapshot in snapshots for name in _groups(snapshot)]
    actions = _from_region_list(aws, groups)
    if actions is None:
        actions = by_key(lambda name: list_of_asg(aws, _ACTIONS, name), groups)
    return [replace(each, scheduled_actions=_share(each, actions)) for each in snapshots]


def _groups(snapshot: ClusterSnapshot) -> list[str]:
    return [asg["AutoScalingGroupName"] for asg in snapshot.asgs.value or ()]


def _from_region_list(aws: AwsClient, groups: list[str]) -> _ByGroup | None:
    """Return None if it is cheaper to ask each group. Most regions have less than a page."""
    if len(groups) < 2:
        return None
    try:
        actions = aws.short_list(_ACTIONS, len(groups) // _GROUPS_A_PAGE + 1)
    except CallError as error:
        return dict.fromkeys(groups, error.read)
    if actions is None:
        return None
    listed = defaultdict(list)
    for action in actions:
        listed[action["AutoScalingGroupName"]].append(action)
    return {name: Read("value", listed[name]) for name in groups}


def _share(snapshot: ClusterSnapshot, actions: _ByGroup) -> Read[Any]:
    if snapshot.asgs.value is None:
        return snapshot.asgs
    found = []
    for name in _groups(snapshot):
        read = actions[name]
        if read.value is None:
            return read
        found += read.value
    return Read("value", found)
