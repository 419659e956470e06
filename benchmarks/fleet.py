"""Times an audit of a fleet beside a plain boto3 script, and of one cluster as its nodes grow.

usage: python benchmarks/fleet.py [--against PROGRAM] [CLUSTERS [GROUPS [NODES]]]

AWS and Kubernetes are the tests' fake, on loopback, with 50 ms a call and EC2's rate limit. The
script reads less than the audit and checks nothing. It runs on one cluster, and its time is
multiplied by the number of clusters. `--against` times another build's `eks-auditor` in turn with
this one instead, and compares the medians.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, product
from pathlib import Path
from statistics import median

from cost import AUDITOR, cost_of

PLACES = list(product(["123456789012", "210987654321"], ["eu-west-1", "us-west-2"]))
ROUNDS = 9
# Most of a real Node's 8 KB is the list of its images.
IMAGES = [
    {"names": [f"example.invalid/team/service-{n}@sha256:{n:064x}"] * 2, "sizeBytes": 2**27}
    for n in range(32)
]

SCRIPT = """
import time, boto3
eks, ec2, scaling = map(boto3.client, ["eks", "ec2", "autoscaling"])
began = time.perf_counter()
eks.describe_cluster(name="cluster-0")
for name in eks.list_nodegroups(clusterName="cluster-0")["nodegroups"]:
    group = eks.describe_nodegroup(clusterName="cluster-0", nodegroupName=name)["nodegroup"]
    asg = group["resources"]["autoScalingGroups"][0]["name"]
    found = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[asg])
    policy = found["AutoScalingGroups"][0]["MixedInstancesPolicy"]["LaunchTemplate"]
    copy = policy["LaunchTemplateSpecification"]["LaunchTemplateId"]
    for template in group["launchTemplate"]["id"], copy:
        ec2.describe_launch_template_versions(LaunchTemplateId=template)
print(time.perf_counter() - began)
"""


def build(clusters, groups, nodes):
    """A fleet in which one group of each cluster is behind its template."""
    from tests.collectors.fake.estate import encoded, max_pods, multipart
    from tests.collectors.fake.server import Fake

    fake = Fake()
    fake.latency, fake.limit_ec2 = 0.05, True
    for number, (account, region) in zip(range(clusters), cycle(PLACES)):
        cluster = fake.cluster(f"cluster-{number}", account, region)
        for index in range(groups):
            group, _ = cluster.managed(f"group-{index}", nodes, pods=30 + index)
        cluster.region.version(
            group["launchTemplate"]["id"], {"UserData": encoded(multipart(max_pods(250)))}
        )
        for node in cluster.nodes:
            node["status"]["images"] = IMAGES
    return fake


def audit(fake, folder, program=AUDITOR):
    """Return the cost of one audit, and its report."""
    command = *program, "audit", "--format=json", "--output=report.json"
    cost = cost_of(command, folder, fake.environment, exits=(1,))
    return cost, json.loads(Path(folder, "report.json").read_bytes())


def timed_audit(fake, clusters, program=AUDITOR):
    """Return the wall time and the cost of one audit, which must find what is there to find."""
    targets = [
        {"roleArn": f"arn:aws:iam::{account}:role/auditor", "regions": [at]}
        for account, at in PLACES[:clusters]
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "eks-auditor.yaml").write_text(json.dumps({"version": 1, "targets": targets}))
        began = time.perf_counter()
        cost, report = audit(fake, folder, program)
        wall = time.perf_counter() - began
    alarms = [finding["rule"] for finding in report["findings"] if finding["severity"] != "info"]
    if report["gaps"] or alarms != ["template/outdated"] * clusters:
        problems = f"{report['gaps'][:3]} {sorted(set(alarms))}"
        sys.exit(f"The audit is wrong, so its time means nothing: {problems}")
    return wall, cost


def time_script(fake, folder):
    environment = {"PATH": os.environ["PATH"], "HOME": folder, **fake.environment}
    return float(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))


def measure(clusters, groups, nodes):
    fake = build(clusters, groups, nodes)
    wall, (cpu, peak) = timed_audit(fake, clusters)
    calls = len(fake.log)
    with tempfile.TemporaryDirectory() as folder:
        script = time_script(fake, folder) * clusters
    fake.close()
    print(
        f"{clusters:8} {clusters * groups:6} {clusters * groups * nodes:6} {calls:6} "
        f"{calls / clusters / groups:8.2f} {wall:7.1f} {cpu:6.1f} {peak:7.0f} "
        f"{script:9.1f} {script / wall:12.1f}"
    )
    return cpu


def compare(other, clusters, groups, nodes):
    fake = build(clusters, groups, nodes)
    programs = AUDITOR, [other.absolute()]
    rounds = [[timed_audit(fake, clusters, each)[0] for each in programs] for _ in range(ROUNDS)]
    fake.close()
    ours, theirs = map(median, zip(*rounds, strict=True))
    print(f"{ours:.2f} s against {theirs:.2f} s: {theirs / ours:.2f} times as fast.")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--against", type=Path)
    for name, default in ("clusters", 40), ("groups", 15), ("nodes", 3):
        parser.add_argument(name, type=int, nargs="?", default=default)
    options = parser.parse_args()
    size = options.clusters, options.groups, options.nodes
    if options.against:
        compare(options.against, *size)
        return
    print("clusters groups  nodes  calls  a group  wall s  CPU s peak MB  script s times faster")
    measure(*size)
    few, many = measure(1, 25, 20), measure(1, 25, 200)
    print(f"Ten times the nodes take {many / few:.1f} times the CPU.")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    main()
