"""Access entries, and the IAM principals that a cluster refers to."""

import pytest

from auditor.core.snapshot import ABSENT, SKIPPED
from auditor.core.targets import CollectOptions, Target
from tests.collectors.fake.estate import ACCOUNT, ADMIN
from tests.collectors.fake.operations import Refused
from tests.collectors.live import collect


def test_no_access_entries_are_asked_for_in_config_map_mode(fake, prod, read):
    assert read().access_entries == ABSENT and not fake.calls["eks:ListAccessEntries"]


def test_policies_are_read_of_standard_entries_that_still_exist(fake, read):
    prod = fake.cluster(mode="API")
    admin, node, leaving = (
        prod.account.add("Role", name)["Arn"] for name in ("admin", "node", "leaving")
    )
    prod.entry(admin, ADMIN)
    prod.entry(node, type="EC2_LINUX")
    prod.entry(leaving)
    gone = Refused("ResourceNotFoundException", 404)
    fake.faults["eks:ListAssociatedAccessPolicies"] = lambda request: (
        "leaving" in request["principalArn"] and gone
    )
    cluster = read()
    assert list(cluster.access_entries.value) == [admin, node]
    assert {arn: found.value[0]["policyArn"] for arn, found in cluster.access_policies.items()} == {
        admin: ADMIN
    }


def test_every_principal_of_this_account(fake, read):
    prod = fake.cluster(mode="API_AND_CONFIG_MAP")
    prod.managed("web")
    prod.self_managed("workers", size=0)
    prod.data["computeConfig"] = {"nodeRoleArn": prod.account.add("Role", "Auto")["Arn"]}
    prod.fargate["apps"] = {"podExecutionRoleArn": prod.account.add("Role", "fargate")["Arn"]}
    prod.entry(f"arn:aws:iam::{ACCOUNT}:role/team/deleted")
    prod.entry("arn:aws:iam::999999999999:role/elsewhere")
    prod.aws_auth = {"mapUsers": f"- userarn: {prod.account.add('User', 'Ops')['Arn']}\n[]\n"}
    cluster = read()
    states = {name: found.state for name, found in cluster.roles.items()}
    assert states == dict.fromkeys(["auto", "fargate", "prod-nodes", "workers-nodes"], "value") | {
        "deleted": "absent"
    }
    assert cluster.users["ops"].value["CreateDate"] and list(cluster.instance_profiles) == [
        "workers"
    ]


def test_many_roles_are_listed_and_a_missing_one_is_confirmed(fake, prod, read):
    for number in range(40):
        prod.map_role(f"team-{number}")
    del prod.account.iam["Role"]["team-7"]
    assert [name for name, role in read().roles.items() if role.value is None] == ["team-7"]
    assert (fake.calls["iam:ListRoles"], fake.calls["iam:GetRole"]) == (1, 1)


@pytest.mark.parametrize("source", ["iam", "kube"])
def test_a_skipped_source_is_not_called(fake, prod, read, source):
    prod.managed("web")
    cluster = read(skip=[source], kubelet_config=True)
    assert cluster.skipped == (source,)
    if source == "iam":
        assert cluster.roles == {"prod-nodes": SKIPPED} and not [
            call for call in fake.calls if "iam:" in call
        ]
    else:
        assert cluster.aws_auth == cluster.nodes == SKIPPED and all(
            ":" in call for call in fake.calls
        )


@pytest.mark.parametrize(("fault", "state"), [(None, "value"), ("denied", "unread")])
def test_a_fleets_roles_are_listed_once_and_before_its_clusters_are_done(fake, fault, state):
    for number in range(16):
        fake.cluster(f"cluster-{number}").managed("web", size=1)
    if fault:
        fake.faults["iam:ListRoles"] = fault
    listed_by_then = {}
    snapshot = collect(
        [Target()],
        CollectOptions(),
        lambda done, total: listed_by_then.update({done: fake.calls["iam:ListRoles"]}),
    )
    assert [read.state for one in snapshot.clusters for read in one.roles.values()] == [state] * 16
    assert (fake.calls["iam:ListRoles"], fake.calls["iam:GetRole"]) == (1, 0)
    assert listed_by_then[16] == 1
