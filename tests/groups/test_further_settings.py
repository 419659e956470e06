"""What a tool declares beyond the intent file's keys is compared too."""

import json
from pathlib import Path

import pytest

from auditor.terraform.user_data import SHELL, multipart, part
from tests.audited import found
from tests.collectors.fake.estate import encoded
from tests.groups.test_terraform_removes import WORKERS, node_group, state, state_of

DATA = "launchTemplate.data"
KEY = "arn:aws:kms:us-east-1:111122223333:key/11111111-2222-4333-8444-5555555abcde"
POINTER = {"id": "${aws_launch_template.web.id}", "version": "$Latest"}
# The argument, what EC2 then holds, and the setting.
TEMPLATE_FIELDS = [
    ({"monitoring": {"enabled": True}}, {"Monitoring": {"Enabled": True}}, "Monitoring.Enabled"),
    (
        {"placement": {"tenancy": "dedicated"}},
        {"Placement": {"Tenancy": "dedicated"}},
        "Placement.Tenancy",
    ),
    (
        {"network_interfaces": [{"associate_public_ip_address": "false"}]},
        {"NetworkInterfaces": [{"AssociatePublicIpAddress": False}]},
        "NetworkInterfaces.0.AssociatePublicIpAddress",
    ),
    (
        {"block_device_mappings": [{"device_name": "/dev/sdf", "ebs": {"kms_key_id": KEY}}]},
        {"BlockDeviceMappings": [{"DeviceName": "/dev/sdf", "Ebs": {"KmsKeyId": KEY}}]},
        "/dev/sdf.KmsKeyId",
    ),
    (
        {"tag_specifications": [{"resource_type": "instance", "tags": {"Team": "web"}}]},
        {
            "TagSpecifications": [
                {"ResourceType": "instance", "Tags": [{"Key": "Team", "Value": "web"}]}
            ]
        },
        "tags.instance.Team",
    ),
]


def folder(**blocks):
    Path("main.tf.json").write_text(json.dumps(blocks))
    return "."


def workers(template, **more):
    group = WORKERS | {"launch_template": POINTER} | more
    return folder(
        resource={"aws_launch_template": {"web": template}, "aws_autoscaling_group": {"w": group}}
    )


def web(template):
    pointer = {"id": POINTER["id"]}
    group = {"cluster_name": "prod", "node_group_name": "web", "launch_template": pointer}
    return folder(
        resource={"aws_launch_template": {"web": template}, "aws_eks_node_group": {"web": group}}
    )


def module(**arguments):
    call = {"source": "terraform-aws-modules/eks/aws", "version": "20.37.2", "cluster_name": "prod"}
    return folder(module={"eks": call | arguments})


def eksctl(**keys):
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig"}
    Path("cluster.yaml").write_text(json.dumps(config | {"metadata": {"name": "prod"}} | keys))
    return "cluster.yaml"


def users_data(site, group):
    return site.region.templates[group["launchTemplate"]["id"]][1]["LaunchTemplateData"]


@pytest.mark.parametrize("source", ["folder", "state"])
@pytest.mark.parametrize(("written", "live", "setting"), TEMPLATE_FIELDS)
def test_a_field_of_a_template(site, source, written, live, setting):
    asg = site.self_managed(size=0)
    intent = workers(written)
    if source == "state":
        intent = state(asg, **written)
    assert found(site.audit(intent=intent)) == [f"drift/changed asg/workers {DATA}.{setting}"]
    site.data_of(asg).update(live)
    assert found(site.audit(intent=intent)) == []


def test_a_default_that_is_written_out_holds(site):
    site.self_managed(size=0)
    written = {
        "ebs_optimized": False,
        "monitoring": {"enabled": False},
        "placement": {"tenancy": "default"},
        "metadata_options": {"http_endpoint": "enabled", "instance_metadata_tags": "disabled"},
    }
    assert found(site.audit(intent=workers(written))) == []


@pytest.mark.parametrize(
    ("more", "drift"),
    [({}, [f"{DATA}.Monitoring.Enabled"]), ({"lifecycle": {"ignore_changes": ["monitoring"]}}, [])],
)
def test_ignore_changes_opens_a_field(site, more, drift):
    site.self_managed(size=0)
    report = site.audit(intent=workers({"monitoring": {"enabled": True}} | more))
    assert [finding.setting for finding in report.findings] == drift


