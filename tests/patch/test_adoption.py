"""`fix --adopt`: the live value, at the literal that decides it."""

import json
from pathlib import Path

import pytest
import yaml

import auditor
from auditor.patch.drafts import Drafts
from tests.audited import found, kubelet
from tests.collectors.fake.estate import encoded, multipart
from tests.collectors.fake.karpenter import Karpenter, ec2_class, node_pool
from tests.patch.editing import call, defaults, git_apply, lines, read, write

HOSTILE = 'a "${file("/etc/passwd")}" %{ if x } \\ # \'b\': *c\n$${d}'
EKSCTL = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod}\n"


def group(site, name="web", most=12, **fields):
    live, asg = site.managed(name)
    live["scalingConfig"]["maxSize"] = most
    live["scalingConfig"]["minSize"] = 1
    live |= {"labels": {}, **fields}
    site.region.templates[live["launchTemplate"]["id"]][1]["LaunchTemplateData"].clear()
    copy = site.region.templates[site.copy_of(asg)["LaunchTemplateId"]][1]
    copy["LaunchTemplateData"]["UserData"] = encoded(multipart(site.cluster.joining))
    asg |= {"MinSize": 1, "MaxSize": most}


def drift(site, intent):
    return [line for line in found(site.audit(intent=intent)) if line.startswith("drift/")]


def adopted(site, content, file="main.tf"):
    intent = "." if ".tf" in file else file
    write(content, file)
    assert drift(site, intent)
    result = site.run("fix", "--intent", intent, "--adopt", "--fail-on", "never")
    assert result.stdout_bytes, result.stderr
    git_apply(result.stdout_bytes)
    assert drift(site, intent) == [], result.stderr
    return read(file)


def refusal(site, content, file="main.tf"):
    write(content, file)
    result = site.run("fix", "--intent", file if file.endswith(".yaml") else ".", "--adopt")
    assert (result.exit_code, result.stdout) == (1, "")
    return " ".join(result.stderr.split())


def test_of_equal_literals_on_one_line_the_right_one_changes(site):
    group(site)
    group(site, "db", most=1)
    before = call({}).replace(
        "{\n  }", "{ db = { max_size = 1 }, web = { min_size = 1, max_size = 1 } }"
    )
    assert adopted(site, before) == before.replace("1 } }", "12 } }")


def test_a_list_keeps_its_order_and_comments(site):
    group(site, instanceTypes=["c6i.large", "m5.large", "m6i.large", "r6i.large"])
    before = 'instance_types = [\n  "m6i.large", # first choice\n  "t3.large",\n]'
    after = before.replace('"t3.large",', '"c6i.large",\n  "m5.large",\n  "r6i.large",')
    assert adopted(site, call(before)) == call(after)


def test_labels_are_added_last_and_removed(site):
    group(site, labels={"team": "web", "example.com/tier": "1"})
    before = 'labels = {\n  old  = "x"\n  team = "web"\n}'
    after = 'labels = {\n  team               = "web"\n  "example.com/tier" = "1"\n}'
    assert adopted(site, call(before)) == call(after)


def test_taints_are_changed_added_and_removed(site):
    taints = [
        {"key": "gpu", "value": "b", "effect": "NO_EXECUTE"},
        {"key": "new", "effect": "NO_SCHEDULE"},
    ]
    group(site, taints=taints)
    before = """
        taints = [
          { key = "gpu", value = "a", effect = "NO_SCHEDULE" },
          { key = "old", effect = "NO_SCHEDULE" },
        ]
    """
    after = adopted(site, call(before))
    assert '{ key = "gpu", value = "b", effect = "NO_EXECUTE" }' in after and '"old"' not in after


