import pytest

from auditor.core.settings import HOLE
from tests.userdata.support import alarms, boot, known, unknown


def managed(text, **more):
    return boot(f"[settings.kubernetes]\n{text}\n", "bottlerocket", managed=True, **more)


def test_values_are_spelt_as_on_any_other_os():
    text = 'image-gc-high-threshold-percent = "95"\ncpu-cfs-quota-enforced = false\nnew-key = 1\n'
    result = managed(
        text
        + 'node-taints.a = [":NoSchedule", "b:NoExecute"]\n[settings.kernel.sysctl]\n"vm.x" = "1"'
    )
    assert not result.problems and known(result) == {
        "kubelet.imageGCHighThresholdPercent": 95,
        "kubelet.cpuCFSQuota": False,
        "taints.a": ":NoSchedule,b:NoExecute",
        "bottlerocket.kubernetes.new-key": 1,
        "bottlerocket.kernel.sysctl.vm.x": "1",
    }


@pytest.mark.parametrize(
    "line",
    [
        "node-labels.spot = true",
        'eviction-hard.memory.available = "1Gi"',
        'node-taints.a = "b"',
        "max-pods = 1\nmax-pods = 2",
    ],
)
def test_refused_as_a_whole(line):
    result = managed(line)
    assert [(problem.kind, problem.fatal) for problem in result.problems] == [
        ("malformed", True)
    ] and not result.settings


@pytest.mark.parametrize(
    "line", ['[settings."a.b"]\nc = 1', 'a = "b\\"c"', "a = [1, 'b']", """other."it's" = 'a'"""]
)
def test_what_the_merge_cannot_take(line):
    assert alarms(managed(line)) == {"malformed"} and not alarms(
        managed(f"standalone-mode = true\n{line}", merged=True)
    )


@pytest.mark.parametrize("line", ["max-pods = ${max_pods}", 'cluster-name = "${name}"'])
def test_unrendered(line):
    assert alarms(managed(line)) == {"unrendered"}


@pytest.mark.parametrize("lines", ["maxPods = 9", "[settings.host-containers.admin]\nmax-pods = 9"])
def test_a_kubelet_key_out_of_place(lines):
    assert [(problem.kind, problem.setting) for problem in managed(lines).problems] == [
        ("malformed", "kubelet.maxPods")
    ]


def test_holes():
    result = managed(f"max-pods = {HOLE}\nevent-qps = 5\n{HOLE}", fragment=True)
    assert known(result) == {"kubelet.eventRecordQPS": 5} and {
        "kubelet.maxPods",
        "labels.*",
    } <= unknown(result)
    assert not result.problems


def test_a_declared_piece_continues_the_modules_table():
    assert known(boot("max-pods = 9\n", "bottlerocket", fragment=True)) == {"kubelet.maxPods": 9}


@pytest.mark.parametrize(
    "line",
    [
        "maxPods = 58",
        "max_pods = 58",
        "max-pod = 58",
        'seccomp-default = "true"',
        '[settings.kubernetes.labels]\nteam = "web"',
        '[settings.kubernetes.node-label]\nteam = "web"',
        '[settings.kubernetes.node-labels]\nteam = "no blanks"',
        "[settings.host-container.admin]\nenabled = true",
        '[settings.network]\nno-proxy = "localhost,127.0.0.1"',
        "[settings.network]\nmax-pods = 58",
    ],
)
def test_a_text_that_is_refused_gives_no_settings(line):
    result = boot(f"[settings.kubernetes]\nevent-qps = 9\n{line}\n", "bottlerocket", managed=True)
    (problem,) = result.problems
    assert not result.settings and problem.fatal and "kubelet.eventRecordQPS" in problem.lost


@pytest.mark.parametrize(
    "line", ["memory-swap-behavior = 'NoSwap'", "[settings.image-verifier]\nx = 1"]
)
def test_a_key_of_a_newer_release_is_no_fault(line):
    result = boot(f"[settings.kubernetes]\nevent-qps = 9\n{line}\n", "bottlerocket", managed=True)
    assert not result.problems and known(result)["kubelet.eventRecordQPS"] == 9


def test_arguments_left_from_al2_are_named_as_such():
    (problem,) = managed("--kubelet-extra-args '--max-pods=20'").problems
    assert "bootstrap.sh" in str(problem.fix)
