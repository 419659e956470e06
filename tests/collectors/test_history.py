"""Updates and refreshes are read where they could explain something, and only there."""

import pytest

from auditor.app.load import load_fleet
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.collectors.services import history
from auditor.core.snapshot import CONTROL_PLANE
from tests.collectors.fake.estate import ADMIN, IMAGE
from tests.collectors.fake.operations import Refused


@pytest.fixture
def read(fake):
    """Reads the one cluster in both rounds, as for a snapshot file."""
    return lambda: load_fleet(Request(), Purpose(for_replay=True)).snapshot.clusters[0]


def copy_of(asg):
    return asg["MixedInstancesPolicy"]["LaunchTemplate"]["LaunchTemplateSpecification"]


def test_nothing_is_read_while_all_is_in_step(prod, read):
    prod.managed("web")[1]["SuspendedProcesses"] = [{"ProcessName": "AZRebalance"}]
    prod.self_managed("workers")
    prod.self_managed("classic", configuration=True)
    cluster = read()
    assert (cluster.updates, cluster.refreshes) == ({}, {})


@pytest.mark.parametrize(
    "change",
    [
        lambda region, group, asg: group.update(status="UPDATING"),
        lambda region, group, asg: asg.update(MaxSize=50),
        lambda region, group, asg: asg.update(SuspendedProcesses=[{"ProcessName": "Launch"}]),
        lambda region, group, asg: region.version(copy_of(asg)["LaunchTemplateId"], {}),
        lambda region, group, asg: copy_of(asg).update(
            LaunchTemplateId=group["launchTemplate"]["id"]
        ),
    ],
    ids=["updating", "bounds", "suspended", "newer-copy", "other-template"],
)
def test_a_managed_group_out_of_step(prod, read, change):
    prod.managed("calm")
    change(prod.region, *prod.managed("web"))
    prod.update("web", "Failed")
    updates = read().updates
    assert list(updates) == ["web"] and updates["web"].value[0]["status"] == "Failed"


def test_a_group_behind_the_control_plane(prod, read):
    prod.managed("web")[0]["version"] = "1.32"
    prod.update()
    assert {key: len(found.value) for key, found in read().updates.items()} == {
        "web": 0,
        CONTROL_PLANE: 1,
    }


@pytest.mark.parametrize("size", [0, 1], ids=["image", "node"])
def test_a_self_managed_group_behind_the_control_plane(prod, read, size):
    prod.self_managed("workers", size)
    if size:
        prod.nodes[0]["status"]["nodeInfo"]["kubeletVersion"] = "v1.31.4-eks-1"
    else:
        prod.region.images[IMAGE]["Name"] = "bottlerocket-aws-k8s-1.31-x86_64-v1.40.0-0"
    assert list(read().updates) == [CONTROL_PLANE]


@pytest.mark.parametrize("late", [True, False])
def test_an_admin_entry_made_after_the_cluster(fake, read, late):
    prod = fake.cluster(mode="API")
    arn = prod.account.add("Role", "admin")["Arn"]
    prod.entry(arn, ADMIN)
    if not late:
        prod.entries[arn]["createdAt"] = prod.data["createdAt"]
    assert (CONTROL_PLANE in read().updates) == late


def test_refreshes_of_a_group_with_old_instances(fake, prod, read):
    for name in ("workers", "deleted"):
        prod.region.version(prod.self_managed(name)["LaunchTemplate"]["LaunchTemplateId"], {})
    prod.region.refreshes["workers"].append({"Status": "InProgress"})
    gone = Refused("ValidationError", message="AutoScalingGroup name not found")
    fake.faults["autoscaling:DescribeInstanceRefreshes"] = lambda q: (
        q["AutoScalingGroupName"] == "deleted" and gone
    )
    refreshes = {name: found.value for name, found in read().refreshes.items()}
    assert refreshes == {"workers": [{"Status": "InProgress"}], "deleted": []}


def test_a_history_past_the_limit_is_unread_and_costs_nothing(fake, prod, read):
    prod.managed("web")[0]["status"] = "UPDATING"
    for _ in range(history.MOST_UPDATES + 1):
        prod.update("web")
    assert read().updates["web"].state == "unread" and not fake.calls["eks:DescribeUpdate"]
