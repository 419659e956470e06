"""New admins, lost policies, and the live grants of a snapshot."""

import json

import pytest

from tests.intent.state.builders import (
    Resource,
    association,
    aws_auth,
    cluster,
    entry,
    map_roles,
    node_group,
    role,
)
from tests.plan.builders import (
    UNKNOWN,
    create,
    delete,
    delete_first,
    findings,
    keep,
    replace,
    update,
)

CLUSTER, WEB = cluster(), node_group()
ADMIN = "AmazonEKSClusterAdminPolicy"
AUTH = aws_auth(mapRoles=map_roles("admin"))
DEV = entry("dev", kubernetes_groups=["developers"])
WORKER = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
ROLE = Resource("aws_iam_role", "nodes", {"name": "nodes", "managed_policy_arns": [WORKER]})
ATTACHMENT = Resource(
    "aws_iam_role_policy_attachment", "worker", {"role": "nodes", "policy_arn": WORKER}
)
EXCLUSIVE = Resource(
    "aws_iam_role_policy_attachments_exclusive",
    "nodes",
    {"role_name": "nodes", "policy_arns": [WORKER]},
)
SHARED = Resource("aws_iam_policy_attachment", "all", {"roles": ["nodes"], "policy_arn": WORKER})


def told(*changes):
    return [(item["rule"], item["resource"]) for item in findings(keep(CLUSTER), *changes)]


@pytest.mark.parametrize(
    ("changes", "who"),
    [
        ([update(AUTH, data={"mapRoles": map_roles("admin", "dev")})], "gives role/dev every"),
        ([create(association("dev", ADMIN)), keep(DEV)], "role/dev"),
        ([create(association("dev", ADMIN))], "role/dev"),
        ([create(association("dev", ADMIN), principal_arn=UNKNOWN)], "known only after apply"),
        ([create(association("dev", ADMIN).at(sensitive=(("principal_arn",),)))], "sensitive"),
        ([update(DEV, kubernetes_groups=["system:masters"])], "role/dev"),
        ([delete(entry("admin", kubernetes_groups=["viewers"])), keep(AUTH)], "role/admin"),
        (
            [
                replace(association("dev", ADMIN, ["web"]), access_scope=[{"type": "cluster"}]),
                keep(DEV),
            ],
            "role/dev",
        ),
    ],
)
def test_a_new_admin_is_told_on_the_change_that_makes_one(changes, who):
    (finding,) = findings(keep(CLUSTER), *changes)
    assert (finding["rule"], finding["resource"]) == ("plan/grants-admin", changes[0][0].address)
    assert who in finding["message"]


@pytest.mark.parametrize(
    "changes",
    [
        [keep(DEV), create(association("dev", ADMIN, ["web"]))],
        [keep(DEV), create(association("dev", "AmazonEKSAdminPolicy"))],
        [delete(AUTH), create(entry("admin")), create(association("admin", ADMIN))],
        [delete(association("dev", ADMIN)), create(association("dev", ADMIN).at(key="new"))],
        [replace(DEV), replace(association("dev", ADMIN))],
    ],
)
def test_nobody_becomes_an_admin(changes):
    assert told(*changes) == []


def test_an_admin_that_has_no_arn_yet_goes_by_its_address():
    block = {
        "address": "aws_eks_access_policy_association.this",
        "expressions": {"principal_arn": {"references": ["aws_iam_role.nodes.arn"]}},
    }
    changes = create(ROLE, arn=UNKNOWN), create(association("new", ADMIN), principal_arn=UNKNOWN)
    (finding,) = findings(*changes, configuration={"resources": [block]})
    assert ROLE.address in finding["message"]


def test_a_new_cluster_gets_its_first_admins():
    changes = create(entry("dev")), create(association("dev", ADMIN))
    assert findings(create(CLUSTER, arn=UNKNOWN), *changes) == []


@pytest.mark.parametrize(
    "change",
    [
        create(association("dev"), policy_arn=UNKNOWN),
        create(association("dev", ADMIN), access_scope=UNKNOWN),
        update(DEV, kubernetes_groups=UNKNOWN),
        update(DEV, kubernetes_groups=True),
        delete(association("elsewhere")),
    ],
)
def test_rights_that_the_plan_does_not_show_are_unchecked(change):
    assert told(change) == [("plan/unchecked", change[0].address)]


