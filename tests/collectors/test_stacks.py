"""Deployed stacks as intent: found by a group's tags, or named."""

import base64
import gzip
import json

import pytest
import yaml

from auditor.alerts.absence import Absence, RunEvidence
from auditor.alerts.options import AlertOptions
from auditor.app.baseline import baseline
from auditor.app.diff import diff_snapshots
from auditor.app.lint import lint
from auditor.app.load import load_fleet
from auditor.app.pipeline import report_on_fleet
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.collectors.policy import iam_policy
from auditor.config.file import Config
from auditor.core.errors import InputError
from auditor.core.targets import IntentSource, Target
from tests.collectors.fake.estate import ACCOUNT, IMAGE, encoded, max_pods, multipart
from tests.snapshots import snapshot_text

PASSWORD = "correct-horse-battery"
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def managed_stack(cluster, name="web", stack="nodes", launch=None, **options):
    """A healthy managed group, with a JSON template that has a value on each line."""
    group, _ = cluster.managed(name)
    cluster.region.exports["most"] = "5"
    data = launch or {"UserData": {"Fn::Base64": multipart(max_pods(58))}}
    properties = {
        "ClusterName": cluster.name,
        "NodeRole": {"Fn::GetAtt": ["Role", "Arn"]},
        "ScalingConfig": {"MinSize": 0, "MaxSize": {"Fn::ImportValue": "most"}},
        "LaunchTemplate": {"Id": {"Ref": "Launch"}},
    }
    resources = {
        "Role": {"Type": "AWS::IAM::Role"},
        "Launch": {"Type": "AWS::EC2::LaunchTemplate", "Properties": {"LaunchTemplateData": data}},
        "Group": {"Type": "AWS::EKS::Nodegroup", "Properties": properties},
    }
    made = {"Role": "prod-nodes", "Launch": group["launchTemplate"]["id"], "Group": group}
    cluster.region.stack(stack, json.dumps({"Resources": resources}, indent=1), made, **options)
    return group


def workers_stack(cluster, live, user_data, parameters=None, values=(), tags=()):
    """A self-managed group whose user data is `live`, and `user_data` in its stack."""
    asg = cluster.self_managed("fleet-Workers-Q3xT8mZp1LkD", user_data=live)
    template_id = asg["LaunchTemplate"]["LaunchTemplateId"]
    data = {"ImageId": IMAGE, "UserData": user_data}
    properties = {
        "MaxSize": "5",
        "LaunchTemplate": {"LaunchTemplateId": {"Ref": "Launch"}},
        "Tags": [{"Key": "kubernetes.io/cluster/prod", "Value": "owned"}, *tags],
    }
    resources = {
        "Launch": {"Type": "AWS::EC2::LaunchTemplate", "Properties": {"LaunchTemplateData": data}},
        "Workers": {"Type": "AWS::AutoScaling::AutoScalingGroup", "Properties": properties},
        "Database": {"Type": "AWS::RDS::DBInstance", "Properties": {"Note": "other-resource"}},
    }
    template = yaml.safe_dump({"Parameters": parameters or {}, "Resources": resources})
    cluster.region.stack("fleet", template, {"Launch": template_id, "Workers": asg}, values)
    return asg


def with_script(cluster, script):
    part = f"--//\nContent-Type: text/x-shellscript\n\n#!/bin/bash\n{script}\n--//--\n"
    return multipart(cluster.joining).replace("--//--\n", part)


def audit(*intent, **flags):
    return report_on_fleet(
        load_fleet(Request(intent=tuple(map(IntentSource, intent)), **flags), Purpose())
    )


def drift(report):
    assert not report.gaps
    found = [item for item in report.findings if item.rule.startswith("drift/")]
    return {(item.setting, str(item.severity)) for item in found}


def stack_calls(fake):
    calls = fake.calls.items()
    return {call.partition(":")[2]: n for call, n in calls if call.startswith("cloudformation:")}


