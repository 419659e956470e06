"""Every read of the table under every fault: the same findings, or a gap that names the call."""

import signal
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import cycle

import pytest

from auditor.app.load import load_fleet
from auditor.app.pipeline import report_on_fleet
from auditor.app.purposes import AUDIT
from auditor.app.request import Request
from auditor.collectors.clients import aws, sweep
from auditor.collectors.clients.endpoint import Deadline
from auditor.collectors.clients.errors import CallError
from auditor.collectors.reads import KUBE_READS, READS
from auditor.collectors.store import load_snapshot
from auditor.config.file import Config
from auditor.core.targets import CollectOptions, IntentSource, Target
from tests.collectors.fake.estate import ACCOUNT, ADMIN, REGION, encoded, max_pods, multipart
from tests.collectors.fake.karpenter import Karpenter, ec2_class
from tests.collectors.fake.operations import Refused
from tests.collectors.live import collect
from tests.snapshots import dump_snapshot

ROLE = f"arn:aws:iam::{ACCOUNT}:role/auditor"
INTENT = """
version: 1
clusters:
  prod:
    addons: {coredns: {}}
    nodeGroups:
      web: {kubelet: {maxPods: 110}}
      batch: {kubelet: {maxPods: 58}}
      rolling: {scaling: {max: 5}}
      classic: {instanceTypes: [m7i.large]}
      scheduled: {scaling: {min: 0}}
      untagged: {}
      short: {}
"""
STACK = """
Resources:
  Web:
    Type: AWS::EKS::Nodegroup
    Properties: {ScalingConfig: {MaxSize: !ImportValue most}}
"""


@pytest.fixture
def busy(fake, monkeypatch):
    """A cluster that takes every call to read. Several alarms are held back by one read each."""
    monkeypatch.setattr(sweep, "_LOOKUPS_A_PAGE", 1)  # so that two names are enough for a list
    prod = fake.cluster("prod", mode="API_AND_CONFIG_MAP")
    region, account, newer = (
        prod.region,
        prod.account,
        {"UserData": encoded(multipart(max_pods(99)))},
    )
    prod.addon("coredns")
    prod.managed("web")
    region.version(prod.managed("batch")[0]["launchTemplate"]["id"], newer)

    rolling, asg = prod.managed("rolling")
    rolling["status"], asg["MaxSize"] = "UPDATING", 9
    prod.update("rolling")

    prod.self_managed("classic", configuration=True)
    scheduled = prod.self_managed("scheduled")
    scheduled["MinSize"] = 2
    region.actions.append(
        {"AutoScalingGroupName": "scheduled", "MinSize": 2, "Recurrence": "0 7 * * *"}
    )
    region.version(scheduled["LaunchTemplate"]["LaunchTemplateId"], {"KeyName": "new"})
    region.refreshes["scheduled"].append({"InstanceRefreshId": "1", "Status": "InProgress"})
    prod.self_managed("untagged")["Tags"] = []
    prod.self_managed("short")["DesiredCapacity"] = 3
    lost = prod.nodes.pop()["spec"]["providerID"].rpartition("/")[2]
    region.instances[lost]["VpcId"] = "vpc-1"

    role = prod.map_role(
        "fargate",
        "system:node:{{SessionName}}",
        "system:bootstrappers, system:nodes, system:node-proxier",
    )
    prod.fargate["apps"] = {
        "fargateProfileName": "apps",
        "status": "ACTIVE",
        "podExecutionRoleArn": role["Arn"],
    }
    prod.entry(account.add("User", "ops")["Arn"], ADMIN)
    for deleted in ("user/gone", "role/gone"):
        prod.entry(f"arn:aws:iam::{ACCOUNT}:{deleted}")
    prod.instance(
        {"Arn": f"arn:aws:iam::{ACCOUNT}:instance-profile/gone"},
        {"karpenter.sh/nodepool": "default"},
    )
    karpenter = Karpenter(prod)
    karpenter.pool("overdue", ec2_class(userData="#!/bin/bash\necho hello\n"), size=1)
    karpenter.drift(days=3)
    fake.objects["/intent/prod.yaml"] = INTENT

    region.exports["most"] = "5"
    region.stack("nodes", STACK, {"Web": fake.cluster("undeclared").managed("web")[0]})


def audit(call=None, timeout=30):
    role = None if call == "sts:GetCallerIdentity" else ROLE  # an assumed role knows who it is
    regions = (REGION, "all") if call in (None, "ec2:DescribeRegions") else ()
    intent = (IntentSource("s3://intent/prod.yaml"),)
    target = Target(role_arn=role, regions=regions, clusters=("*",), intent=intent)
    config = Config(targets=(target,))
    request = Request(config=config, kubelet_config=True, timeout=timeout)
    report = report_on_fleet(load_fleet(request, AUDIT))
    alarms = {
        (found.rule, found.resource, found.setting)
        for found in report.findings
        if found.severity != "info"
    }
    return alarms, report.gaps


