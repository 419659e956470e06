"""Each way in which the module drops an input, beside the nearest case in which it does not."""

import pytest

from tests.intent.folder.configurations import (
    MANAGED,
    SELF_MANAGED,
    UNKNOWN,
    V17,
    V18,
    V19,
    V20,
    V21,
    module,
    values,
)

PRE, POST, ARGS = "pre_bootstrap_user_data", "post_bootstrap_user_data", "bootstrap_extra_args"
BEFORE, AFTER, PATH = "cloudinit_pre_nodeadm", "cloudinit_post_nodeadm", "user_data_template_path"
ENABLE = 'enable_bootstrap_user_data = true, ami_id = "ami-1"'
AL2, AL2023 = 'ami_type = "AL2_x86_64"', 'ami_type = "AL2023_x86_64_STANDARD"'
BOTTLEROCKET, WINDOWS = 'ami_type = "BOTTLEROCKET_x86_64"', 'ami_type = "WINDOWS_CORE_2022_x86_64"'
SCRIPTS = f'{PRE} = "mark-{PRE}", {POST} = "mark-{POST}", {ARGS} = "mark-{ARGS}"'
PARTS = ", ".join(
    f'{key} = [{{ content_type = "text/x-shellscript", content = "mark-{key}" }}]'
    for key in (BEFORE, AFTER)
)


def dropped(group):
    return {
        item.input: item for item in group.discarded if not item.suspected and not item.harmless
    }


@pytest.mark.parametrize("version", [V20, V21])
@pytest.mark.parametrize(
    ("switches", "used"),
    [
        (AL2, {PRE}),
        (f"{AL2}, {ENABLE}", {PRE, POST, ARGS}),
        (AL2023, {BEFORE}),
        (f"{AL2023}, {ENABLE}", {BEFORE, AFTER}),
        (BOTTLEROCKET, {ARGS}),
        (f"{BOTTLEROCKET}, {ENABLE}", {ARGS}),
        (WINDOWS, {PRE}),
        (f"{WINDOWS}, {ENABLE}", {PRE, POST, ARGS}),
    ],
)
def test_what_reaches_the_user_data(folder, version, switches, used):
    group = folder.group(version, f"{switches}, {SCRIPTS}, {PARTS}")
    inputs = {PRE, POST, ARGS, BEFORE, AFTER}
    assert dropped(group).keys() == inputs - used
    assert {key for key in inputs if f"mark-{key}".encode() in group.rendered.raw} == used
    assert {
        key for key in inputs if any(f"mark-{key}".encode() in it.raw for it in group.user_data)
    } == used


@pytest.mark.parametrize("version", ["18.0.6", V18, V19])
@pytest.mark.parametrize(
    ("switches", "used"),
    [
        (AL2, {PRE}),
        (ENABLE, {PRE, POST, ARGS}),
        ('platform = "bottlerocket"', {ARGS}),
        (f'platform = "bottlerocket", {ENABLE}', {ARGS}),
        ('platform = "windows"', set()),
        (f'platform = "windows", {ENABLE}', {PRE, POST, ARGS}),
    ],
)
def test_what_reaches_the_user_data_before_v20(folder, version, switches, used):
    assert (
        dropped(folder.group(version, f"{switches}, {SCRIPTS}")).keys() == {PRE, POST, ARGS} - used
    )


def test_self_managed_groups_always_bootstrap(folder):
    assert dropped(folder.group(V20, f"{SCRIPTS}, {PARTS}", SELF_MANAGED)).keys() == {BEFORE, AFTER}
    assert dropped(folder.group(V21, f"{SCRIPTS}, {PARTS}", SELF_MANAGED)).keys() == {
        PRE,
        POST,
        ARGS,
    }