def test_the_modules_inputs(site):
    group, _ = site.managed(size=0)
    users_data(site, group).pop("UserData", None)
    written = {"enable_monitoring": True, "update_config": {"max_unavailable": 2}}
    intent = module(eks_managed_node_groups={"web": written})
    assert found(site.audit(intent=intent)) == [
        f"drift/changed nodegroup/web {DATA}.Monitoring.Enabled",
        "drift/changed nodegroup/web updateConfig.maxUnavailable",
    ]
    users_data(site, group)["Monitoring"] = {"Enabled": True}
    group["updateConfig"] = {"maxUnavailable": 2}
    assert "drift/changed" not in str(found(site.audit(intent=intent)))


def test_ssh_that_is_open_to_all(site):
    group, _ = site.managed(size=0)
    del group["launchTemplate"]
    group["remoteAccess"] = {"ec2SshKey": "ops"}
    intent = node_group('remote_access {\n  source_security_group_ids = ["sg-1"]\n}')
    drift = "drift/changed nodegroup/web remoteAccess.sourceSecurityGroups"
    assert found(site.audit(intent=intent)) == [drift]
    group["remoteAccess"]["sourceSecurityGroups"] = ["sg-1"]
    assert found(site.audit(intent=intent)) == []


@pytest.mark.parametrize(
    "declare",
    [
        lambda: workers({}),
        lambda: module(self_managed_node_groups={"workers": {}}),
        lambda: eksctl(nodeGroups=[{"name": "workers", "ssh": {"allow": False}}]),
    ],
)
def test_a_key_pair_that_nothing_declares(site, declare):
    asg = site.self_managed(size=0)
    drift = "drift/changed asg/workers keyName"
    assert drift not in found(site.audit(intent=declare()))
    site.data_of(asg)["KeyName"] = "laptop"
    assert drift in found(site.audit(intent=declare()))


def test_a_script_in_a_template_that_declares_none(site):
    group, _ = site.managed(size=0)
    users_data(site, group)["UserData"] = encoded(multipart([part("#!/bin/bash\nuptime\n", SHELL)]))
    assert found(site.audit(intent=web({}))) == ["drift/changed nodegroup/web userData"]
    assert found(site.audit(intent=web({"lifecycle": {"ignore_changes": ["user_data"]}}))) == []


@pytest.mark.parametrize(
    ("live", "written", "drift"),
    [
        ("Launch", {}, True),
        ("Launch", {"suspended_processes": ["Launch", "AZRebalance"]}, False),
        ("Launch", {"lifecycle": {"ignore_changes": ["suspended_processes"]}}, False),
        ("AZRebalance", {}, False),
    ],
)
def test_a_suspended_process(site, live, written, drift):
    site.self_managed(size=0)["SuspendedProcesses"] = [{"ProcessName": live}]
    expected = ["drift/changed asg/workers suspendedProcesses"] * drift
    assert found(site.audit(intent=workers({}, **written))) == expected


def test_an_asg_that_went_to_spot(site):
    asg = site.self_managed(size=0)
    asg["MixedInstancesPolicy"] = {
        "LaunchTemplate": {"LaunchTemplateSpecification": asg.pop("LaunchTemplate")},
        "InstancesDistribution": {"OnDemandBaseCapacity": 0},
    }
    policy = {"instances_distribution": {"on_demand_base_capacity": 2}}
    drift = ["drift/changed asg/workers instancesDistribution.OnDemandBaseCapacity"]
    recorded = state_of(aws_autoscaling_group=WORKERS | {"mixed_instances_policy": [policy]})
    assert found(site.audit(intent=recorded)) == drift
    group = {"name": "workers", "instancesDistribution": {"onDemandBaseCapacity": 2}}
    assert found(site.audit(intent=eksctl(nodeGroups=[group]))) == drift


def test_the_last_group_was_taken_out_of_the_module(site):
    site.managed(size=0)
    assert found(site.audit(intent=module())) == []
    intent = module(eks_managed_node_groups={})
    assert found(site.audit(intent=intent)) == ["drift/unmanaged nodegroup/web"]


PROFILE = {"cluster_name": "prod", "fargate_profile_name": "jobs"}


@pytest.mark.parametrize(
    "declare",
    [
        lambda: module(fargate_profiles={"jobs": {}, "off": {"create": False}}),
        lambda: folder(resource={"aws_eks_fargate_profile": {"jobs": PROFILE}}),
        lambda: state_of(aws_eks_fargate_profile=PROFILE),
        lambda: eksctl(fargateProfiles=[{"name": "jobs"}]),
    ],
)
def test_a_fargate_profile_that_is_gone(site, declare):
    assert found(site.audit(intent=declare())) == ["drift/changed cluster fargateProfiles.jobs"]
    site.cluster.fargate["jobs"] = {"fargateProfileName": "jobs", "status": "ACTIVE"}
    assert found(site.audit(intent=declare())) == []