def test_an_entry_that_is_made_anew_names_the_policy_that_it_loses():
    edit = association("dev", "AmazonEKSEditPolicy", ["web"])
    (finding,) = findings(replace(DEV), keep(edit), replace(association("dev")))
    assert (finding["rule"], finding["resource"]) == ("plan/removes-access", DEV.address)
    assert "role/dev loses AmazonEKSEditPolicy:web:" in finding["message"]


def test_going_back_to_aws_auth_is_one_finding_on_the_cluster():
    back = update(CLUSTER, access_config=[{"authentication_mode": "CONFIG_MAP"}])
    (finding,) = findings(back, keep(DEV), keep(entry("ops")))
    assert (finding["rule"], finding["resource"]) == ("plan/removes-access", CLUSTER.address)
    assert "role/dev and role/ops lose" in finding["message"]


@pytest.mark.parametrize(
    "changes",
    [
        [delete(ATTACHMENT), keep(ROLE)],
        [delete(ATTACHMENT), update(ROLE, description="nodes")],
        [delete(ATTACHMENT), delete(ATTACHMENT.at(name="again")), keep(node_group("api"))],
        [delete(ATTACHMENT), keep(ATTACHMENT.at(name="again"))],
        [replace(ATTACHMENT, role="other")],
        [replace(ATTACHMENT, reason="replace_by_request")],
        [replace(ATTACHMENT, policy_arn=UNKNOWN)],
        [replace(ATTACHMENT, role=UNKNOWN)],
        [replace(ATTACHMENT, policy_arn=f"{WORKER}Custom")],
        [
            delete(ATTACHMENT),
            create(ROLE.at(name="api"), name=UNKNOWN, managed_policy_arns=UNKNOWN),
            create(ATTACHMENT.at(name="api"), role=UNKNOWN),
        ],
        [update(ROLE, managed_policy_arns=[])],
        [replace(ROLE, path="/eks/", filled_by_aws=["managed_policy_arns"]), keep(ATTACHMENT)],
        [create(EXCLUSIVE, policy_arns=[]), keep(ATTACHMENT)],
        [update(SHARED, roles=["other"])],
    ],
)
def test_a_node_role_loses_its_worker_policy(changes):
    assert told(keep(WEB), *changes) == [("plan/removes-access", changes[0][0].address)]


@pytest.mark.parametrize(
    "changes",
    [
        [delete_first(ATTACHMENT, reason="replace_by_request")],
        [delete(ATTACHMENT), create(ATTACHMENT.at(name="new"))],
        [delete(ATTACHMENT), create(EXCLUSIVE)],
        [delete(EXCLUSIVE)],
        [keep(ATTACHMENT, "forget")],
        [delete(ATTACHMENT.having(role="other"))],
        [delete(ATTACHMENT.having(policy_arn="arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"))],
    ],
)
def test_a_node_role_keeps_its_worker_policy(changes):
    assert told(keep(WEB), *changes) == []


def test_an_attachment_whose_policy_is_not_known_yet_is_unchecked():
    change = delete_first(ATTACHMENT, policy_arn=UNKNOWN)
    assert told(keep(WEB), change) == [("plan/unchecked", ATTACHMENT.address)]


def test_the_role_of_a_destroyed_group_may_lose_its_policy():
    other = node_group("api", node_role_arn=role("api"))
    assert told(keep(other), delete(WEB), delete(ATTACHMENT)) == [("plan/destroys", WEB.address)]


def test_a_role_that_keeps_an_entry_for_nodes_needs_its_policy():
    changes = keep(entry("nodes", type="EC2_LINUX")), delete(ATTACHMENT)
    assert told(*changes) == [("plan/removes-access", ATTACHMENT.address)]


def test_a_role_is_made_anew_with_its_group_and_without_its_attachment():
    changes = replace(ROLE, path="/eks/", filled_by_aws=["managed_policy_arns"]), keep(ATTACHMENT)
    found = told(*changes, replace(WEB, node_role_arn=UNKNOWN))
    assert ("plan/removes-access", ROLE.address) in found


