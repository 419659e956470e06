"""What EKS itself holds of a cluster: node groups, Fargate profiles and access entries."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from auditor.collectors.clients.aws import UNNAMED_DENIAL, AwsClient
from auditor.collectors.clients.errors import CallError, look_up
from auditor.collectors.clients.parallel import by_key
from auditor.collectors.reads import NOT_IN_EKS
from auditor.core.replies import compute_type, values
from auditor.core.shapes.eks import ClusterReply
from auditor.core.snapshot import ABSENT, NOT_COLLECTED, SKIPPED, ClusterSnapshot, Read

# By section: the call that lists, the call that describes, and that one's parameter.
_CALLS = {
    "nodegroups": ("eks:ListNodegroups", "eks:DescribeNodegroup", "nodegroupName"),
    "fargate_profiles": (
        "eks:ListFargateProfiles",
        "eks:DescribeFargateProfile",
        "fargateProfileName",
    ),
    "access_entries": ("eks:ListAccessEntries", "eks:DescribeAccessEntry", "principalArn"),
}


def with_eks(
    aws: AwsClient, queue: Executor, snapshot: ClusterSnapshot, cluster: ClusterReply
) -> ClusterSnapshot:
    """Add the cluster's node groups, Fargate profiles, access entries and their policies.

    All calls go through the region's `queue`, so that no cluster's list waits for all of another's.
    """
    name = cluster["name"]

    def described(section: str) -> Read[dict[str, Read[Any]]]:
        listing, describing, parameter = _CALLS[section]

        def describe(key: str) -> Read[Any]:
            return look_up(lambda: aws.get(describing, clusterName=name, **{parameter: key}))

        try:
            keys = sorted(set(queue.submit(aws.items, listing, clusterName=name).result()))
        except CallError as error:
            # A local cluster on Outposts has no managed groups or Fargate, and refuses to list
            # them. Only AWS's message tells that refusal from others.
            if "outpostConfig" in cluster and "not supported" in error.reason:
                return Read("value", {})
            return error.read
        reads = zip(keys, queue.map(describe, keys), strict=True)
        # What is absent was deleted meanwhile.
        return Read("value", {key: read for key, read in reads if not read.absent})

    mode = cluster.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
    if mode == "CONFIG_MAP" and snapshot.access_entries is not SKIPPED:
        snapshot = replace(snapshot, access_entries=ABSENT)
    wanted = [section for section in _CALLS if getattr(snapshot, section) is NOT_COLLECTED]
    sections: dict[str, Any] = by_key(described, wanted)
    return _with_policies(aws, queue, replace(snapshot, **sections), name)


def was_deleted_meanwhile(aws: AwsClient, snapshot: ClusterSnapshot) -> bool:
    """Return whether a list did not find the cluster, and EKS confirms that it is gone."""
    lists = snapshot.nodegroups, snapshot.fargate_profiles, snapshot.access_entries
    if not any(read.code == NOT_IN_EKS for read in lists):
        return False
    return look_up(lambda: aws.get("eks:DescribeCluster", name=snapshot.place.cluster)).absent


def without_fargate_if_not_offered(snapshot: ClusterSnapshot) -> ClusterSnapshot:
    """Take a denial that names nobody for "no profiles", unless a Node runs on Fargate.

    A region without Fargate denies the list to everyone.
    """
    if snapshot.fargate_profiles.code != UNNAMED_DENIAL:
        return snapshot
    for node in snapshot.nodes.value or ():
        if compute_type(node) == "fargate" or node["metadata"]["name"].startswith("fargate-"):
            return snapshot
    return replace(snapshot, fargate_profiles=Read("value", {}))


def _with_policies(
    aws: AwsClient, queue: Executor, snapshot: ClusterSnapshot, cluster: str
) -> ClusterSnapshot:
    def policies_of(arn: str) -> Read[Any]:
        call = "eks:ListAssociatedAccessPolicies"
        return look_up(lambda: aws.items(call, clusterName=cluster, principalArn=arn))

    entries = snapshot.access_entries.value
    if entries is None:
        return snapshot
    with_policies = [
        entry["principalArn"]
        for entry in values(entries)
        if entry.get("type", "STANDARD") in ("STANDARD", "EC2")  # no other type takes a policy
    ]
    policies = dict(zip(with_policies, queue.map(policies_of, with_policies), strict=True))
    deleted = {arn for arn, read in policies.items() if read.absent}
    entries = {arn: read for arn, read in entries.items() if arn not in deleted}
    policies = {arn: read for arn, read in policies.items() if arn not in deleted}
    return replace(snapshot, access_entries=Read("value", entries), access_policies=policies)