def timeouts_for(fault):
    """Silence and throttling last until the timeout, so they get a short one first.

    On a busy machine a sound call may miss that, and the faulty one is then never made.
    """
    if fault in ("silent", "throttled"):
        return 1, 10
    return (30,)


def audit_failing(call, fault):
    """Return the alarms, and the gaps that name the call."""
    for timeout in timeouts_for(fault):
        alarms, gaps = audit(call, timeout)
        if naming := [gap for gap in gaps if gap.what == call or f"{call}:" in gap.reason]:
            break
    return alarms, naming


DRIFT = {
    ("node/outdated", "nodepool/overdue", None),
    ("node/not-joined", "asg/short", None),
    ("drift/changed", "nodegroup/web", "kubelet.maxPods"),
    ("template/outdated", "nodegroup/batch", "launchTemplate.version"),
    ("access/stale", f"principal/arn:aws:iam::{ACCOUNT}:user/gone", None),
    ("access/stale", f"principal/arn:aws:iam::{ACCOUNT}:role/gone", None),
}


@pytest.mark.parametrize("fault", [None, "short pages", "throttled twice", "500 once"])
def test_a_passing_fault_in_every_call_changes_nothing(fake, busy, fault):
    fake.faults["*"], fake.page_size = fault, 1 if fault == "short pages" else 100
    assert audit() == audit("sts:GetCallerIdentity") == (DRIFT, ())
    assert set(fake.calls) == set(READS)


@pytest.mark.parametrize("fault", ["denied", "500", "silent"])
@pytest.mark.parametrize("call", [call for call in READS if not READS[call].only_explains])
def test_a_lasting_fault_is_a_gap_that_names_the_call(fake, busy, call, fault):
    fake.faults[call] = fault
    alarms, gaps = audit_failing(call, fault)
    assert alarms <= DRIFT
    assert READS[call].source in {gap.source for gap in gaps}


@pytest.mark.parametrize("fault", ["denied", "500", "silent"])
@pytest.mark.parametrize("call", [call for call in READS if READS[call].only_explains])
def test_a_read_that_only_explains_fails_with_a_note(fake, busy, call, fault):
    fake.faults[call] = fault
    for timeout in timeouts_for(fault):
        fleet = load_fleet(Request(timeout=timeout), AUDIT)
        if not fleet.gaps:
            break
    assert [note for note in fleet.notes if call in note]
    assert not fleet.gaps


@pytest.mark.parametrize(
    "call", ["eks:DescribeNodegroup", "ec2:DescribeImages", "iam:ListRoles", "nodes"]
)
def test_throttling_without_end_is_a_gap(fake, busy, call):
    fake.faults[call] = "throttled"
    alarms, gaps = audit_failing(call, "throttled")
    assert alarms <= DRIFT
    assert "throttled" in gaps[0].reason


@pytest.mark.parametrize(
    "call",
    [
        "eks:ListNodegroups",
        "ec2:DescribeImages",
        "autoscaling:DescribeAutoScalingGroups",
        "iam:GetRole",
        *(call for call, read in KUBE_READS.items() if not read.only_explains),
    ],
)
def test_a_page_from_a_proxy_is_not_an_empty_answer(fake, busy, call):
    fake.faults[call] = "proxy page"
    alarms, gaps = audit()
    assert alarms <= DRIFT
    assert {gap.what for gap in gaps} == {call}


def test_a_denial_says_what_to_grant(fake, prod, read):
    prod.managed("web")
    fake.faults = {
        "ec2:DescribeImages": "denied",
        "aws-auth": "denied",
        "nodes": Refused("Unauthorized", 401),
    }
    cluster = read()
    assert (
        "needs the IAM permission ec2:DescribeImages" in next(iter(cluster.images.values())).reason
    )
    assert "needs get on configmaps/aws-auth in kube-system" in cluster.aws_auth.reason
    assert "user/runner" in cluster.nodes.reason


def test_an_undescribed_cluster_names_that_call_everywhere(fake, prod, read):
    fake.faults["eks:DescribeCluster"] = "denied"
    cluster = read()
    sections = (
        cluster.nodegroups,
        cluster.asgs,
        cluster.instances,
        cluster.access_entries,
        cluster.aws_auth,
        cluster.nodes,
    )
    assert {(section.state, section.call) for section in sections} == {
        ("unread", "eks:DescribeCluster")
    }