def test_a_value_in_user_data_is_adopted_as_a_word(site):
    site.managed("web", pods=110)
    content = lines(kubelet(config={"maxPods": 58}), 4)
    parts = (
        f'[{{\n  content_type = "application/node.eks.aws"\n  content = <<-EOT\n{content}  EOT\n}}]'
    )
    before = call(f'ami_type = "AL2023_x86_64_STANDARD"\ncloudinit_pre_nodeadm = {parts}')
    assert adopted(site, before) == before.replace("58", "110")


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("main.tf", call('tags = { owner = "me" }')),
        ("c.yaml", EKSCTL + "managedNodeGroups:\n- {name: web, tags: {owner: 'me'}}\n"),
        ("c.yaml", EKSCTL + "managedNodeGroups:\n- name: web\n  tags:\n    owner: me\n"),
        (
            "main.tf.json",
            json.dumps(
                {
                    "resource": {
                        "aws_eks_node_group": {
                            "web": {
                                "cluster_name": "prod",
                                "node_group_name": "web",
                                "tags": {"owner": "me"},
                            }
                        }
                    }
                }
            ),
        ),
    ],
)
def test_text_from_the_cluster_stays_text(site, file, content):
    group(site, tags={"owner": HOSTILE})
    adopted(site, content, file)
    assert [one.rule for one in site.audit(intent=file if "yaml" in file else ".").findings] == []


def test_eksctl_keeps_its_own_spelling(site):
    group(
        site,
        capacityType="SPOT",
        instanceTypes=["m5.large", "m6i.large"],
        labels={"a": "b", "n": "1"},
    )
    before = EKSCTL + lines("""
        managedNodeGroups:
          - name: web
            spot: false
            instanceTypes:
              - m6i.large  # first choice
            labels:
              a: b
        # the end
    """)
    after = before.replace("false", "true").replace("choice\n", "choice\n      - m5.large\n")
    assert adopted(site, before, "c.yaml") == after.replace("a: b\n", 'a: b\n      "n": "1"\n')


@pytest.mark.parametrize("other", [4, 12], ids=["holds", "drifted too"])
def test_a_shared_value_is_left(site, other):
    group(site)
    group(site, "db", most=other)
    in_defaults = call({"web": "min_size = 1", "db": "min_size = 1"}, more=defaults("max_size = 4"))
    assert "group_defaults.max_size is shared by db and web" in refusal(site, in_defaults)
    anchored = "managedNodeGroups:\n- {name: web, maxSize: &most 4}\n- {name: db, maxSize: *most}\n"
    assert "&most is shared by web and db" in refusal(site, EKSCTL + anchored, "c.yaml")


@pytest.mark.parametrize(
    ("body", "fields", "words"),
    [
        ("max_size = 4 + 0", {}, "is computed"),
        ("max_size = max(4, 2)", {}, "computed"),
        ('tags = { api_token = "none" }', {"tags": {"api_token": "hunter2-Zq9"}}, "credential"),
        (
            'create_iam_role = false\niam_role_arn = "arn:aws:iam::123456789012:role/other"',
            {},
            "access is never adopted",
        ),
    ],
)
def test_what_is_never_adopted(site, body, fields, words):
    group(site, **fields)
    said = refusal(site, call(body))
    assert words in said and "hunter2" not in said


def test_a_repair_and_an_adoption_share_a_file(site):
    group(site)
    write(call('ami_type = "AL2023_x86_64_STANDARD"\ndisk_size = 50\nmax_size = 4'))
    assert site.run("fix", "--intent", ".", "--adopt", "--write").exit_code == 0
    assert drift(site, ".") == ["drift/changed nodegroup/web diskSize"]
    assert "max_size = 12" in read()


def test_a_value_that_another_group_has_for_another_setting_is_left(site):
    group(site)
    groups = {"web": "max_size = local.n", "planned": "min_size = local.n"}
    assert "locals.n is shared by planned and web" in refusal(
        site, call(groups) + "locals { n = 4 }\n"
    )


RESOURCE = """
    resource "aws_eks_node_group" "web" {
      cluster_name    = "prod"
      node_group_name = "web"

      scaling_config {
        min_size = 1
        max_size = lookup(var.sizes, "web", 2)
      }

      taint {
        key    = "old"
        effect = "NO_SCHEDULE"
      }
    }

    variable "sizes" {
      default = { web = "4" }
    }
"""