def test_nobody_is_told_to_put_a_surplus_taint_on_the_nodes(site):
    group, _ = site.managed()
    group["taints"] = [{"key": "paused", "effect": "NO_EXECUTE"}]
    report = site.audit(intent=node_group())
    (on_nodes,) = [finding for finding in report.findings if finding.rule == "node/drift"]
    assert "Leave the Nodes as they are" in str(on_nodes.fix)


def test_a_node_entry_for_a_role_of_another_account(site):
    entry = {
        "rolearn": "arn:aws:iam::999988887777:role/stranger",
        "username": "system:node:{{SessionName}}",
        "groups": ["system:bootstrappers", "system:nodes"],
    }
    site.cluster.aws_auth = {"mapRoles": json.dumps([entry])}
    report = site.audit(intent=site.intent({}, awsAuth={}))
    assert found(report) == [f"drift/unmanaged principal/{entry['rolearn']} groups"]


def test_a_cloudformation_template(site):
    _, live, setting = TEMPLATE_FIELDS[-1]
    asg = site.self_managed(size=0)
    group = {
        "AutoScalingGroupName": "workers",
        "LaunchTemplate": {"LaunchTemplateId": {"Ref": "Web"}, "Version": "$Latest"},
        "Tags": [{"Key": "kubernetes.io/cluster/prod", "Value": "owned"}],
    }
    resources = {
        "Web": {"Type": "AWS::EC2::LaunchTemplate", "Properties": {"LaunchTemplateData": live}},
        "Workers": {"Type": "AWS::AutoScaling::AutoScalingGroup", "Properties": group},
    }
    Path("stack.json").write_text(json.dumps({"Resources": resources}))
    assert found(site.audit(intent="stack.json")) == [f"drift/changed asg/workers {DATA}.{setting}"]
    site.data_of(asg).update(live)
    assert found(site.audit(intent="stack.json")) == []


SELECTOR = {"namespace": "jobs", "labels": {"run": "fargate", "api_token": "hunter2hunter2"}}
SELECTING = PROFILE | {"selector": [SELECTOR]}


@pytest.mark.parametrize(
    "declare",
    [
        lambda: module(fargate_profiles={"jobs": {"selectors": [SELECTOR]}}),
        lambda: folder(resource={"aws_eks_fargate_profile": {"jobs": SELECTING}}),
        lambda: state_of(aws_eks_fargate_profile=SELECTING),
        lambda: eksctl(fargateProfiles=[{"name": "jobs", "selectors": [SELECTOR]}]),
    ],
)
def test_the_selectors_of_a_fargate_profile(site, declare):
    drift = "drift/changed cluster fargateProfiles.jobs"
    assert found(site.audit(intent=declare())) == [drift]
    live = site.cluster.fargate["jobs"] = {"fargateProfileName": "jobs", "status": "ACTIVE"}
    live["selectors"] = [{"namespace": "jobs"}]
    report = site.audit(intent=declare())
    assert found(report) == [f"{drift}.selectors"]
    assert "hunter2" not in str(report.findings)
    live["selectors"] = [SELECTOR]
    assert found(site.audit(intent=declare())) == []


def test_ignored_selectors(site):
    site.cluster.fargate["jobs"] = {"fargateProfileName": "jobs", "selectors": [{"namespace": "a"}]}
    profile = SELECTING | {"lifecycle": {"ignore_changes": ["selector[0].namespace"]}}
    intent = folder(resource={"aws_eks_fargate_profile": {"jobs": profile}})
    assert found(site.audit(intent=intent)) == []


@pytest.mark.parametrize(
    ("instance_type", "live", "drift"),
    [
        ("t3.large", "unlimited", True),
        ("t3.large", "standard", False),
        ("t3.large", None, True),
        ("t2.large", None, False),
        ("m6i.large", None, False),
    ],
)
@pytest.mark.parametrize(
    "declare",
    [
        lambda: workers({"credit_specification": {"cpu_credits": "standard"}}),
        lambda: module(
            self_managed_node_groups={
                "workers": {"credit_specification": {"cpu_credits": "standard"}}
            }
        ),
        lambda: eksctl(nodeGroups=[{"name": "workers", "cpuCredits": "Standard"}]),
    ],
)
def test_cpu_credits(site, declare, instance_type, live, drift):
    data = site.data_of(site.self_managed(size=0))
    data["InstanceType"] = instance_type
    if live:
        data["CreditSpecification"] = {"CpuCredits": live}
    finding = f"drift/changed asg/workers {DATA}.CreditSpecification.CpuCredits"
    assert (finding in found(site.audit(intent=declare()))) is drift