def test_a_group_is_compared_with_the_stack_that_made_it(prod):
    group = managed_stack(prod)
    prod.managed("made-by-hand")
    assert drift(audit()) == set()

    version = prod.region.version(group["launchTemplate"]["id"], {"KeyName": "added"})
    group["launchTemplate"]["version"] = str(version)
    group["scalingConfig"]["maxSize"] = 9
    report = audit()
    assert ("scaling.max", "warning") in drift(report)
    source = next(item.source for item in report.findings if item.setting == "scaling.max")
    assert source.file == "cloudformation://nodes"
    assert "MaxSize" in prod.region.stacks["nodes"]["template"].splitlines()[source.line - 1]


def test_three_calls_for_a_stack_and_the_exports_once(fake, prod):
    for name in "abc":
        managed_stack(prod, name, stack=f"stack-{name}")
    audit()
    assert stack_calls(fake) == {
        "DescribeStacks": 3,
        "GetTemplate": 3,
        "ListStackResources": 3,
        "ListExports": 1,
    }


def test_no_call_without_a_tag_with_a_file_or_when_skipped(fake, prod, tmp_path):
    prod.managed("made-by-hand")
    audit()
    managed_stack(prod)
    (tmp_path / "intent.yaml").write_text("version: 1\nclusters: {prod: {}}")
    audit(str(tmp_path / "intent.yaml"))
    assert audit(skip=("cloudformation",)).clusters[0].skipped == ("cloudformation",)
    load_fleet(Request(), Purpose(with_stacks=False))
    assert stack_calls(fake) == {}


def test_a_stack_does_not_stand_in_for_intent_that_is_unread(fake, prod, tmp_path):
    managed_stack(prod)
    target = Target(intent=(IntentSource(str(tmp_path / "missing.yaml")),))
    assert audit(config=Config(targets=(target,))).gaps
    assert stack_calls(fake) == {}


def test_scaling_past_a_stack_of_eksctl_is_info(prod):
    managed_stack(prod, stack="eksctl-prod-nodegroup-web")["scalingConfig"]["maxSize"] = 9
    assert drift(audit()) == {("scaling.max", "info")}


def test_a_stack_that_is_changing_gives_a_note_and_no_drift(fake, prod):
    managed_stack(prod, status="UPDATE_IN_PROGRESS")["scalingConfig"]["maxSize"] = 9
    report = audit()
    assert drift(report) == set()
    assert "UPDATE_IN_PROGRESS" in " ".join(report.notes)
    assert not report.evaluated(report.clusters[0].place, "drift/changed", "nodegroup/web", None)
    assert stack_calls(fake) == {"DescribeStacks": 1}


def test_a_group_that_outlived_its_stack_has_no_intent(prod):
    managed_stack(prod)
    prod.region.stacks.clear()
    report = audit()
    assert drift(report) == set() and report.clusters[0].intent == ()


def test_a_template_that_is_not_understood_costs_only_its_stack(prod):
    managed_stack(prod, "a", stack="broken", launch={"KeyName": {"Ref": "Nothing"}})
    managed_stack(prod, "b")["scalingConfig"]["maxSize"] = 9
    report = audit()
    (gap,) = report.gaps
    assert "cloudformation://broken:" in gap.reason and "Nothing" in gap.reason
    assert "scaling.max" in {item.setting for item in report.findings}