def test_a_role_is_named_as_it_is_spelt():
    attachment = ATTACHMENT.having(role="WebNodes")
    (finding,) = findings(keep(WEB.having(node_role_arn=role("eks/WebNodes"))), delete(attachment))
    assert "role/WebNodes" in finding["message"]


def test_a_sensitive_role_is_not_named():
    hidden = ATTACHMENT.having(role="hush").at(sensitive=(("role",),))
    (finding,) = findings(keep(WEB.having(node_role_arn=role("hush"))), delete(hidden))
    assert "hush" not in json.dumps(finding)


WHOLE_AUTH = aws_auth("kubernetes_config_map", mapRoles=map_roles("admin"))
VIEW = association("ops")


@pytest.mark.parametrize(
    "changes",
    [
        [delete(DEV), keep(DEV.at(name="imported"))],
        [delete(VIEW), keep(VIEW.at(name="imported")), keep(entry("ops"))],
        [delete(WHOLE_AUTH), create(AUTH)],
        [delete(WHOLE_AUTH), keep(AUTH)],
    ],
)
def test_an_object_is_deleted_though_another_resource_stands_for_it(changes):
    (finding,) = findings(keep(CLUSTER), *changes)
    assert (finding["rule"], finding["resource"]) == ("plan/removes-access", changes[0][0].address)
    assert finding["fix"].startswith(changes[1][0].address)


@pytest.mark.parametrize(
    "changes",
    [
        [keep(DEV, "forget"), keep(DEV.at(name="imported"))],
        [keep(WHOLE_AUTH, "forget"), create(AUTH)],
        [delete(WHOLE_AUTH), create(WHOLE_AUTH.at(name="new")), keep(AUTH)],
    ],
)
def test_an_object_is_handed_over(changes):
    assert told(*changes) == []


DEV_ROLE = Resource("aws_iam_role", "dev", {"name": "dev", "arn": role("dev")})


@pytest.mark.parametrize(
    "remade",
    [
        [replace(DEV_ROLE, reason="replace_by_request")],
        [delete(DEV_ROLE), create(DEV_ROLE.at(name="new"), arn=UNKNOWN)],
    ],
)
def test_an_entry_outlives_a_role_that_is_made_anew(remade):
    assert told(keep(DEV), *remade) == [("plan/removes-access", DEV.address)]
    assert told(replace(DEV, reason="replace_by_request"), *remade) == []


@pytest.mark.parametrize("mapping", [DEV, aws_auth(mapRoles=map_roles("dev"))])
@pytest.mark.parametrize("change", [delete(DEV_ROLE), replace(DEV_ROLE, name="developers")])
def test_a_role_is_deleted_and_its_mapping_stays(mapping, change):
    assert told(keep(mapping), change) == [("plan/removes-access", DEV_ROLE.address)]


def test_a_deleted_role_that_locks_nobody_out():
    assert told(keep(AUTH), delete(DEV_ROLE)) == []
    mapped = keep(aws_auth(mapRoles=map_roles("dev")))
    assert told(mapped, replace(DEV_ROLE, reason="replace_by_request")) == []
    retired = delete(node_group("api", node_role_arn=role("dev")))
    found = told(mapped, delete(DEV_ROLE), retired, keep(WEB))
    assert [rule for rule, _ in found] == ["plan/destroys"]


DEMOTIONS = [
    [replace(association("dev", ADMIN), policy_arn=VIEW.values["policy_arn"]), keep(DEV)],
    [delete(association("dev", ADMIN)), keep(DEV)],
    [update(AUTH, data={"mapRoles": map_roles("admin", groups=["viewers"])})],
    [create(entry("admin", kubernetes_groups=["viewers"])), keep(AUTH)],
]


@pytest.mark.parametrize("changes", DEMOTIONS)
def test_the_last_admin_keeps_only_lesser_rights(changes):
    (finding,) = findings(keep(CLUSTER), *changes)
    assert (finding["severity"], finding["resource"]) == ("error", changes[0][0].address)
    assert "no admin" in finding["message"]


@pytest.mark.parametrize("changes", DEMOTIONS)
def test_an_admin_steps_down_while_another_stays(changes):
    assert told(*changes, keep(entry("ops")), keep(association("ops", ADMIN))) == []