@pytest.mark.parametrize(
    ("live", "rules"),
    [
        (KEY.rpartition("/")[2], []),
        ("alias/nodes", ["drift/unchecked"]),
        ("alias/aws/ebs", ["drift/changed"]),
        (KEY.replace("111122223333", "444455556666"), ["drift/changed"]),
    ],
)
def test_the_names_of_a_kms_key(site, live, rules):
    disks = [{"DeviceName": "/dev/sdf", "Ebs": {"KmsKeyId": live}}]
    site.data_of(site.self_managed(size=0))["BlockDeviceMappings"] = disks
    written = {"block_device_mappings": [{"device_name": "/dev/sdf", "ebs": {"kms_key_id": KEY}}]}
    assert [finding.rule for finding in site.audit(intent=workers(written)).findings] == rules


@pytest.mark.parametrize(
    ("argument", "live"),
    [
        ("placement", {"Placement": {"Tenancy": "dedicated"}}),
        ("instance_market_options", {"InstanceMarketOptions": {"MarketType": "spot"}}),
        ("network_interfaces", {"NetworkInterfaces": [{"AssociatePublicIpAddress": True}]}),
    ],
)
def test_what_a_template_gained_by_hand(site, argument, live):
    data = site.data_of(site.self_managed(size=0))
    data["Placement"] = {"Tenancy": "default"}
    assert found(site.audit(intent=workers({}))) == []
    data.update(live)
    (finding,) = found(site.audit(intent=workers({})))
    assert finding in found(site.audit(intent=module(self_managed_node_groups={"workers": {}})))
    assert found(site.audit(intent=workers({"lifecycle": {"ignore_changes": [argument]}}))) == []


def test_the_options_of_an_asg(site):
    asg = site.self_managed(size=0)
    intent = workers({}, max_instance_lifetime=604800, protect_from_scale_in=False)
    # An older snapshot has none of them.
    assert {finding.rule for finding in site.audit(intent=intent).findings} == {"drift/unchecked"}
    asg["HealthCheckType"] = "EC2"
    drift = "drift/changed asg/workers autoScaling.MaxInstanceLifetime"
    assert found(site.audit(intent=intent)) == [drift]
    asg["MaxInstanceLifetime"] = 604800
    assert found(site.audit(intent=intent)) == []


@pytest.mark.parametrize(("status", "drift"), [("InProgress", False), ("Successful", True)])
def test_processes_that_are_suspended_for_a_refresh(site, status, drift):
    site.self_managed(size=0)["SuspendedProcesses"] = [{"ProcessName": "ScheduledActions"}]
    site.region.refreshes["workers"] = [{"Status": status}]
    finding = "drift/changed asg/workers suspendedProcesses"
    assert (finding in found(site.audit(intent=workers({})))) is drift


@pytest.mark.parametrize(
    ("ignored", "drift"),
    [
        ({"keys": ["cost:center"]}, False),
        ({"key_prefixes": ["cost:"]}, False),
        ({"keys": ["cost:"]}, True),
    ],
)
def test_the_tags_that_a_provider_ignores(site, ignored, drift):
    site.managed(size=0)
    group = {"cluster_name": "prod", "node_group_name": "web", "tags": {"cost:center": "1"}}
    intent = folder(
        provider={"aws": {"ignore_tags": ignored}}, resource={"aws_eks_node_group": {"web": group}}
    )
    expected = ["drift/changed nodegroup/web tags.cost:center"] * drift
    assert found(site.audit(intent=intent)) == expected


@pytest.mark.parametrize(
    ("declare", "names"),
    [
        (
            lambda: workers(
                {"placement": {"tenancy": "default", "host_id": "h-1"}, "description": "nodes"},
                load_balancers=["web"],
                desired_capacity=2,
            ),
            "load_balancers and placement.host_id",
        ),
        (
            lambda: module(
                self_managed_node_groups={
                    "workers": {"placement": {"host_id": "h-1"}, "kernel_id": "k", "max_size": 5}
                }
            ),
            "kernel_id and placement.host_id",
        ),
        (
            lambda: eksctl(nodeGroups=[{"name": "workers", "efaEnabled": True, "minSize": 0}]),
            "efaEnabled",
        ),
    ],
)
def test_the_report_names_what_it_passed_over(site, declare, names):
    site.self_managed(size=0)
    note = f"The groups declare these too, which were not compared: {names}."
    assert note in site.audit(intent=declare()).notes


WEB = {"cluster_name": "prod", "node_group_name": "web"}
OWNER = {"owner": "platform"}
OWNER_DRIFT = "drift/changed nodegroup/web tags.owner"