@pytest.mark.parametrize("packed", [False, True])
def test_a_snapshot_replays_the_stack_and_holds_no_secret(fake, prod, tmp_path, packed):
    text = with_script(prod, f"login --password={PASSWORD}\nexport GITHUB_TOKEN={TOKEN}")
    user_data = {"Fn::Base64": {"Fn::Sub": text.replace(PASSWORD, "${Plain}")}}
    if packed:
        user_data = base64.b64encode(gzip.compress(text.encode())).decode()
    parameters = {
        "Plain": {"Type": "String"},
        "Hidden": {"Type": "String", "NoEcho": True, "Default": "hidden-default"},
        "Unused": {"Type": "String"},
    }
    values = {"Plain": PASSWORD, "Hidden": "****", "Unused": "unused-value"}
    tags = [{"Key": "api_token", "Value": TOKEN}, {"Key": "owner", "Value": {"Ref": "Hidden"}}]
    given = [{"ParameterKey": key, "ParameterValue": value} for key, value in values.items()]
    asg = workers_stack(prod, text, user_data, parameters, given, tags)
    asg["Tags"] += [{"Key": "api_token", "Value": TOKEN}, {"Key": "owner", "Value": "ops"}]
    asg["MaxSize"] = 9

    saved = snapshot_text(load_fleet(Request(), Purpose(for_replay=True)))
    for secret in (PASSWORD, TOKEN, "hidden-default", "unused-value", "other-resource", "H4sI"):
        assert secret not in saved
    (tmp_path / "saved.json").write_text(saved)
    fake.log.clear()
    for intent in ((), ("cloudformation://fleet",)):
        replayed = audit(*intent, snapshot=str(tmp_path / "saved.json"))
        assert drift(replayed) == {("scaling.max", "warning")}
    assert not fake.calls


HIDDEN = "plum-orchard-lantern"
PARAMETERS = {"Hidden": {"Type": "String", "NoEcho": True}, "Site": {"Type": "String"}}


def secret_stack(cluster, script, value=HIDDEN):
    """A group whose script has `value` where its stack has a secret."""
    declared = with_script(cluster, script)
    live = declared.replace("${Site}", "north-site").replace("${Hidden}", value)
    live = live.replace("{{resolve:secretsmanager:key}}", value)
    given = [{"ParameterKey": "Hidden", "ParameterValue": "****"}]
    asg = workers_stack(cluster, live, {"Fn::Base64": {"Fn::Sub": declared}}, PARAMETERS, given)
    return asg["LaunchTemplate"]["LaunchTemplateId"], live


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("echo ${Site} ${Hidden} > /etc/agent", HIDDEN),
        ("echo ${Site} {{resolve:secretsmanager:key}} > /etc/agent", HIDDEN),
        ("echo ${Site} '${Hidden}' > /etc/agent", "plum"),
        ("echo ${Site}\ncat > /etc/agent <<END\n${Hidden}\nEND", f"{HIDDEN}\nplum tree"),
    ],
)
def test_a_secret_of_the_stack_is_taken_out_of_live_user_data(prod, tmp_path, script, value):
    secret_stack(prod, script, value)
    fleet = load_fleet(Request(), Purpose(for_replay=True))
    saved = snapshot_text(fleet)
    assert "plum" not in saved + baseline(fleet.clusters).text
    assert "north-site" in saved
    (tmp_path / "saved.json").write_text(saved)
    for report in (report_on_fleet(fleet), audit(snapshot=str(tmp_path / "saved.json"))):
        assert [item for item in report.findings if str(item.severity) != "info"] == []
    assert diff_snapshots(Request(), str(tmp_path / "saved.json")).changes == ()


def test_a_secret_on_an_edited_line_is_hidden_and_the_edit_is_not(prod, tmp_path):
    template_id, live = secret_stack(prod, "echo ${Hidden} > /etc/agent")
    (tmp_path / "saved.json").write_text(
        snapshot_text(load_fleet(Request(), Purpose(for_replay=True)))
    )
    prod.region.version(template_id, {"UserData": encoded(live.replace("/agent", "/motd"))})
    fleet = load_fleet(Request(), Purpose(for_replay=True))
    changes = repr(diff_snapshots(Request(), str(tmp_path / "saved.json")).changes)
    assert "/etc/motd" in changes
    assert "plum" not in changes + snapshot_text(fleet)
    assert drift(report_on_fleet(fleet)) == {("userData", "warning")}


def test_a_line_that_another_group_declares_is_no_secret(prod):
    secret_stack(prod, "echo ${Hidden}")
    text = with_script(prod, "echo ready-to-join")
    group = managed_stack(prod, launch={"UserData": {"Fn::Base64": text}})
    version = prod.region.version(group["launchTemplate"]["id"], {"UserData": encoded(text)})
    group["launchTemplate"]["version"] = str(version)
    assert ("userData", "warning") not in drift(audit())


