"""Which groups, instances, templates and images a snapshot holds, and what they cost."""

import gzip
from base64 import b64encode

import pytest

from auditor.core.snapshot import ABSENT
from auditor.core.targets import CollectOptions, Target
from tests.collectors.fake.estate import IMAGE, LATER, encoded, tag_list
from tests.collectors.fake.operations import Refused
from tests.collectors.live import collect
from tests.snapshots import dump_snapshot

VERSIONS = "ec2:DescribeLaunchTemplateVersions"


def names(cluster):
    return [asg["AutoScalingGroupName"] for asg in cluster.asgs.value]


def template_of(asg):
    return asg["LaunchTemplate"]["LaunchTemplateId"]


def test_a_group_belongs_to_the_cluster_by_its_tag_its_instances_or_its_node_group(
    fake, prod, read
):
    _, managed = prod.managed("web", size=0)
    managed["Tags"] = []
    prod.self_managed("by-instances")["Tags"] = []
    for member in prod.self_managed("not-propagated")["Instances"]:
        prod.region.instances[member["InstanceId"]]["Tags"] = []
    fake.cluster("prod-2").self_managed("neighbour")
    del prod.region.clusters["prod-2"]
    cluster = read()
    assert names(cluster) == ["by-instances", managed["AutoScalingGroupName"], "not-propagated"]
    assert len(cluster.instances.value) == 4


def test_groups_may_be_incomplete_while_instances_are_unread(fake, prod, read):
    prod.self_managed("workers")
    fake.faults["ec2:DescribeInstances"] = "denied"
    cluster = read()
    assert (cluster.asgs.state, cluster.asgs.call, names(cluster)) == (
        "unread",
        "ec2:DescribeInstances",
        ["workers"],
    )


def test_instances_are_trimmed_and_include_karpenters(prod, read):
    profile = prod.account.add("InstanceProfile", "Karpenter", Roles=[prod.map_role("karpenter")])
    running = prod.instance(
        profile, {"karpenter.sh/nodepool": "default", "aws:ec2launchtemplate:id": "lt-00000000"}
    )
    prod.region.instances[prod.instance(profile, {})]["State"]["Name"] = "stopped"
    cluster = read()
    kept = prod.tag | {
        "karpenter.sh/nodepool": "default",
        "aws:ec2launchtemplate:id": "lt-00000000",
    }
    assert cluster.instances.value == [
        {
            "InstanceId": running,
            "ImageId": IMAGE,
            "InstanceType": "m7i.large",
            "LaunchTime": LATER.replace("Z", "+00:00"),
            "PrivateIpAddress": "10.0.0.1",
            "State": {"Name": "running"},
            "IamInstanceProfile": {"Arn": profile["Arn"]},
            "Tags": tag_list(kept),
        }
    ]
    assert not cluster.templates and list(cluster.instance_profiles) == ["karpenter"]


def test_a_group_deleted_between_list_and_describe_is_left_out(fake, prod, read):
    prod.managed("stays")
    prod.managed("leaves")
    gone = Refused("ResourceNotFoundException", 404)
    fake.faults["eks:DescribeNodegroup"] = lambda request: (
        gone if request["nodegroupName"] == "leaves" else None
    )
    assert list(read().nodegroups.value) == ["stays"]


@pytest.mark.parametrize("others", [0, 20], ids=["by-name", "account-wide"])
def test_versions_in_use_earlier_default_and_latest(prod, read, others):
    for number in range(others):
        template = template_of(prod.self_managed(f"other-{number}", size=0))
        prod.region.version(template, {}, default=False)
    template = template_of(prod.self_managed("workers"))
    for number in range(2, 6):
        prod.region.version(template, {"KeyName": str(number)}, default=number == 3)
    cluster = read()
    found = cluster.templates[template].value
    assert (found.name, found.default, found.latest, list(found.versions)) == (
        "workers",
        3,
        5,
        [1, 2, 3, 4, 5],
    )
    assert {(read.value.default, read.value.latest) for read in cluster.templates.values()} <= {
        (1, 2),
        (3, 5),
    }


def test_earlier_versions_come_along_in_the_same_call(fake, prod, read):
    own = prod.managed("web")[0]["launchTemplate"]
    for _ in range(14):
        own["version"] = str(prod.region.version(own["id"], {}))
    assert list(read().templates[own["id"]].value.versions) == list(range(5, 16))
    assert fake.calls[VERSIONS] == 2  # and EKS's copy