OFF = "use_custom_launch_template = false"
OUTSIDE = 'create_launch_template = false, launch_template_id = "lt-1"'
UNNAMED = 'launch_template_name = ""'
DISKS = 'block_device_mappings = { a = { device_name = "/dev/xvda", ebs = { volume_size = 80 } } }'
SCRIPT, TOML = f'{PRE} = "echo"', f'{ARGS} = "[settings.kubernetes]\\nmax-pods = 20"'
PART = f'{BEFORE} = [{{ content_type = "text/x-shellscript", content = "#!/bin/sh" }}]'
RELEASE = 'ami_release_version = "1.31.0-20250101"'
OWN = f'{PATH} = "own.tpl"'
KUBELET = 'kubelet_extra_args = "--max-pods=20"'
MAKE = "create_launch_template = true"
MIXED = 'mixed_instances_policy = { override = [{ instance_type = "c5.large" }] }'

# The input, the switch that the finding must name, and the version and switches that drop it and
# that do not.
MANAGED_ROWS = [
    (SCRIPT, "use_custom_launch_template", V19, OFF, V19, ""),
    (DISKS, "use_custom_launch_template", V20, OFF, V20, ""),
    ('key_name = "k"', "use_custom_launch_template", V21, OFF, V21, ""),
    (
        'metadata_options = { http_tokens = "required" }',
        "use_custom_launch_template",
        V20,
        OFF,
        V20,
        "",
    ),
    ('vpc_security_group_ids = ["sg-1"]', "use_custom_launch_template", V20, OFF, V20, ""),
    (
        'launch_template_id = "lt-1"',
        "use_custom_launch_template",
        V20,
        OFF,
        V20,
        "create_launch_template = false",
    ),
    ('ami_id = "ami-1"', "use_custom_launch_template", V20, OFF, V20, ""),
    (AL2, "ami_id", V20, f'{OFF}, ami_id = "ami-1"', V20, 'ami_id = "ami-1"'),
    ('cluster_version = "1.30"', "ami_id", V19, f'{OFF}, ami_id = "ami-1"', V19, OFF),
    (BOTTLEROCKET, "ami_id is null", V20, "ami_id = null", V21, "ami_id = null"),
    (SCRIPT, "create_launch_template", V19, OUTSIDE, V19, MAKE),
    (SCRIPT, "create_launch_template", V18, "create_launch_template = false", V18, ""),
    (
        SCRIPT,
        "launch_template_name",
        V18,
        f"create_launch_template = false, {UNNAMED}",
        V18,
        UNNAMED,
    ),
    (SCRIPT, "launch_template_name", "18.2.4", UNNAMED, "18.2.5", UNNAMED),
    (
        'launch_template_id = "lt-1"',
        "create_launch_template",
        V19,
        "",
        V19,
        "create_launch_template = false",
    ),
    ("disk_size = 50", "use_custom_launch_template", V20, "", V20, OFF),
    (
        "disk_size = 50",
        "create_launch_template",
        V18,
        "",
        V18,
        f"create_launch_template = false, {UNNAMED}",
    ),
    (
        "disk_size = 50",
        "launch_template_name",
        V18,
        "create_launch_template = false",
        "18.0.6",
        UNNAMED,
    ),
    (TOML, "platform", "20.8.5", BOTTLEROCKET, "20.9.0", BOTTLEROCKET),
    (TOML, "platform", V18, BOTTLEROCKET, V18, f'{BOTTLEROCKET}, platform = "bottlerocket"'),
    ('platform = "bottlerocket"', "ami_type", "20.9.0", AL2, V20, 'ami_type = "CUSTOM"'),
    (SCRIPT, "ami_type", "20.9.0", AL2023, "20.8.5", AL2023),
    (PART, "ami_type is not set", V20, "", V20, AL2023),
    (PART, "no such input", "20.8.3", 'platform = "al2023"', "20.8.4", 'platform = "al2023"'),
    (
        RELEASE,
        "use_latest_ami_release_version",
        V21,
        "",
        V21,
        "use_latest_ami_release_version = false",
    ),
    (
        RELEASE,
        "use_latest_ami_release_version",
        V20,
        "use_latest_ami_release_version = true",
        V20,
        "",
    ),
    ('platform = "bottlerocket"', "no such input", V21, "", V20, ""),
    (
        TOML,
        "ami_type is not set and defaults to AL2023",
        V21,
        ENABLE,
        V21,
        f"{ENABLE}, {BOTTLEROCKET}",
    ),
    (
        'iam_role_arn = "arn:aws:iam::1:role/a"',
        "create_iam_role",
        V20,
        "",
        V20,
        "create_iam_role = false",
    ),
    (f'{POST} = "echo"', PATH, V20, f"{OWN}, {ENABLE}", V20, ENABLE),
    (f'{ARGS} = "--a b"', PATH, V20, OWN, V20, f"{OWN}, {ENABLE}"),
    (SCRIPT, "AL2023", V21, "", V21, OWN),
    (OWN, "enable_bootstrap_user_data", V19, 'platform = "windows"', V20, 'platform = "windows"'),
    (OWN, BEFORE, V21, PART, V21, f"{PART}, {ENABLE}"),
]
SELF_MANAGED_ROWS = [
    ('platform = "bottlerocket"', "ami_type is not set", V20, "", "20.8.5", ""),
    (SCRIPT, "create_launch_template", V20, OUTSIDE, V20, ""),
    ('instance_type = "c5.large"', "create_launch_template", V19, OUTSIDE, V19, ""),
    (MIXED, "use_mixed_instances_policy", V20, "", V20, "use_mixed_instances_policy = true"),
]
NODE_GROUP_ROWS = [
    *(
        (written, "create_launch_template", V17, "", V17, MAKE)
        for written in (
            KUBELET,
            'pre_userdata = "echo"',
            'bootstrap_env = { A = "b" }',
            'ami_id = "ami-1"',
            'disk_type = "gp3"',
            "disk_encrypted = true",
            'metadata_http_tokens = "required"',
        )
    ),
    (KUBELET, "launch_template_id", V17, f'{MAKE}, launch_template_id = "lt-1"', V17, MAKE),
    ("disk_size = 50", "launch_template_id", V17, 'launch_template_id = "lt-1"', V17, ""),
    ('key_name = "k"', "launch_template_id", V17, 'launch_template_id = "lt-1"', V17, MAKE),
    (
        'source_security_group_ids = ["sg-1"]',
        "create_launch_template",
        V17,
        MAKE,
        V17,
        'key_name = "k"',
    ),
    ('bootstrap_env = { A = "b" }', "ami_id", V17, f'{MAKE}, ami_id = "ami-1"', V17, MAKE),
    (
        KUBELET,
        "ami_is_eks_optimized",
        V17,
        f'{MAKE}, ami_id = "ami-1", ami_is_eks_optimized = false',
        V17,
        f'{MAKE}, ami_id = "ami-1", ami_is_eks_optimized = false, '
        f'pre_userdata = "join $KUBELET_EXTRA_ARGS"',
    ),
    (
        'kubelet_extra_args = "--eviction-hard=memory.available<5%"',
        "printf",
        V17,
        MAKE,
        "17.22.0",
        MAKE,
    ),
    (
        'pre_userdata = "echo"',
        "printf",
        V17,
        f'{MAKE}, kubelet_extra_args = "--eviction-hard=memory.available<5%"',
        V17,
        f'{MAKE}, kubelet_extra_args = "--eviction-hard=memory.available<5%%"',
    ),
]
WORKER_ROWS = [
    (f'{ARGS} = "--a b"', "platform", V17, 'platform = "windows"', V17, ""),
    (
        'additional_userdata = "echo"',
        "userdata_template_file",
        V17,
        'userdata_template_file = "v17.tpl"',
        V17,
        "",
    ),
]
ROWS = {
    MANAGED: MANAGED_ROWS,
    SELF_MANAGED: SELF_MANAGED_ROWS,
    "node_groups": NODE_GROUP_ROWS,
    "worker_groups": WORKER_ROWS,
    "worker_groups_launch_template": WORKER_ROWS,
}