def test_a_plain_resource_gets_labels_and_taint_blocks(site, tofu):
    group(site, labels={"a": "b", "c/d": "e"}, taints=[{"key": "new", "effect": "NO_EXECUTE"}])
    assert '{ web = "12" }' in adopted(site, lines(RESOURCE))
    tofu("fmt", "-check", "-diff")


def test_the_own_file_takes_the_clusters_version_and_empty_lists(site):
    group(site, labels={"a": "b"}, taints=[{"key": "new", "effect": "NO_EXECUTE"}])
    before = lines("""
        version: 1
        clusters:
          prod:
            version: "1.31"
            logging:
              - audit
            nodeGroups:
              web:
                labels: {}
                taints:
                  old: ":NoSchedule"
    """)
    after = adopted(site, before, "intent.yaml")
    assert 'version: "1.33"' in after and "labels: {a: b}" in after


def test_python_adopts(site):
    group(site)
    write(call("max_size = 4"))
    assert "--adopt" in auditor.fix(".", clusters="prod").left[0].text
    auditor.fix(".", adopt=True).write()
    assert read() == call("max_size = 12")


def test_an_endpoint_that_was_opened_is_never_adopted(site):
    group(site)
    site.cluster.data["resourcesVpcConfig"] |= {
        "endpointPublicAccess": True,
        "publicAccessCidrs": ["0.0.0.0/0"],
    }
    closed = "cluster_endpoint_public_access = true\n"
    closed += 'cluster_endpoint_public_access_cidrs = ["203.0.113.0/24"]\n'
    assert "access is never adopted" in refusal(site, call("max_size = 12", more=closed))


SIZES = 'locals {\n  sizes = { web = 4, db = 20 }\n  again = { most = local.sizes["web"] }\n}\n'


@pytest.mark.parametrize(
    ("block", "value"),
    [
        ('resource "aws_db_instance" "db"', "local.sizes.web"),
        ('resource "aws_db_instance" "db"', '"${local.again.most}GB"'),
        ('module "db"', "local.sizes"),
    ],
)
def test_a_value_that_something_else_uses_is_left(site, block, value):
    group(site)
    other = f'{block} {{\n  source = "example/db/aws"\n  size = {value}\n}}\n'
    said = refusal(site, call("max_size = local.sizes.web") + SIZES + other)
    assert "local.sizes.web is shared with" in said


def test_a_neighbour_a_comment_and_an_output_share_nothing(site):
    group(site)
    others = 'resource "aws_db_instance" "db" {\n  size = local.sizes.db # not local.sizes.web\n}\n'
    others += 'output "most" { value = local.sizes.web }\n'
    assert "web = 12" in adopted(site, call("max_size = local.sizes.web") + SIZES + others)


def test_an_include_of_other_units_is_left(site):
    group(site)
    Path(".git").mkdir()
    write("inputs = { eks_managed_node_groups = { web = { max_size = 4 } } }\n", "root.hcl")
    unit = lines("""
        include { path = find_in_parent_folders("root.hcl") }
        terraform { source = "tfr:///terraform-aws-modules/eks/aws?version=20.34.0" }
        inputs = { cluster_name = "prod" }
    """)
    write(unit, "prod/terragrunt.hcl")
    assert list(auditor.fix("prod", adopt=True).files) == [str(Path("root.hcl").resolve())]
    write(unit.replace("prod", "dev"), "dev/terragrunt.hcl")
    (left,) = auditor.fix("prod", adopt=True).left
    assert "root.hcl is shared with dev" in left.text


def test_a_flag_that_decides_is_named(site):
    group(site)
    write(call("max_size = var.most") + 'variable "most" { default = 4 }\n')
    (left,) = auditor.fix(auditor.IntentSource(".", vars={"most": "4"}), adopt=True).left
    assert "--var" in left.text


@pytest.mark.parametrize("comment", ["", " # for the GPUs"])
def test_the_last_member_of_a_list_at_its_keys_margin_goes(site, comment):
    group(site)
    taints = f"  taints:{comment}\n  - key: old\n    effect: NoSchedule\n  minSize: 1\n"
    after = adopted(site, f"{EKSCTL}managedNodeGroups:\n- name: web\n{taints}", "c.yaml")
    assert yaml.safe_load(after)["managedNodeGroups"] == [
        {"name": "web", "taints": [], "minSize": 1}
    ]
    assert comment in after