def test_a_silent_call_is_not_waited_for_once_for_each_group(fake, prod, read):
    for number in range(40):
        prod.managed(f"group-{number}", size=0)
    fake.faults["eks:DescribeNodegroup"] = "silent"
    groups = read(timeout=3).nodegroups.value
    assert {group.reason for group in groups.values()} == {"no answer in 3 s"} and len(groups) == 40
    assert fake.calls["eks:DescribeNodegroup"] <= 16


def test_credentials_that_expire_cost_only_what_comes_after(fake, prod, read):
    prod.managed("web")
    fake.faults["iam:GetRole"] = Refused("ExpiredToken", 403)
    cluster = read()
    assert cluster.nodegroups.known and "have expired" in cluster.roles["prod-nodes"].reason


def test_a_message_that_quotes_the_session_token_is_not_kept(fake, prod, read):
    fake.faults["eks:ListNodegroups"] = Refused(
        "InvalidSignatureException", 403, "x-amz-security-token:hunter2"
    )
    assert "hunter2" not in repr(read())


@pytest.mark.parametrize("fault", ["silent", "refused"])
def test_a_private_endpoint_costs_only_its_own_reads(fake, fault):
    private, _ = fake.cluster("private"), fake.cluster("public")
    private.managed("web")
    if fault == "silent":
        fake.faults = {"aws-auth@private": "silent", "nodes@private": "silent"}
    else:
        private.data["endpoint"] = "https://127.0.0.1:1"
    private, public = collect([Target()], CollectOptions(timeout=3)).clusters
    assert public.nodes.known and private.nodegroups.value["web"].known
    assert "--skip kube" in private.nodes.reason and "--skip kube" in private.aws_auth.reason


def test_a_reply_of_an_unforeseen_form_costs_one_region(fake, prod):
    prod.managed("web")[0]["launchTemplate"] = {"version": "1"}
    fake.cluster("other", region="us-west-2")
    other, prod = collect([Target(regions=("eu-west-1", "us-west-2"))], CollectOptions()).clusters
    assert other.nodegroups.known and "could not be understood" in prod.nodegroups.reason


def test_a_cluster_deleted_during_the_audit_is_left_out(fake, prod, read):
    old, gone = fake.cluster("old"), Refused("ResourceNotFoundException", 404)

    def delete(request):
        fake.faults["eks:DescribeCluster@old"] = gone
        return gone

    fake.faults[f"eks:ListNodegroups@{old.data['name']}"] = delete
    assert read().place.cluster == "prod"


def test_a_list_that_does_not_find_a_cluster_which_exists_is_a_gap(fake, prod, read):
    fake.faults["eks:ListNodegroups"] = Refused("ResourceNotFoundException", 404)
    assert read().nodegroups.state == "unread"


def test_only_a_local_cluster_on_outposts_may_refuse_to_list_groups(fake, prod, read):
    refusal = Refused(
        "ClientException", 400, "This operation is not supported for local EKS clusters"
    )
    fake.faults = dict.fromkeys(["eks:ListNodegroups", "eks:ListFargateProfiles"], refusal)
    assert read().nodegroups.state == "unread"
    prod.data["outpostConfig"] = {"outpostArns": ["arn"], "controlPlaneInstanceType": "m5.large"}
    cluster = read(skip=["kube"])
    assert cluster.nodegroups.value == cluster.fargate_profiles.value == {}


def test_pages_that_go_round_in_a_circle_are_a_gap(monkeypatch):
    tokens = cycle("ab")
    monkeypatch.setattr(
        aws.AwsClient, "_send", lambda *_: {"clusters": [], "nextToken": next(tokens)}
    )
    with pytest.raises(CallError, match="never ends"):
        aws.AwsClient(None, Deadline(1)).items("eks:ListClusters")


def test_a_null_member_of_a_reply_is_left_out(prod, read):
    prod.managed("web")
    prod.nodes[0]["metadata"]["labels"] = None
    assert "labels" not in read().nodes.value[0]["metadata"]


def test_the_snapshot_of_every_call_can_be_loaded(fake, busy):
    snapshot = collect([Target()], CollectOptions(kubelet_config=True))
    assert load_snapshot(dump_snapshot(snapshot), "saved.json") == snapshot


def test_throttling_changes_no_byte_of_the_snapshot(fake, busy):
    calm = collect([Target()], CollectOptions())
    fake.faults["*"], fake.page_size = "throttled twice", 2
    assert replace(collect([Target()], CollectOptions()), taken_at=calm.taken_at) == calm


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_that_is_stuck(fake, prod, tmp_path, number):
    stuck = threading.Event()
    fake.faults["nodes"] = lambda request: stuck.set() or "silent"
    command = [
        sys.executable,
        "-m",
        "auditor",
        "snapshot",
        "--timeout",
        "600",
        "-o",
        "snapshot.json",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert stuck.wait(60)
            process.send_signal(number)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, errors, list(tmp_path.iterdir())) == (128 + number, "", [])
