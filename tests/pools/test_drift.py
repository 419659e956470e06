"""Live pools and classes against manifests and the intent file."""

import copy
import json
import random
from contextlib import suppress

import pytest
import yaml
from click.testing import CliRunner

import auditor
from auditor.cli.main import cli
from auditor.core.errors import InputError
from tests.audited import found
from tests.collectors.fake.karpenter import auto_class, ec2_class, edit, node_pool
from tests.pools.files import manifests, write

SCRIPT = "#!/bin/bash\nsysctl -w vm.max_map_count=262144\n"
TAINT = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}


def volume(size, device="/dev/xvda"):
    return [{"deviceName": device, "ebs": {"volumeSize": size}}]


def zones(*values, operator="In"):
    return {"requirements": [{"key": "zone", "operator": operator, "values": list(values)}]}


def against(site, *objects, **options):
    return site.audit(intent=manifests(*objects), **options)


@pytest.mark.parametrize(
    ("live", "declared", "setting"),
    [
        ({"limits": {"cpu": "1k"}}, {"limits": {"cpu": 1000}}, None),
        ({"limits": {"memory": "1Ti"}}, {"limits": {"memory": "1024Gi"}}, None),
        ({"node": {"expireAfter": "720h0m0s"}}, {"node": {"expireAfter": "720h"}}, None),
        ({"node": zones("a", "b")}, {"node": zones("b", "a")}, None),
        ({"disruption": {"budgets": [{"nodes": "10%"}]}}, {}, None),
        (
            {"disruption": {"budgets": [{"nodes": "10%", "reasons": ["Empty"]}]}},
            {"disruption": {"budgets": [{"schedule": None, "reasons": ["Empty"]}]}},
            None,
        ),
        ({"labels": {"team": "db"}}, {"labels": {"team": "${TEAM}"}}, None),
        ({"limits": {"cpu": 400}}, {"limits": {"cpu": 100}}, "limits.cpu"),
        ({"node": {"expireAfter": "Never"}}, {"node": {"expireAfter": "720h"}}, "expireAfter"),
        ({"node": zones("a", operator="NotIn")}, {"node": zones("a")}, "requirements.zone"),
        ({}, {"node": {"taints": [TAINT]}}, "taints.dedicated"),
        ({"labels": {"debug": "yes"}}, {"labels": {}}, "labels.debug"),
    ],
)
def test_a_pool_is_compared_by_meaning(site, karpenter, live, declared, setting):
    karpenter.pool(**live)
    report = against(site, node_pool(**declared))
    assert [f.setting for f in report.findings if f.rule == "drift/changed"] == [setting] * bool(
        setting
    )


@pytest.mark.parametrize(
    ("plural", "path", "value", "setting"),
    [
        ("nodepools", "disruption.budgets", [{"nodes": "0"}], "disruption.budgets"),
        ("nodepools", "disruption.budgets", [{"nodes": "10%"}], None),
        ("nodepools", "template.spec.taints", [TAINT], "taints.dedicated"),
        ("ec2nodeclasses", "metadataOptions.httpTokens", "optional", "metadata.httpTokens"),
        ("ec2nodeclasses", "blockDeviceMappings", volume("90Gi"), "diskSize"),
        ("ec2nodeclasses", "userData", SCRIPT, "userData"),
    ],
)
def test_a_field_that_was_added_by_hand(site, karpenter, plural, path, value, setting):
    karpenter.pool(size=0)
    (live,) = karpenter.objects(plural)
    edit(live, path, value, hours=2)
    findings = against(site, ec2_class(), node_pool()).findings
    assert [finding.setting for finding in findings] == [setting] * bool(setting)
    for finding in findings:
        login, change = map(str, finding.fix.commands)
        assert login.endswith(" --name prod --kubeconfig prod.kubeconfig")
        assert change.startswith(f"kubectl --kubeconfig prod.kubeconfig edit {plural}")
    own = {"version": 1, "clusters": {"prod": {"nodePools": {"general": {}}}}}
    assert not found(site.audit(intent=write("intent.yaml", yaml.safe_dump(own))))
    live["metadata"]["managedFields"][0]["manager"] = "karpenter"
    assert not found(against(site, ec2_class(), node_pool()))


def test_kubelet_settings_left_in_a_v1_pool(site, karpenter):
    karpenter.pool()
    written = node_pool(node={"kubelet": {"maxPods": 110}})
    for report in against(site, written), auditor.lint("pools.yaml"):
        (finding,) = report.findings
        assert "spec.kubelet of the EC2NodeClass" in finding.fix.text
    assert not auditor.lint(manifests(written | {"apiVersion": "karpenter.sh/v1beta1"})).findings


def test_a_class_is_told_once_with_its_line_and_its_author(site, karpenter):
    live = ec2_class(blockDeviceMappings=volume("20Gi"))
    for name in ("web", "batch"):
        karpenter.pool(name, live)
    karpenter.objects("ec2nodeclasses")[0]["metadata"]["managedFields"] = [
        {"manager": "kubectl-edit", "fieldsV1": {"f:spec": {"f:blockDeviceMappings": {}}}},
        {"manager": "karpenter", "fieldsV1": {"f:status": {}}},
    ]
    declared = ec2_class(blockDeviceMappings=volume("100Gi"))
    (finding,) = against(site, declared).findings
    assert (finding.resource, finding.setting) == ("ec2nodeclass/default", "diskSize")
    assert (finding.expected, finding.actual, finding.changed_by.who) == (100, 20, "kubectl-edit")
    assert "100Gi" in yaml.safe_dump(declared).splitlines()[finding.source.line - 1]