@pytest.mark.parametrize(
    ("argument", "row"), [(argument, row) for argument, rows in ROWS.items() for row in rows]
)
def test_a_switch_drops_an_input(folder, argument, row):
    written, switch, version, switches, near_version, near_switches = row
    key = written.partition(" ")[0]
    folder.write(
        "own.tpl", f"${{{PRE}}}\n%{{ if enable_bootstrap_user_data }}${{{ARGS}}}%{{ endif }}\n"
    )
    folder.write("v17.tpl", "${pre_userdata}\n")
    assert switch in dropped(folder.group(version, f"{written}, {switches}", argument))[key].because
    near = folder.group(near_version, f"{written}, {near_switches}", argument)
    assert key not in {item.input for item in near.discarded}


@pytest.mark.parametrize(
    ("version", "argument", "written", "advice", "lost"),
    [
        (V20, MANAGED, KUBELET, "bootstrap_extra_args", {}),
        (V18, MANAGED, 'pre_userdata = "echo"', PRE, {}),
        (V19, MANAGED, 'additional_userdata = "echo"', POST, {}),
        (V21, MANAGED, "min_sise = 2", "min_size", {"scaling.min": 2}),
        ("~> 21.0", MANAGED, "min_sise = 2", "min_size", {"scaling.min": 2}),
        (
            V20,
            MANAGED,
            'instance_type = "c5.large"',
            "instance_types",
            {"instanceTypes": ["c5.large"]},
        ),
        (V20, MANAGED, 'subnet = ["subnet-1"]', "subnet_ids", {"subnets": ["subnet-1"]}),
        (V21, MANAGED, 'cluster_version = "1.33"', "kubernetes_version", {"version": "1.33"}),
        (V18, MANAGED, OFF.replace("false", "true"), "Remove it", {}),
        (V20, SELF_MANAGED, 'labels = { a = "b" }', "--node-labels", {"labels.a": "b"}),
        (
            V21,
            SELF_MANAGED,
            'taints = { a = { key = "a", effect = "NO_SCHEDULE" } }',
            "taints",
            {"taints.a": ":NoSchedule"},
        ),
        (V20, SELF_MANAGED, "enable_bootstrap_user_data = false", "always bootstraps", {}),
        (V20, SELF_MANAGED, "disk_size = 50", "block_device_mappings", {"diskSize": 50}),
        (V17, "node_groups", f'{ARGS} = "--a b"', "kubelet_extra_args", {}),
        (V17, "node_groups", 'additional_userdata = "echo"', "Remove it", {}),
        (V17, "node_groups", 'userdata_template_file = "a.tpl"', "Remove it", {}),
        (
            V17,
            "worker_groups",
            'node_group_k8s_labels = { a = "b" }',
            "--node-labels",
            {"labels.a": "b"},
        ),
        (
            V17,
            "worker_groups",
            'override_instance_types = ["c5.large"]',
            "instance_type",
            {"instanceTypes": ["c5.large"]},
        ),
    ],
)
def test_a_key_that_is_no_input(folder, version, argument, written, advice, lost):
    group = folder.group(version, written, argument)
    (item,) = dropped(group).values()
    assert (item.input, values(item.settings)) == (written.partition(" ")[0], lost)
    assert advice in item.fix and "no such input" in item.because
    assert not group.settings and not group.user_data


