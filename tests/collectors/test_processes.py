"""A large fleet is read by several processes. Each test forks from an interpreter of its own."""

import json
import os
import subprocess
import sys
import threading

import pytest

from auditor.collectors.clients.processes import usable_processes
from auditor.collectors.store import load_snapshot
from auditor.core.targets import CollectOptions, Target
from tests.collectors.live import collect

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
REGIONS = ("eu-west-1", "us-west-2")

JOBS = """
import json, os
from auditor.collectors.clients.processes import in_processes

parent, steps = os.getpid(), []

def job(step):
    step()
    return {"here": os.getpid() == parent}

def dies_if_forked(step):
    if os.getpid() != parent:
        os._exit(9)
    return job(step)

print(json.dumps([in_processes([job, job, dies_if_forked], lambda: steps.append(1)), len(steps)]))
"""
SHARES = """
import json, os
from auditor.collectors.clients.processes import in_processes

def job(step=None):
    return {"cores": sorted(os.sched_getaffinity(0)), "niceness": os.nice(0)}

print(json.dumps([job(), *in_processes([job, job], lambda: None), job()]))
"""
ON_TWO_CORES = """
import os, sys
from auditor.cli.main import main

os.sched_getaffinity = lambda pid: {0, 1}
os.register_at_fork(after_in_parent=lambda: print("forked", file=sys.stderr))
main()
"""


def run(code, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, timeout=120, check=True)


def test_jobs_run_apart_and_one_whose_process_dies_is_done_here():
    results, steps = json.loads(run(JOBS).stdout)
    assert [result["here"] for result in results] == [True, False, True]
    assert steps == 3


def test_jobs_divide_the_cores_and_leave_the_caller_as_it_was():
    before, first, second, after = json.loads(run(SHARES).stdout)
    if len(before["cores"]) < 2:
        pytest.skip("there is only one core")
    assert sorted(first["cores"] + second["cores"]) == before["cores"]
    assert first["niceness"] == second["niceness"] == min(before["niceness"] + 10, 19)
    assert after == before


def test_the_first_calls_wait_for_neither_the_model_nor_the_kubernetes_package():
    code = "import sys, auditor.app.load, auditor.collectors.live; print(*sys.modules)"
    imported = run(code).stdout.decode().split()
    assert "boto3" in imported
    assert not {"kubernetes", "auditor.model.cluster", "auditor.rules"}.intersection(imported)


def test_nothing_forks_beside_another_thread():
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        assert usable_processes() == 1
    finally:
        done.set()


def test_two_processes_read_what_one_reads_in_both_rounds(fake):
    for number in range(10):
        fake.cluster(f"cluster-{number}", region=REGIONS[number % 2]).managed("web", 1)
    flags = [f"--region={region}" for region in REGIONS]
    done = run(ON_TWO_CORES, "snapshot", "--kubelet-config", *flags)
    assert done.stderr.split() == [b"forked"]
    shared = load_snapshot(done.stdout, "-").clusters
    alone = collect([Target(regions=REGIONS)], CollectOptions(kubelet_config=True)).clusters
    assert len(shared) == 10
    for one, other in zip(shared, alone, strict=True):
        for section in ("place", "nodegroups", "nodes", "templates", "roles", "kubelet_configs"):
            assert getattr(one, section) and getattr(one, section) == getattr(other, section)


KILLED = """
import os, signal, time
from auditor.collectors.clients.processes import in_processes

def outlives(step):
    time.sleep(20)
    print("still here", flush=True)

in_processes([lambda step: os.kill(os.getpid(), signal.SIGKILL), outlives, outlives], lambda: None)
"""


def test_no_process_outlives_a_parent_that_is_killed():
    with pytest.raises(subprocess.CalledProcessError) as killed:
        run(KILLED)
    assert (killed.value.returncode, killed.value.stdout) == (-9, b"")