def with_default_tags(intent, tags=OWNER, **more):
    provider = {"aws": {"default_tags": {"tags": tags}, **more}}
    Path("provider.tf.json").write_text(json.dumps({"provider": provider}))
    return intent


def plain_web(**more):
    return folder(resource={"aws_eks_node_group": {"web": WEB | more}})


@pytest.mark.parametrize("live", [{}, {"owner": "nobody"}, OWNER])
@pytest.mark.parametrize(
    "declare",
    [
        lambda: with_default_tags(plain_web()),
        lambda: with_default_tags(module(eks_managed_node_groups={"web": {}})),
        lambda: state_of(aws_eks_node_group=WEB | {"tags": {}, "tags_all": OWNER}),
    ],
)
def test_a_default_tag(site, declare, live):
    site.managed(size=0)[0]["tags"] = live
    assert (OWNER_DRIFT in found(site.audit(intent=declare()))) is (live != OWNER)


@pytest.mark.parametrize(
    "declare",
    [
        lambda: with_default_tags(plain_web(tags={"owner": "web"})),
        lambda: with_default_tags(plain_web(tags="${jsondecode(timestamp())}")),
        lambda: with_default_tags(plain_web(), ignore_tags={"keys": ["owner"]}),
        lambda: with_default_tags(plain_web(lifecycle={"ignore_changes": ["tags"]})),
        lambda: with_default_tags(plain_web(lifecycle={"ignore_changes": ['tags_all["owner"]']})),
        lambda: with_default_tags(plain_web(), tags={"owner": "${timestamp()}"}),
        lambda: with_default_tags(
            module(eks_managed_node_groups={"web": {}}, tags={"owner": "web"}),
            tags=OWNER | {"Name": "shop"},
        ),
    ],
)
def test_a_default_tag_that_does_not_decide(site, declare):
    site.managed(size=0)[0]["tags"] = {"owner": "web", "Name": "web"}
    assert "drift/changed nodegroup/web tags" not in str(found(site.audit(intent=declare())))


@pytest.mark.parametrize("tags", ['{ owner = "platform" }', "local.tags"])
def test_a_default_tag_is_not_adopted(site, tags):
    site.managed(size=0)[0]["tags"] = {"owner": "nobody"}
    Path("provider.tf").write_text(
        'locals {\n  tags = { owner = "platform" }\n}\n'
        f'provider "aws" {{\n  default_tags {{\n    tags = {tags}\n  }}\n}}\n'
    )
    result = site.run("fix", "--intent", plain_web(), "--adopt")
    assert (result.exit_code, result.stdout) == (1, "")


def stack_with_target_group():
    group = {
        "AutoScalingGroupName": "workers",
        "TargetGroupARNs": ["web"],
        "Tags": [{"Key": "kubernetes.io/cluster/prod", "Value": "owned"}],
    }
    resources = {"Workers": {"Type": "AWS::AutoScaling::AutoScalingGroup", "Properties": group}}
    Path("stack.json").write_text(json.dumps({"Resources": resources}))
    return "stack.json"


@pytest.mark.parametrize(
    ("live", "rules"),
    [
        ({"TargetGroupARNs": []}, ["drift/changed"]),
        ({"TargetGroupARNs": ["ingress", "web"]}, []),
        ({}, ["drift/unchecked"]),
    ],
)
@pytest.mark.parametrize(
    "declare",
    [
        lambda: workers({}, target_group_arns=["web"]),
        lambda: module(self_managed_node_groups={"workers": {"target_group_arns": ["web"]}}),
        stack_with_target_group,
    ],
)
def test_the_target_groups_of_an_asg(site, declare, live, rules):
    site.self_managed(size=0).update(live, HealthCheckType="EC2")
    findings = site.audit(intent=declare()).findings
    assert [item.rule for item in findings if "TargetGroupARNs" in str(item)] == rules


ROLE = "arn:aws:iam::111122223333:role/pods"
PLACED = PROFILE | {"subnet_ids": ["subnet-2", "subnet-1"], "pod_execution_role_arn": ROLE}


@pytest.mark.parametrize(
    "declare",
    [
        lambda: module(
            subnet_ids=PLACED["subnet_ids"],
            fargate_profiles={"jobs": {"create_iam_role": False, "iam_role_arn": ROLE}},
        ),
        lambda: folder(resource={"aws_eks_fargate_profile": {"jobs": PLACED}}),
        lambda: state_of(aws_eks_fargate_profile=PLACED),
        lambda: eksctl(
            fargateProfiles=[
                {"name": "jobs", "subnets": PLACED["subnet_ids"], "podExecutionRoleARN": ROLE}
            ]
        ),
    ],
)
def test_the_subnets_and_the_role_of_a_fargate_profile(site, declare):
    def drift():
        return [line for line in found(site.audit(intent=declare())) if line.startswith("drift/")]

    profile = "drift/changed cluster fargateProfiles.jobs"
    assert drift() == [profile]
    live = {"subnets": ["subnet-1"], "podExecutionRoleArn": f"{ROLE}-admin"}
    site.cluster.fargate["jobs"] = live
    assert drift() == [f"{profile}.podExecutionRole", f"{profile}.subnets"]
    live.update(subnets=["subnet-1", "subnet-2"], podExecutionRoleArn=ROLE)
    assert drift() == []


