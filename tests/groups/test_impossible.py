"""What `lint` finds that cannot work, in each source of intent."""

import pytest

import auditor


def module(group, version="1.33", kind="eks_managed_node_groups"):
    return f"""module "eks" {{
  source = "terraform-aws-modules/eks/aws"
  version = "~> 21.0"
  name = "demo"
  kubernetes_version = "{version}"
  {kind} = {{
    web = {{ {group} }}
  }}
}}
variable "unset" {{}}
"""


def self_managed(group):
    return module(group, kind="self_managed_node_groups")


def plain(arguments):
    return f"""resource "aws_eks_cluster" "this" {{
  name = "demo"
  version = "1.33"
}}
resource "aws_eks_node_group" "web" {{
  cluster_name = aws_eks_cluster.this.name
  {arguments}
}}
"""


def eksctl(group):
    return f"""apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {{name: demo, region: us-east-1, version: "1.33"}}
managedNodeGroups:
  - name: web

    {group}
"""


def stack(properties):
    return f"""Resources:
  Web:
    Type: AWS::EKS::Nodegroup
    Properties:
      ClusterName: demo
      Version: "1.33"
      {properties}
"""


def own(group):
    return f"""version: 1
clusters:
  demo:
    version: "1.33"
    nodeGroups:
      web:
        {group}
"""


@pytest.fixture
def impossible(tmp_path):
    def lint(text):
        path = tmp_path / "cluster.yaml"
        if text.startswith(("module", "resource")):
            path = tmp_path / "main.tf"
        path.write_text(text)
        report = auditor.lint([path])
        assert report.complete
        errors = [finding for finding in report.findings if finding.severity == "error"]
        assert {finding.rule for finding in errors} <= {"intent/impossible"}
        return [(finding.setting, finding.source.line) for finding in errors]

    return lint


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        (module('ami_type = "AL2_ARM_64"'), "amiType"),
        (self_managed('ami_type = "AL2_x86_64"'), "amiType"),
        (plain('ami_type = "AL2_x86_64_GPU"'), "amiType"),
        (eksctl("amiFamily: AmazonLinux2"), "amiType"),
        (stack("AmiType: AL2_x86_64"), "amiType"),
        (own("amiType: AL2_x86_64"), "amiType"),
        (
            module('ami_type = "BOTTLEROCKET_ARM_64", instance_types = ["g4dn.xlarge"]'),
            "instanceTypes",
        ),
        (
            self_managed('ami_type = "AL2023_x86_64_STANDARD", instance_type = "a1.large"'),
            "instanceTypes",
        ),
        (eksctl("instanceTypes: [m6i.large, m6g.large]"), "instanceTypes"),
        (
            stack("InstanceTypes: [im4gn.large]\n      AmiType: AL2023_x86_64_STANDARD"),
            "instanceTypes",
        ),
        (self_managed("min_size = 4, max_size = 0"), "scaling.min"),
        (eksctl("minSize: 4\n    maxSize: 2"), "scaling.min"),
        (stack("ScalingConfig: {MinSize: 4, MaxSize: 2}"), "scaling.min"),
        (module('kubernetes_version = "1.34"'), "version"),
        (
            module('labels = { "node-role.kubernetes.io/web" = "" }'),
            "labels.node-role.kubernetes.io/web",
        ),
        (eksctl("labels: {team: web and api}"), "labels.team"),
    ],
)
def test_what_cannot_work_is_told_at_its_line(impossible, text, setting):
    assert impossible(text) == [(setting, 7)]


@pytest.mark.parametrize(
    "text",
    [
        module('ami_type = "AL2_x86_64"', "1.32"),
        module('ami_type = "AL2_x86_64", kubernetes_version = "1.32"'),
        module('ami_type = "AL2_x86_64", ami_id = "ami-1", enable_bootstrap_user_data = true'),
        self_managed('ami_type = "AL2_x86_64", ami_id = "ami-1"'),
        plain('ami_type = "AL2_x86_64"\n  version = var.unset') + 'variable "unset" {}\n',
        eksctl("amiFamily: AmazonLinux2023"),
        module('instance_types = ["m7g.large"]'),
        module('ami_type = var.unset, instance_types = ["m7g.large"]'),
        module('ami_type = "AL2023_ARM_64_NVIDIA", instance_types = ["g5g.xlarge"]'),
        module("min_size = 5, max_size = var.unset"),
        module('labels = { "node.kubernetes.io/role" = "web", team = var.unset, spot = true }'),
        module('taints = { a = { key = "node-role.kubernetes.io/web", effect = "NO_SCHEDULE" } }'),
    ],
)
def test_what_may_work_is_silent(impossible, text):
    assert impossible(text) == []


@pytest.mark.parametrize(("private", "refused"), [("false", True), ("true", False)])
@pytest.mark.parametrize(
    "text",
    [
        module("").replace(
            "name =", "endpoint_public_access = false\nendpoint_private_access = PRIVATE\nname ="
        ),
        'resource "aws_eks_cluster" "this" {\nname = "demo"\nvpc_config {\n'
        "endpoint_public_access = false\nendpoint_private_access = PRIVATE\n}\n}\n",
        eksctl("") + "vpc: {clusterEndpoints: {publicAccess: false, privateAccess: PRIVATE}}\n",
        own("{}") + "    endpoint: {public: false, private: PRIVATE}\n",
        "Resources:\n  Demo:\n    Type: AWS::EKS::Cluster\n    Properties:\n      Name: demo\n"
        "      ResourcesVpcConfig: {EndpointPublicAccess: false, EndpointPrivateAccess: PRIVATE}\n",
    ],
    ids=["module", "resource", "eksctl", "own", "stack"],
)
def test_both_endpoints_are_off(impossible, text, private, refused):
    line = text[: text.index("PRIVATE")].count("\n") + 1
    assert impossible(text.replace("PRIVATE", private)) == [("endpoint.private", line)] * refused