THEIR_ROLE = ROLE.having(arn="arn:aws:iam::999999999999:role/nodes")
OUR_ROLE = ROLE.having(arn=role("nodes"))


def test_roles_of_one_name_are_told_apart_by_their_module():
    ours = keep(WEB), keep(OUR_ROLE.at(module="module.ours"))
    theirs = keep(THEIR_ROLE.at(module="module.theirs"))
    lost, other = ATTACHMENT.at(module="module.ours"), ATTACHMENT.at(module="module.theirs")
    assert told(*ours, theirs, delete(other)) == []
    assert told(*ours, theirs, delete(lost), create(other)) == [
        ("plan/removes-access", lost.address)
    ]


@pytest.mark.parametrize(("provider", "found"), [("aws", 1), ("aws.theirs", 0)])
def test_roles_of_one_name_are_told_apart_by_their_provider(provider, found):
    theirs = THEIR_ROLE.at(name="theirs")
    providers = {
        OUR_ROLE.address: "aws",
        theirs.address: "aws.theirs",
        ATTACHMENT.address: provider,
    }
    blocks = [{"address": name, "provider_config_key": key} for name, key in providers.items()]
    changes = keep(WEB), keep(OUR_ROLE), keep(theirs), delete(ATTACHMENT.at(key="worker"))
    assert len(findings(*changes, configuration={"resources": blocks})) == found


OF_THE_CLUSTER = ATTACHMENT.having(
    role="plane", policy_arn="arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
)
WITH_ROLE = CLUSTER.having(role_arn=role("plane"))


def test_the_clusters_role_loses_its_policy():
    (finding,) = findings(keep(WITH_ROLE), delete(OF_THE_CLUSTER))
    assert (finding["rule"], finding["resource"]) == ("plan/removes-access", ATTACHMENT.address)
    assert "AmazonEKSClusterPolicy from role/plane" in finding["message"]


@pytest.mark.parametrize(
    ("changes", "rules"),
    [
        ([keep(WITH_ROLE), delete(OF_THE_CLUSTER), create(OF_THE_CLUSTER.at(name="new"))], []),
        ([keep(WITH_ROLE), keep(WEB), delete(OF_THE_CLUSTER.having(role="nodes"))], []),
        ([keep(WITH_ROLE), delete(ATTACHMENT.having(role="plane"))], []),
        ([keep(WITH_ROLE), delete_first(OF_THE_CLUSTER, policy_arn=UNKNOWN)], ["plan/unchecked"]),
        ([delete(WITH_ROLE), delete(OF_THE_CLUSTER)], ["plan/destroys"]),
    ],
)
def test_the_clusters_role_may_keep_its_policy_or_need_it_no_more(changes, rules):
    assert [finding["rule"] for finding in findings(*changes)] == rules


OWN_POLICY = "arn:aws:iam::111122223333:policy/plane"
INLINE = Resource("aws_iam_role_policy", "own", {"role": "plane", "policy": "{}"})
OWN = OF_THE_CLUSTER.having(policy_arn=OWN_POLICY).at(name="own")


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ([delete_first(OF_THE_CLUSTER, policy_arn=OWN_POLICY)], "plan/unchecked"),
        ([delete(OF_THE_CLUSTER), create(OWN)], "plan/unchecked"),
        ([delete(OF_THE_CLUSTER), create(OWN.having(policy_arn=UNKNOWN))], "plan/unchecked"),
        ([delete(OF_THE_CLUSTER), create(INLINE)], "plan/unchecked"),
        ([delete(OF_THE_CLUSTER), keep(OWN), keep(INLINE)], "plan/removes-access"),
        ([delete(OF_THE_CLUSTER), create(OWN.having(role="other"))], "plan/removes-access"),
        ([delete(OF_THE_CLUSTER), create(OWN.having(policy_arn=WORKER))], "plan/removes-access"),
        ([replace(OF_THE_CLUSTER), create(INLINE)], "plan/removes-access"),
    ],
)
def test_a_policy_of_ones_own_may_stand_in_for_the_clusters(changes, rule):
    assert [finding["rule"] for finding in findings(keep(WITH_ROLE), *changes)] == [rule]