@pytest.mark.parametrize(
    ("version", "argument", "written"),
    [
        (V20, MANAGED, f'{BOTTLEROCKET}, platform = "bottlerocket"'),
        (V21, MANAGED, f'{BOTTLEROCKET}, platform = "bottlerocket"'),
        (V19, MANAGED, "create_security_group = false"),
        (V20, MANAGED, "disk_size = 20"),
        (V20, SELF_MANAGED, "enable_bootstrap_user_data = true"),
        (V20, SELF_MANAGED, "create_iam_role = true"),
    ],
)
def test_dropped_and_true_anyway(folder, version, argument, written):
    assert [item.harmless for item in folder.group(version, written, argument).discarded] == [True]


@pytest.mark.parametrize(
    ("version", "written"),
    [
        (
            V20,
            f'{OFF}, {ARGS} = "", {PRE} = null, {BEFORE} = [], block_device_mappings = {{}}, '
            f'ami_id = ""',
        ),
        (V20, f"{OFF}, enable_monitoring = false, metadata_options = {{ http_tokens = null }}"),
        (
            V20,
            'remote_access = { ec2_ssh_key = "k" }',
        ),  # EKS refuses it, but the module passes it on
        (V20, 'description = "Runs the shop"'),
        (V20, f'{OUTSIDE}, ami_id = "ami-1"'),
        ("~> 21.0", 'input_of_a_later_release = "a"'),
    ],
)
def test_nothing_is_lost(folder, version, written):
    assert folder.group(version, written).discarded == ()