def test_a_secret_on_a_line_of_its_own_hides_nothing_of_other_groups(prod):
    template_id, live = secret_stack(prod, "${Hidden}", "echo plum-first")
    prod.region.version(template_id, {"UserData": encoded(live.replace("first", "second"))})
    prod.self_managed("other", user_data=with_script(prod, "echo ready-to-join"))
    saved = snapshot_text(load_fleet(Request(), Purpose(for_replay=True)))
    assert "ready-to-join" in saved and "plum" not in saved


def test_a_new_value_of_a_secret_still_shows(prod, tmp_path):
    template_id, live = secret_stack(prod, "echo ${Hidden} > /etc/agent")
    (tmp_path / "saved.json").write_text(
        snapshot_text(load_fleet(Request(), Purpose(for_replay=True)))
    )
    prod.region.version(template_id, {"UserData": encoded(live.replace("lantern", "ladder"))})
    changes = repr(diff_snapshots(Request(), str(tmp_path / "saved.json")).changes)
    assert "/etc/agent" in changes and "plum" not in changes


def test_a_group_of_the_same_stack_that_was_deleted_by_hand_is_missing(prod):
    group, _ = prod.managed("web")
    declared = {"Type": "AWS::EKS::Nodegroup", "Properties": {"ClusterName": "prod"}}
    made = {"Web": group, "Batch": "prod/batch", "Elsewhere": "stage/batch"}
    prod.region.stack("nodes", json.dumps({"Resources": dict.fromkeys(made, declared)}), made)
    found = [(item.rule, item.resource) for item in audit().findings]
    assert [pair for pair in found if pair[0].startswith("drift/")] == [
        ("drift/missing", "nodegroup/batch")
    ]


def test_a_changed_secret_is_drift(prod):
    script = "login --password={}"
    declared = encoded(with_script(prod, script.format(PASSWORD)))
    workers_stack(prod, with_script(prod, script.format("another-password")), declared)
    assert drift(audit()) == {("userData", "warning")}


@pytest.mark.parametrize(("added", "found"), [("", set()), ("reboot", {("userData", "warning")})])
def test_a_script_around_an_attribute_of_the_cluster(prod, added, found):
    script = "#!/bin/bash -xe\n/etc/eks/bootstrap.sh prod --apiserver-endpoint {}\ncfn-signal\n"
    declared = {"Fn::Base64": {"Fn::Sub": script.format("${Cluster.Endpoint}")}}
    prod.region.images[IMAGE]["Name"] = "amazon-eks-node-1.33-v20250110"
    workers_stack(prod, script.format(prod.data["endpoint"]) + added, declared)
    for node in prod.nodes:
        node["status"]["nodeInfo"]["osImage"] = "Amazon Linux 2"
    prod.region.stacks["fleet"]["template"] += "  Cluster: {Type: AWS::EKS::Cluster}\n"
    assert drift(audit()) == found


def test_an_alert_is_resolved_when_its_group_goes_with_its_stack(prod):
    managed_stack(prod, "old", stack="old")["scalingConfig"]["maxSize"] = 9
    managed_stack(prod, "new", stack="new")
    report, options = audit(), AlertOptions(webhook="", targets=(Target(),))
    changed = [item for item in report.findings if item.rule == "drift/changed"]
    alert = RunEvidence(report, options).sighting(changed)
    assert RunEvidence(audit(skip=("cloudformation",)), options).explain(alert) != Absence.GONE

    asg = prod.groups.pop("old")["resources"]["autoScalingGroups"][0]["name"]
    del prod.region.stacks["old"], prod.region.asgs[asg]
    assert RunEvidence(audit(), options).explain(alert) == Absence.GONE


def test_what_get_template_flattens_to_ascii_is_no_drift(prod):
    declared = {"Fn::Base64": with_script(prod, "echo 'caf? ?' > /etc/motd")}
    live = with_script(prod, "echo 'café 🚀' > /etc/motd")
    asg = workers_stack(prod, live, declared, tags=[{"Key": "site", "Value": "Z?rich"}])
    asg["Tags"].append({"Key": "site", "Value": "Zürich"})
    assert drift(audit()) == set()