def test_what_is_gone_is_absent_and_fails_nothing_else(prod, read):
    region = prod.region
    no_version, no_template = (
        template_of(prod.self_managed("no-version")),
        template_of(prod.self_managed("no-template")),
    )
    region.version(no_version, {"ImageId": "ami-0000000000000dead"})
    prod.self_managed("no-configuration", configuration=True)
    del (
        region.templates[no_version][1],
        region.templates[no_template],
        region.configurations["no-configuration"],
    )
    cluster = read()
    versions = cluster.templates[no_version].value.versions
    assert versions[2].value and cluster.images[IMAGE].value
    assert versions[1] == cluster.templates[no_template] == ABSENT
    assert (
        cluster.launch_configurations["no-configuration"]
        == cluster.images["ami-0000000000000dead"]
        == ABSENT
    )


def test_templates_of_overrides_and_by_name(prod, read):
    asg = prod.self_managed("mixed", size=0)
    arm = prod.region.template("lt-arm", {"ImageId": "resolve:ssm:/aws/service/eks/image_id"})
    override = {
        "InstanceType": "m7g.large",
        "LaunchTemplateSpecification": {"LaunchTemplateName": "lt-arm"},
    }
    main = asg.pop("LaunchTemplate")
    asg["MixedInstancesPolicy"] = {
        "LaunchTemplate": {"LaunchTemplateSpecification": main, "Overrides": [override]}
    }
    cluster = read()
    assert (
        set(cluster.templates) == {main["LaunchTemplateId"], "lt-arm"}
        and cluster.templates["lt-arm"].value.id == arm
    )
    assert list(cluster.images) == [IMAGE]


def test_the_launch_configuration_of_old_instances(prod, read):
    asg = prod.self_managed("old", configuration=True)
    prod.region.configurations["new"] = {"LaunchConfigurationName": "new", "UserData": ""}
    asg["LaunchConfigurationName"] = "new"
    configurations = read().launch_configurations
    assert (
        configurations["new"].value == {"LaunchConfigurationName": "new"}
        and configurations["old"].value["UserData"]
    )


def test_user_data_enters_decoded_and_redacted(prod):
    packed = b64encode(
        gzip.compress(b"#!/bin/bash\nexport DB_PASSWORD=correct-horse-battery\n", mtime=0)
    ).decode()
    template = template_of(prod.self_managed("template", size=0))
    prod.region.templates[template][1]["LaunchTemplateData"]["UserData"] = packed
    prod.self_managed("configuration", configuration=True)
    prod.region.configurations["configuration"]["UserData"] = packed
    snapshot = collect([Target()], CollectOptions())
    (cluster,) = snapshot.clusters
    ((key, data),) = cluster.user_data.items()
    assert cluster.launch_configurations["configuration"].value["UserData"] == key
    assert "DB_PASSWORD" in data.text and data.secrets and "gzip" in data.layers
    assert b"correct-horse" not in dump_snapshot(snapshot) and packed.encode() not in dump_snapshot(
        snapshot
    )


@pytest.mark.parametrize("unrelated", [0, 500])
def test_scheduled_actions(fake, prod, read, unrelated):
    for name in "abc":
        prod.self_managed(name, size=0)
    own = {"AutoScalingGroupName": "b", "MinSize": 2}
    prod.region.actions += [
        *({"AutoScalingGroupName": f"other-{n}"} for n in range(unrelated)),
        own,
    ]
    assert read().scheduled_actions.value == [own]
    assert fake.calls["autoscaling:DescribeScheduledActions"] == (4 if unrelated else 1)


@pytest.mark.parametrize(("groups", "extra"), [(1, 0), (20, 3)])
def test_a_large_account_costs_at_most_one_wasted_page_of_a_list(fake, read, groups, extra):
    neighbour = fake.cluster("neighbour")
    for number in range(700):
        neighbour.managed(f"group-{number}", size=1)
        neighbour.account.add("Role", f"role-{number}")
    del neighbour.region.clusters["neighbour"]
    prod = fake.cluster("prod")
    for number in range(groups):
        prod.self_managed(f"workers-{number}")
    fake.page_size = 100
    assert len(read().templates) == groups
    assert len(fake.log) <= 13 + 3 * groups + extra  # a template, a profile and a role each


def test_a_fleet_costs_little_more_than_a_call_for_each_group(fake):
    for number in range(10):
        cluster = fake.cluster(f"cluster-{number}")
        for index in range(15):
            cluster.managed(f"group-{index}", size=1)
    steps = []
    snapshot = collect(
        [Target(skip=frozenset({"iam"}))], CollectOptions(), lambda *step: steps.append(step)
    )
    assert [len(cluster.templates) for cluster in snapshot.clusters] == [30] * 10
    assert len(fake.log) / 150 < 1.5
    assert steps == [(done, 10) for done in range(11)]