SIZED = {"instance_requirements": [{"vcpu_count": [{"min": 4}], "cpu_manufacturers": []}]}


@pytest.mark.parametrize(
    ("written", "live"),
    [
        (SIZED, {"InstanceRequirements": {"VCpuCount": {"Min": 4}}}),
        (
            {"instance_requirements": [{"cpu_manufacturers": ["amd", "intel"]}]},
            {"InstanceRequirements": {"CpuManufacturers": ["intel", "amd"]}},
        ),
        (
            {"instance_market_options": [{"spot_options": [{"max_price": "0.05"}]}]},
            {"InstanceMarketOptions": {"SpotOptions": {"MaxPrice": "0.050000"}}},
        ),
        (
            {"network_interfaces": [{"device_index": 1}]},
            {"NetworkInterfaces": [{"DeviceIndex": 1}]},
        ),
        (
            {"hibernation_options": [{"configured": True}]},
            {"HibernationOptions": {"Configured": True}},
        ),
        (
            {"block_device_mappings": [{"device_name": "/dev/sdb", "virtual_name": "ephemeral0"}]},
            {"BlockDeviceMappings": [{"DeviceName": "/dev/sdb", "VirtualName": "ephemeral0"}]},
        ),
    ],
)
def test_what_a_state_records_of_the_machine(site, written, live):
    asg = site.self_managed(size=0)
    intent = state(asg, **written)
    (finding,) = found(site.audit(intent=intent))
    assert finding.startswith(f"drift/changed asg/workers {DATA}.")
    site.data_of(asg).update(live)
    assert found(site.audit(intent=intent)) == []


@pytest.mark.parametrize(
    ("written", "live", "setting"),
    [
        ({"placement_group": "hpc"}, {"PlacementGroup": "hpc"}, "PlacementGroup"),
        (
            {"warm_pool": [{"pool_state": "Stopped", "min_size": 0}]},
            {"WarmPoolConfiguration": {"PoolState": "Stopped"}},
            "WarmPoolConfiguration.PoolState",
        ),
        (
            {"capacity_reservation_specification": [{"capacity_reservation_preference": "none"}]},
            {"CapacityReservationSpecification": {"CapacityReservationPreference": "none"}},
            "CapacityReservationSpecification.CapacityReservationPreference",
        ),
    ],
)
def test_a_further_field_of_an_asg(site, written, live, setting):
    asg = site.self_managed(size=0)
    asg["DefaultCooldown"] = 300
    intent = state_of(aws_autoscaling_group=WORKERS | written)
    assert found(site.audit(intent=intent)) == [f"drift/changed asg/workers autoScaling.{setting}"]
    asg.update(live)
    assert not site.audit(intent=intent).findings


def test_a_snapshot_that_is_too_old_for_the_placement_group(site):
    site.self_managed(size=0)["HealthCheckType"] = "EC2"
    report = site.audit(intent=workers({}, placement_group="hpc"))
    assert [finding.rule for finding in report.findings] == ["drift/unchecked"]


@pytest.mark.parametrize(("least", "drift"), [(4, False), (2, True)])
def test_the_requirements_of_an_override(site, least, drift):
    asg = site.self_managed(size=0)
    template = {
        "LaunchTemplateSpecification": asg.pop("LaunchTemplate"),
        "Overrides": [{"InstanceRequirements": {"VCpuCount": {"Min": least}}}],
    }
    asg["MixedInstancesPolicy"] = {"LaunchTemplate": template}
    policy = {"mixed_instances_policy": [{"launch_template": [{"override": [SIZED]}]}]}
    setting = "autoScaling.Overrides.0.InstanceRequirements.VCpuCount.Min"
    report = site.audit(intent=state_of(aws_autoscaling_group=WORKERS | policy))
    assert found(report) == [f"drift/changed asg/workers {setting}"] * drift