@pytest.mark.parametrize("file", ["nodes.yaml", "NODES.YAML", "nodes.template"])
def test_cloudformation_keeps_its_own_spelling(site, file):
    taints = [{"key": "old", "effect": "NO_EXECUTE"}, {"key": "new", "effect": "NO_SCHEDULE"}]
    group(site, labels={"a": "b", "c": "d"}, taints=taints)
    before = lines("""
        Resources:
          Web:
            Type: AWS::EKS::Nodegroup
            Properties:
              ClusterName: prod
              NodegroupName: web
              Labels:
                a: b
              Taints:
                - {Key: old, Effect: NO_SCHEDULE}
    """)
    after = before.replace("NO_SCHEDULE", "NO_EXECUTE").replace("a: b\n", "a: b\n        c: d\n")
    after += "        - {Key: new, Effect: NO_SCHEDULE}\n"
    assert adopted(site, before, file) == after


def pool_and_class(size, labels, taint, operator, *zones):
    disks = [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": size}}]
    node_class = ec2_class(blockDeviceMappings=disks)
    node = {
        "taints": [{"key": taint, "effect": "NoSchedule"}],
        "requirements": [{"key": "example.com/zone", "operator": operator, "values": list(zones)}],
    }
    return node_class, {"labels": labels, "node": node}


def pools(site, operator):
    """Make a pool that has drifted, and return its manifests before and after that."""
    live = pool_and_class("80Gi", {"a": "b", "c": "d"}, "new", operator, "east", "west")
    Karpenter(site.cluster).pool("general", live[0], **live[1])
    written = pool_and_class("50Gi", {"a": "b"}, "old", "In", "east")
    return [[one, node_pool("general", one, **options)] for one, options in (written, live)]


def test_a_pool_and_its_class_are_adopted(site):
    before, after = pools(site, "In")
    assert list(yaml.safe_load_all(adopted(site, yaml.safe_dump_all(before), "p.yaml"))) == after


def test_a_requirement_of_another_operator_is_left(site):
    before, _ = pools(site, "NotIn")
    patch = auditor.fix(write(yaml.safe_dump_all(before), "p.yaml"), adopt=True)
    assert b"NotIn" not in patch.diff
    assert "more than a list of values" in patch.left[0].text


def test_a_switch_where_the_class_has_a_list_is_left(site):
    _, (node_class, pool) = pools(site, "In")
    written = node_class | {"spec": node_class["spec"] | {"amiSelectorTerms": True}}
    patch = auditor.fix(write(yaml.safe_dump_all([written, pool]), "p.yaml"), adopt=True)
    assert [one.finding.setting for one in patch.left] == ["amiSelectorTerms"]


def test_many_refusals_take_few_trials(site, monkeypatch):
    groups, sizes = {}, ""
    for number in range(12):
        group(site, f"g{number}", labels={"team": "web", "extra": "x"})
        groups[f"g{number}"] = f"min_size = 0\nmax_size = local.n{number // 2}"
        sizes += f"  n{number} = 4\n"
    write(call(groups, more=defaults('labels = { team = "web" }')) + f"locals {{\n{sizes}}}\n")
    trials, edited = [], Drafts.edited
    monkeypatch.setattr(Drafts, "edited", lambda *given: trials.append(1) or edited(*given))
    patch = auditor.fix(".", adopt=True)
    assert [one.finding.setting for one in patch.mended] == ["scaling.min"] * 12
    assert sum("is shared by" in one.text for one in patch.left) == 12
    assert sum("that it inherits" in one.text for one in patch.left) == 12
    assert len(trials) < 8


def test_a_maximum_below_the_desired_size_is_left(site):
    group(site, most=3)
    assert "desired_size is 5, above" in refusal(site, call("max_size = 9\ndesired_size = 5"))
    assert "max_size = 3" in adopted(site, call("max_size = 9\ndesired_size = 3"))