@pytest.mark.parametrize(
    "switch", ['launch_template_version = "3"', "update_launch_template_default_version = false"]
)
def test_a_version_that_stays_behind_is_only_suspected(folder, switch):
    group = folder.group(V20, f"{SCRIPT}, {switch}")
    (item,) = group.discarded
    assert item.suspected and switch.partition(" ")[0] in item.because and group.user_data
    assert folder.group(V20, f'{SCRIPT}, launch_template_version = "$Latest"').discarded == ()


def test_the_modules_own_kubelet_flag_comes_last(folder):
    group = folder.group(
        V17,
        f"{ARGS} = \"--use-max-pods false --kubelet-extra-args '--max-pods=9'\"",
        "worker_groups",
    )
    (item,) = group.discarded
    assert b"--max-pods=9" in item.user_data.raw and b"--use-max-pods" not in item.user_data.raw
    assert (
        b"--max-pods=9" not in group.user_data[0].raw
        and b"--use-max-pods" in group.user_data[0].raw
    )
    assert folder.group(V17, f'{ARGS} = "--use-max-pods false"', "worker_groups").discarded == ()


def test_an_unknown_switch_decides_nothing(folder):
    group = folder.group(
        V20,
        f'use_custom_launch_template = {UNKNOWN} == "a", disk_size = 50, {SCRIPT}, min_size = 1',
    )
    assert (group.discarded, group.user_data, group.rendered) == ((), (), None)
    assert values(group.settings) == {"diskSize": "?", "userData": "?", "scaling.min": 1}


def test_an_input_that_may_be_empty_is_no_finding(folder):
    assert not folder.group(V20, f"{ARGS} = var.extra", outside='variable "extra" {}').discarded
    assert folder.group(
        V20, f'{ARGS} = "--a ${{var.extra}}"', outside='variable "extra" {}'
    ).discarded


def test_defaults_are_dropped_too_unless_the_group_has_its_own(folder):
    defaults = "eks_managed_node_group_defaults = { disk_size = 50 }"
    assert values(dropped(folder.group(V20, "", beside=defaults))["disk_size"].settings) == {
        "diskSize": 50
    }
    assert not folder.group(V20, DISKS, beside=defaults).discarded
    assert not folder.group(V20, "disk_size = null", beside=defaults).discarded


def test_worker_defaults_may_be_meant_for_the_workers(folder):
    defaults = f"workers_group_defaults = {{ {KUBELET} }}"
    assert dropped(folder.group(V17, "", "node_groups", defaults)).keys() == {"kubelet_extra_args"}
    both = f"{defaults}\nworker_groups = [{{}}]\nnode_groups = {{ a = {{}} }}"
    from_both = folder.cluster(module(V17, both)).groups
    assert [(group.discarded, len(group.user_data)) for group in from_both] == [((), 0), ((), 1)]


def test_a_key_that_the_configuration_reads_itself_is_no_mistake(folder):
    def stray(entry):
        text = 'locals { groups = { web = { zone = "a", max_capacity = 4 } } }\n'
        text += module(V20, f"{MANAGED} = {{ for k, v in local.groups : k => {entry} }}")
        return dropped(folder.cluster(text).groups[0]).keys()

    assert stray("v") == {"zone", "max_capacity"}
    assert stray('merge(v, { name = v.zone, max_size = lookup(v, "max_capacity", 1) })') == set()
    assert stray("{ max_capacity = v.max_capacity }") == {"max_capacity"}


@pytest.mark.parametrize("version", [V18, V19, "20.8.0"])
def test_al2023_on_a_release_from_before_it_is_not_sent_to_bootstrap_sh(folder, version):
    moved = dropped(folder.group(version, f"{AL2023}, {SCRIPTS}"))
    assert moved.keys() == {POST, ARGS}
    assert all("Upgrade the module" in item.fix for item in moved.values())
    assert "Set ami_id" in dropped(folder.group(version, f"{AL2}, {SCRIPTS}"))[ARGS].fix