@pytest.mark.parametrize(
    ("live", "drift"),
    [
        ([{"PropagateAtLaunch": True}], []),
        ([{"PropagateAtLaunch": False}], ["autoScaling.PropagateAtLaunch.team"]),
        ([], ["tags.team"]),
    ],
)
def test_a_tag_that_instances_no_longer_get(site, live, drift):
    site.self_managed(size=0)["Tags"] += [{"Key": "team", "Value": "web"} | tag for tag in live]
    tags = [*WORKERS["tag"], {"key": "team", "value": "web", "propagate_at_launch": True}]
    report = site.audit(intent=workers({}, tag=tags))
    assert [finding.setting for finding in report.findings] == drift


def passed_over(report):
    return [note.rpartition(": ")[2] for note in report.notes if "declare these too" in note]


LEFT_OUT_OF_AN_ASG = {
    "availability_zones": ["us-east-1a"],
    "availability_zone_distribution": [{"capacity_distribution_strategy": "balanced-best-effort"}],
    "default_cooldown": 300,
    "default_instance_warmup": 0,
    "enabled_metrics": [],
    "health_check_grace_period": 300,
    "metrics_granularity": "1Minute",
    "service_linked_role_arn": "arn:aws:iam::111122223333:role/a/AWSServiceRoleForAutoScaling",
    "termination_policies": ["Default"],
    "warm_pool_size": 3,
}


@pytest.mark.parametrize(
    ("chosen", "names"),
    [
        ({}, []),
        ({"health_check_grace_period": 0}, ["health_check_grace_period."]),
        ({"termination_policies": ["OldestInstance", "Default"]}, ["termination_policies."]),
        ({"initial_lifecycle_hook": [{"name": "drain"}]}, ["initial_lifecycle_hook."]),
    ],
)
def test_a_state_names_only_what_is_not_a_default(site, chosen, names):
    site.self_managed(size=0)
    intent = state_of(aws_autoscaling_group=WORKERS | LEFT_OUT_OF_AN_ASG | chosen)
    assert passed_over(site.audit(intent=intent)) == names


def test_a_state_names_what_its_template_holds(site):
    placement = [{"host_id": "h-1", "affinity": "", "partition_number": 0}]
    intent = state(site.self_managed(size=0), image_id="resolve:ssm:/nodes", placement=placement)
    assert passed_over(site.audit(intent=intent)) == ["image_id and placement.host_id."]


def test_a_launch_configuration_names_what_is_passed_over(site):
    site.self_managed(size=0)
    group = WORKERS | {"launch_configuration": "${aws_launch_configuration.w.name}"}
    launch = {"spot_price": "0.1", "root_block_device": {"volume_size": 20}}
    intent = folder(
        resource={"aws_launch_configuration": {"w": launch}, "aws_autoscaling_group": {"w": group}}
    )
    assert passed_over(site.audit(intent=intent)) == ["spot_price."]


def test_eksctl_names_nested_keys(site):
    data = site.data_of(site.self_managed(size=0))
    group = {
        "name": "workers",
        "ebsOptimized": True,
        "placement": {"groupName": "hpc"},
        "iam": {"instanceProfileARN": "arn:aws:iam::111122223333:instance-profile/eks/hpc"},
        "instancesDistribution": {"maxPrice": 0.1},
        "additionalVolumes": [{"volumeName": "/dev/sdf", "snapshotID": "snap-1"}],
    }
    report = site.audit(intent=eksctl(nodeGroups=[group]))
    names = "additionalVolumes.snapshotID and instancesDistribution.maxPrice."
    assert passed_over(report) == [names]
    assert len(found(report)) == 3
    data.update(EbsOptimized=True, Placement={"GroupName": "hpc"})
    assert found(site.audit(intent="cluster.yaml")) == ["drift/changed asg/workers instanceProfile"]


@pytest.mark.parametrize(("written", "drift"), [("True", False), ("TRUE", False), ("False", True)])
def test_a_stack_may_write_a_switch_in_any_case(site, written, drift):
    tag = {"Key": "kubernetes.io/cluster/prod", "Value": "owned", "PropagateAtLaunch": written}
    site.self_managed(size=0)["Tags"] = [tag | {"PropagateAtLaunch": True}]
    group = {"AutoScalingGroupName": "workers", "Tags": [tag]}
    resources = {"Workers": {"Type": "AWS::AutoScaling::AutoScalingGroup", "Properties": group}}
    Path("stack.json").write_text(json.dumps({"Resources": resources}))
    assert len(found(site.audit(intent="stack.json"))) == drift


def spot(price):
    return {"instance_market_options": {"spot_options": {"max_price": price}}}


