"""What holds for every command: its JSON, its last line, and the reads that it makes."""

import json
import sys
from pathlib import Path

import pytest

from auditor.app import purposes
from auditor.collectors.reads import SECTION_READS
from tests.plan.builders import plan

ON_CLUSTERS = ["audit", "access", "inventory", "explain web", "diff saved.json"]
ON_FILES = [
    "lint intent.yaml",
    "plan plan.json",
    "aws-auth show aws-auth.json",
    "user-data show boot.sh",
    "user-data diff boot.sh boot.sh",
    "rules",
]
OF_ACCESS = ["iam:GetRole", "iam:ListRoles", "eks:ListAccessEntries", "aws-auth"]
OF_A_DIAGNOSIS = ["autoscaling:DescribeScalingActivities", "ec2:GetConsoleOutput"]


@pytest.fixture
def saved(site):
    site.managed("web")
    site.run("snapshot", "-o", "saved.json")
    return site


@pytest.mark.parametrize("command", [*ON_CLUSTERS, *ON_FILES])
def test_json_has_its_version_and_its_gaps(saved, command):
    saved.intent({"web": {}})
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "aws-auth"}}
    Path("aws-auth.json").write_text(json.dumps(manifest | {"data": {"mapRoles": "[]"}}))
    Path("plan.json").write_text(json.dumps(plan()))
    Path("boot.sh").write_text("#!/bin/bash\n/etc/eks/bootstrap.sh prod\n")
    saved.run(*command.split(), "--format", "json", "-o", "out.json")
    document = json.loads(Path("out.json").read_text())
    assert (document["schemaVersion"], document["complete"]) == (1, not document["gaps"])


@pytest.mark.parametrize("command", ["audit", "access", "inventory", "explain web"])
def test_json_says_when_the_clusters_were_read(saved, command):
    result = saved.run(*command.split(), "--snapshot", "saved.json", "--format", "json")
    taken_at = json.loads(Path("saved.json").read_text())["taken_at"]
    assert json.loads(result.stdout)["takenAt"][:19] == taken_at[:19]


@pytest.mark.parametrize("command", ON_CLUSTERS)
def test_a_failed_read_is_in_the_json_and_in_the_last_line(saved, command):
    saved.fake.faults["nodes"] = "denied"
    result = saved.run(*command.split(), "--format", "json")
    assert [gap["what"] for gap in json.loads(result.stdout)["gaps"]] == ["nodes"]
    lines = saved.run(*command.split()).stdout.splitlines()
    assert " ".join(lines).endswith("Incomplete: 1 gap.")
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("command", ["audit", "access", "inventory", "explain web"])
def test_the_last_line_names_what_was_skipped(saved, command):
    assert saved.run(*command.split(), "--skip", "kube").stdout.endswith("; skipped kube.\n")


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("inventory", [*OF_ACCESS, *OF_A_DIAGNOSIS, "eks:ListFargateProfiles"]),
        ("access", [*OF_A_DIAGNOSIS, "autoscaling:DescribeScheduledActions"]),
        ("init", [*OF_A_DIAGNOSIS, "eks:DescribeClusterVersions"]),
        ("explain web", ["eks:DescribeClusterVersions"]),
    ],
)
def test_a_command_neither_makes_nor_fails_on_a_read_that_it_does_not_need(site, command, unneeded):
    site.fake.cluster("entries", mode="API")
    site.managed("web")[1]["DesiredCapacity"] += 1
    site.nodes.clear()
    site.fake.faults = dict.fromkeys(unneeded, "denied")
    site.run("snapshot", "-o", "saved.json")
    assert set(site.fake.calls) & set(unneeded)
    site.fake.log.clear()
    assert site.run(*command.split()).exit_code == 0
    assert not set(site.fake.calls) & set(unneeded)
    assert site.run(*command.split(), "--snapshot", "saved.json").exit_code == 0


def test_the_commands_name_sections_that_exist():
    assert set(SECTION_READS) >= purposes.INVENTORY.sections | purposes.CONFIGURATION.sections


@pytest.mark.parametrize("command", [*ON_CLUSTERS, "init", "snapshot", "fix --intent intent.yaml"])
def test_a_terminal_shows_the_progress_of_a_live_read(saved, command, monkeypatch):
    saved.intent({"web": {}})
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: self is sys.stderr)
    result = saved.run(*command.split())
    assert "Reading clusters" in result.stderr and "1/1" in result.stderr


@pytest.mark.parametrize("command", ["diff", "user-data diff"])
def test_both_diffs_call_their_sides_old_and_new(site, command):
    usage = site.run(*command.split(), "--help").stdout.splitlines()[0]
    assert usage.endswith(("OLD NEW", "OLD [NEW]"))