def test_pools_are_complete_but_for_auto_modes_own(site, karpenter):
    site.cluster.data["accessConfig"]["authenticationMode"] = "API_AND_CONFIG_MAP"
    site.cluster.data["computeConfig"] = {"enabled": True, "nodePools": ["system"]}
    site.managed()
    karpenter.pool("system", auto_class(), size=0)
    for name in ("general", "hotfix"):
        karpenter.pool(name)
    assert sorted(found(against(site, node_pool(), node_pool("gpu")))) == [
        "drift/missing nodepool/gpu",
        "drift/unmanaged nodepool/hotfix",
    ]


def test_a_pipe_and_a_folder_are_read(site, karpenter):
    karpenter.pool(weight=90)
    text = yaml.safe_dump(node_pool(weight=10))
    piped = CliRunner().invoke(cli, ["audit", "--intent", "-", "--format", "json"], input=text)
    assert [finding["setting"] for finding in json.loads(piped.stdout)["findings"]] == ["weight"]
    write("k8s/pools/general.yaml", text)
    assert found(site.audit(intent="k8s")) == ["drift/changed nodepool/general weight"]


def test_v1beta1_keeps_the_kubelet_in_the_pool(site, karpenter):
    karpenter.pool(node={"kubelet": {"maxPods": 29}})
    for plural, (api, objects) in site.cluster.served.items():
        site.cluster.served[plural] = f"{api}beta1", objects
        for item in objects:
            item["apiVersion"] += "beta1"
    karpenter.objects("nodepools")[0]["status"] = {}
    declared = node_pool(node={"kubelet": {"maxPods": 110}})
    assert found(against(site, declared)) == ["drift/changed nodepool/general kubelet.maxPods"]


def test_init_writes_pools_and_classes_that_show_later_changes(site, karpenter):
    pool = karpenter.pool("general", ec2_class(userData=SCRIPT), limits={"cpu": 100})
    intent = write("intent.yaml", site.run("init").stdout)
    assert not site.audit(intent=intent).findings
    pool["spec"]["limits"]["cpu"] = 400
    pool["spec"]["template"]["spec"]["taints"] = [TAINT]
    karpenter.drift(minutes=1)
    karpenter.objects("ec2nodeclasses")[0]["spec"]["userData"] += "reboot\n"
    karpenter.pool("hotfix")
    assert sorted(found(site.audit(intent=intent))) == [
        "drift/changed ec2nodeclass/default userData",
        "drift/changed nodepool/general limits.cpu",
        "drift/changed nodepool/general taints.dedicated",
        "drift/unmanaged nodepool/hotfix",
    ]


def test_init_says_nothing_of_pools_where_there_is_no_karpenter(site):
    site.managed()
    assert "nodePools" not in site.run("init").stdout


@pytest.mark.parametrize("plural", ["nodepools", "ec2nodeclasses", "nodeclaims"])
def test_a_denied_list_is_a_gap_and_no_drift(site, karpenter, plural):
    karpenter.pool()
    site.fake.faults[plural] = "denied"
    report = against(site, ec2_class(), node_pool(), complete=False)
    assert not found(report)
    assert any(plural in gap.what for gap in report.gaps)


def test_a_helm_template_is_refused_with_the_command_that_renders_it(site):
    write("chart/Chart.yaml", "name: pools\n")
    template = write("chart/templates/pool.yaml", "kind: NodePool\nspec:\n{{- toYaml .Values }}\n")
    assert "helm template ./chart" in site.run("lint", template).stderr


def test_the_intent_file_takes_a_disk_in_gibibytes_as_for_a_group(site, karpenter):
    karpenter.pool("general", ec2_class(blockDeviceMappings=volume("100Gi")))
    intent = site.intent({}, ec2NodeClasses={"*": {"diskSize": 100}})
    assert not site.audit(intent=intent).findings


def test_any_odd_value_in_a_manifest_is_compared_or_refused(site, karpenter):
    written = [
        ec2_class(userData=SCRIPT, kubelet={"maxPods": 29}, blockDeviceMappings=volume("20Gi")),
        node_pool(
            labels={"a": "b"}, node={"taints": [TAINT]}, disruption={"budgets": [{"nodes": "1"}]}
        ),
    ]
    karpenter.pool()
    site.run("snapshot", "-o", "saved.json")
    chance = random.Random(12)
    for _ in range(40):
        odd = copy.deepcopy(written)
        holder, key = chance.choice(list(places(chance.choice(odd)["spec"])))
        holder[key] = chance.choice(
            [None, 7, True, "", "${X}", [], [7], [[]], {}, {"a": [None]}, 1e999]
        )
        with suppress(InputError):
            for report in (
                auditor.lint(manifests(*odd)),
                auditor.audit(intent="pools.yaml", snapshot="saved.json"),
            ):
                assert report.complete, (odd, report.gaps)


def places(value):
    keys = range(len(value))
    if isinstance(value, dict):
        keys = list(value)
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_a_class_that_is_not_declared_beside_one_that_is(site, karpenter):
    karpenter.pool("general")
    karpenter.pool("hotfix", ec2_class("hotfix"))
    assert found(against(site, node_pool()), "info") == []
    undeclared = ["drift/unmanaged ec2nodeclass/hotfix"]
    report = against(site, ec2_class(), node_pool())
    assert found(report, "info") == undeclared
    assert found(report) == ["drift/unmanaged nodepool/hotfix"]
    own = {"version": 1, "clusters": {"prod": {"ec2NodeClasses": {"default": {}}}}}
    assert found(site.audit(intent=write("own.yaml", json.dumps(own))), "info") == undeclared