@pytest.mark.parametrize(
    ("written", "live"),
    [
        ({"network_interfaces": {"device_index": 0}}, {"NetworkInterfaces": [{"DeviceIndex": 1}]}),
        (
            {"network_interfaces": {"ipv6_address_count": 0}},
            {"NetworkInterfaces": [{"Ipv6AddressCount": 1}]},
        ),
        (
            {"instance_requirements": {"vcpu_count": {"min": 0}}},
            {"InstanceRequirements": {"VCpuCount": {"Min": 8}}},
        ),
        (spot(""), {"InstanceMarketOptions": {"SpotOptions": {"MaxPrice": "0.001000"}}}),
    ],
)
def test_a_zero_that_is_written_is_compared(site, written, live):
    data = site.data_of(site.self_managed(size=0))
    assert found(site.audit(intent=workers(written))) == []
    data.update(live)
    (finding,) = found(site.audit(intent="."))
    assert finding.startswith(f"drift/changed asg/workers {DATA}.{next(iter(live))}.")


def test_a_price_may_start_with_its_point(site):
    options = {"SpotOptions": {"MaxPrice": "0.500000"}}
    site.data_of(site.self_managed(size=0))["InstanceMarketOptions"] = options
    assert found(site.audit(intent=workers(spot(".5")))) == []


def test_eks_may_fill_in_a_zero_in_its_copy(site):
    group, asg = site.managed(size=0)
    intent = web({"network_interfaces": {"ipv6_address_count": 0}})
    drift = f"drift/changed nodegroup/web {DATA}.NetworkInterfaces.0.Ipv6AddressCount"
    pointer = asg["MixedInstancesPolicy"]["LaunchTemplate"]["LaunchTemplateSpecification"]
    site.data_of({"LaunchTemplate": pointer})["NetworkInterfaces"] = [{"Ipv6AddressCount": 1}]
    assert drift not in found(site.audit(intent=intent))
    users_data(site, group)["NetworkInterfaces"] = [{"Ipv6AddressCount": 1}]
    assert drift in found(site.audit(intent=intent))


def test_a_version_that_only_writes_out_a_zero_is_the_same(site):
    group, _ = site.managed(size=0)
    versions = site.region.templates[group["launchTemplate"]["id"]]
    data = users_data(site, group) | {"NetworkInterfaces": [{"NetworkCardIndex": 0}]}
    versions[2] = versions[1] | {"VersionNumber": 2, "LaunchTemplateData": data}
    assert found(site.audit()) == []
    data["NetworkInterfaces"][0]["NetworkCardIndex"] = 1
    assert found(site.audit()) == ["template/outdated nodegroup/web launchTemplate.version"]


@pytest.mark.parametrize("pool", [{}, {"min_size": 0}])
def test_a_warm_pool_that_is_gone(site, pool):
    asg = site.self_managed(size=0)
    setting = "autoScaling.WarmPoolConfiguration.PoolState"
    intent = workers({}, warm_pool=[pool])
    assert found(site.audit(intent=intent)) == [f"drift/changed asg/workers {setting}"]
    asg["WarmPoolConfiguration"] = {"PoolState": "Stopped"}
    assert found(site.audit(intent=intent)) == []


@pytest.mark.parametrize(("least", "drift"), [(4, False), (2, True)])
def test_the_overrides_of_a_module_before_v21(site, least, drift):
    asg = site.self_managed(size=0)
    template = {
        "LaunchTemplateSpecification": asg.pop("LaunchTemplate"),
        "Overrides": [{"InstanceRequirements": {"VCpuCount": {"Min": least}}}],
    }
    asg["MixedInstancesPolicy"] = {"LaunchTemplate": template}
    group = {"use_mixed_instances_policy": True, "mixed_instances_policy": {"override": [SIZED]}}
    report = site.audit(intent=module(self_managed_node_groups={"workers": group}))
    assert ("VCpuCount.Min" in str(found(report))) is drift
    assert passed_over(report) == []


@pytest.mark.parametrize(
    ("written", "version", "rule"),
    [
        ({"network_interfaces": [{"subnet_id": "subnet-1"}]}, "20.37.2", "intent/ignored"),
        ({"placement": {"group_id": "pg-1"}}, "21.3.1", "intent/ignored"),
        ({"cpu_options": {"amd_sev_snp": "enabled"}}, "20.37.2", "intent/ignored"),
        ({"cpu_options": {"amd_sev_snp": "enabled"}}, "21.3.1", "drift/changed"),
    ],
)
def test_a_field_that_the_module_does_not_pass_on(site, written, version, rule):
    group, _ = site.managed(size=0)
    users_data(site, group).pop("UserData", None)
    intent = module(version=version, eks_managed_node_groups={"web": written})
    (finding,) = found(site.audit(intent=intent))
    assert finding.startswith(rule)