@pytest.mark.parametrize(("strangers", "calls"), [(1, 1), (40, 5)])
def test_the_groups_of_many_clusters_come_from_one_list_if_that_is_short(fake, strangers, calls):
    neighbour = fake.cluster("neighbour")
    for number in range(strangers):
        neighbour.self_managed(f"stranger-{number}")
    del neighbour.region.clusters["neighbour"]
    for number in range(11):
        fake.cluster(f"cluster-{number}").self_managed(f"workers-{number}")
    fake.page_size = 20
    snapshot = collect([Target()], CollectOptions())
    for cluster in snapshot.clusters:
        assert names(cluster) == [cluster.place.cluster.replace("cluster", "workers")]
    assert len(snapshot.clusters) == 11
    assert fake.calls["autoscaling:DescribeAutoScalingGroups"] == calls


def test_nodes_lead_to_a_group_that_has_no_tag(fake, prod, read):
    asg = prod.self_managed("workers", size=3)
    for tagged in (asg, *prod.region.instances.values()):
        tagged["Tags"] = [tag for tag in tagged["Tags"] if tag["Key"] not in prod.tag]
    del prod.region.instances[asg["Instances"].pop()["InstanceId"]]  # its Node is still there
    cluster = read()
    assert [each["AutoScalingGroupName"] for each in cluster.asgs.value] == ["workers"]
    assert len(cluster.instances.value) == 2 and cluster.instances.known
    assert cluster.templates and list(cluster.instance_profiles) == ["workers"]
    assert fake.calls["ec2:DescribeInstances"] == 2


def test_the_template_and_image_of_an_override_are_read(prod, read):
    asg = prod.self_managed("workers")
    arm = prod.region.template("arm", {"ImageId": "ami-0a", "UserData": encoded("#!/bin/sh\n")})
    override = {"LaunchTemplateSpecification": {"LaunchTemplateId": arm, "Version": "$Latest"}}
    mixed = {"LaunchTemplateSpecification": asg.pop("LaunchTemplate"), "Overrides": [override]}
    asg["MixedInstancesPolicy"] = {"LaunchTemplate": mixed}
    cluster = read()
    data = cluster.templates[arm].value.versions[1].value["LaunchTemplateData"]
    assert cluster.user_data[data["UserData"]].text == "#!/bin/sh\n" and "ami-0a" in cluster.images


@pytest.mark.parametrize(
    ("message", "fargate_node", "state"),
    [
        ("Account 123456789012 is not authorized to use this service", False, "value"),
        ("Account 123456789012 is not authorized to use this service", True, "unread"),
        ("User: arn:aws:iam::123456789012:user/runner is not authorized", False, "unread"),
        ("Not authorized to perform: eks:ListFargateProfiles", False, "unread"),
        ("", False, "unread"),
    ],
)
def test_a_region_without_fargate_has_no_profiles(fake, prod, read, message, fargate_node, state):
    prod.managed("web")
    if fargate_node:
        prod.nodes[0]["metadata"]["labels"] = {"eks.amazonaws.com/compute-type": "fargate"}
    fake.faults["eks:ListFargateProfiles"] = Refused("AccessDeniedException", 403, message)
    assert read().fargate_profiles.state == state


def test_no_credential_in_a_tag_a_label_or_aws_auth_is_stored(prod):
    secret = "Zq7kXv9mW2pL4tR8nB"
    pairs = {"db-password": "hunter2", "note": secret, "team": "web"}
    group, asg = prod.managed("web")
    group |= {"tags": pairs, "labels": pairs}
    group["taints"] = [{"key": "note", "value": secret, "effect": "NO_SCHEDULE"}]
    asg["Tags"] += tag_list(pairs)
    tags = [{"ResourceType": "instance", "Tags": tag_list(pairs)}]
    prod.region.version(group["launchTemplate"]["id"], {"TagSpecifications": tags})
    prod.nodes[0]["metadata"]["labels"] = pairs
    prod.aws_auth["mapRoles"] += f"export DB_PASSWORD={secret}\n"
    snapshot = collect([Target()], CollectOptions())
    stored = dump_snapshot(snapshot).decode()
    assert secret not in stored and "hunter2" not in stored
    assert snapshot.clusters[0].nodegroups.value["web"].value["labels"]["team"] == "web"


def test_the_generated_name_of_a_group_is_not_masked(prod, read):
    name = "eks-NodeGroup-Zq7kXv9mW2pL4tR8nB"
    prod.self_managed(name)["Tags"] = []
    assert [asg["AutoScalingGroupName"] for asg in read().asgs.value] == [name]