def test_a_parameter_from_ssm_has_the_value_of_the_last_deployment(prod):
    value = {"ParameterKey": "Key", "ParameterValue": "/keys/ssh", "ResolvedValue": "ops"}
    managed_stack(prod, launch={"KeyName": {"Ref": "Key"}}, parameters=[value])
    stack = prod.region.stacks["nodes"]
    declared = {"Parameters": {"Key": {"Type": "AWS::SSM::Parameter::Value<String>"}}}
    stack["template"] = json.dumps(json.loads(stack["template"]) | declared)
    found = next(item for item in audit().findings if item.setting == "keyName")
    assert (found.expected, found.actual) == ("ops", None)


CLUSTER_STACK = f"""
Resources:
  Cluster: {{Type: AWS::EKS::Cluster, Properties: {{Version: "1.32"}}}}
  Dns:
    Type: AWS::EKS::Addon
    Properties:
      ClusterName: !Ref Cluster
      AddonName: coredns
      ConfigurationValues: '{{"replicaCount": 2, "token": "{PASSWORD}"}}'
  Nodes: {{Type: AWS::CloudFormation::Stack}}
"""


@pytest.mark.parametrize("by_arn", [False, True])
def test_a_named_stack_declares_its_cluster_and_its_nested_stacks(fake, tmp_path, by_arn):
    prod = fake.cluster("prod", region="us-west-2" if by_arn else "eu-west-1")
    prod.addon("coredns", values=json.dumps({"replicaCount": 2, "token": PASSWORD}))
    managed_stack(prod)["scalingConfig"]["maxSize"] = 9
    nested = prod.region.stacks["nodes"]["described"]["StackId"]
    made = {"Cluster": "prod", "Dns": "prod|coredns", "Nodes": nested}
    described = prod.region.stack("root", CLUSTER_STACK, made)
    address = "cloudformation://" + described["StackId" if by_arn else "StackName"]

    fleet = load_fleet(Request(intent=(IntentSource(address),)), Purpose(for_replay=True))
    expected = {("version", "warning"), ("scaling.max", "warning")}
    assert drift(report_on_fleet(fleet)) == expected
    assert PASSWORD not in snapshot_text(fleet)
    (tmp_path / "saved.json").write_text(snapshot_text(fleet))
    prod.region.stacks.clear()
    assert drift(audit(address, snapshot=str(tmp_path / "saved.json"))) == expected


def test_eksctl_upgrades_a_cluster_past_its_stack(prod):
    prod.region.stack("eksctl-prod-cluster", CLUSTER_STACK, {"Cluster": "prod"})
    report = audit("cloudformation://eksctl-prod-cluster")
    assert drift(report) == set() and "own settings" in " ".join(report.notes)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone", "no such stack in eu-west-1"),
        ("", "must read cloudformation://STACK"),
        (f"arn:aws:iam::{ACCOUNT}:role/a", "must read cloudformation://STACK"),
        ("nodes", "needs the IAM permission cloudformation:GetTemplate"),
    ],
)
def test_a_named_stack_that_cannot_be_read_is_refused(fake, prod, name, cause):
    managed_stack(prod)
    fake.faults["cloudformation:GetTemplate"] = "denied"
    with pytest.raises(InputError, match=cause):
        audit(f"cloudformation://{name}")


def test_the_grants_go_with_the_skip_unless_a_stack_is_named():
    skip = frozenset({"cloudformation"})
    named = (IntentSource("cloudformation://nodes"),)
    assert "cloudformation:" not in json.dumps(iam_policy([Target(skip=skip)]))
    assert "cloudformation:GetTemplate" in json.dumps(iam_policy([Target(skip=skip, intent=named)]))


def test_lint_reads_a_deployed_stack(prod):
    workers_stack(prod, None, encoded(multipart(prod.joining)))
    (cluster,) = lint(["cloudformation://fleet"]).clusters
    assert (cluster.place.cluster, cluster.groups) == ("prod", 1)
