import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from click import unstyle

from auditor.config.file import load_config
from auditor.core.findings import ChangedBy, Excerpt, Finding, Gap, Place, Severity
from auditor.core.fixes import Command, Fix
from auditor.core.report import Coverage, Report
from auditor.core.settings import Origin
from auditor.report.table import render, render_gaps
from auditor.report.terminal import grid

NOW, PLACE = datetime(2026, 3, 5, tzinfo=UTC), Place("123456789012", "eu-west-1", "prod")


def finding(**fields):
    usual = {
        "rule": "drift/changed",
        "severity": Severity.WARNING,
        "resource": "nodegroup/web",
        "place": PLACE,
        "sides": ("declared", "live"),
    }
    values = usual | {"message": "It differs.", "fix": "Apply."} | fields
    return Finding(**values | {"fix": Fix(values["fix"])})


def shown(*findings, **more):
    return unstyle(
        render(
            Report(
                taken_at=NOW, findings=findings, clusters=(Coverage(place=PLACE, groups=1),), **more
            )
        )
    )


def test_findings_with_one_cause_share_a_block():
    where = {
        "source": Origin("main.tf", 4),
        "changed_by": ChangedBy("ci", NOW - timedelta(hours=2)),
    }
    assert shown(
        finding(setting="scaling.max", expected=5, actual=12, **where),
        finding(setting="instanceTypes", expected=["a", "b"], **where),
        gaps=(Gap(what="nodes", reason="403", place=PLACE),),
    ) == (
        "prod (123456789012, eu-west-1)\n\n"
        "nodegroup/web\n"
        "  warning drift/changed  main.tf:4, last written by ci 2 hours ago\n"
        "  It differs.\n"
        "    SETTING        DECLARED    LIVE\n"
        "    scaling.max    5           12\n"
        "    instanceTypes  a, b        not set\n"
        "  Fix: Apply.\n\n"
        "Not checked\n"
        "  prod (123456789012, eu-west-1)\n"
        "    nodes: 403\n\n"
        "2 warnings. Checked 1 group. Incomplete: 1 gap.\n"
    )


def test_long_values_are_wrapped_and_not_lost():
    text = shown(
        finding(setting="subnets", expected=[f"subnet-{n:017}" for n in range(9)], actual="x" * 300)
    )
    assert max(map(len, text.splitlines())) <= 100
    assert "subnet-00000000000000008" in text


def test_text_from_a_cluster_cannot_steer_the_terminal():
    evil = "\x1b[2J\r\u202e"
    fields = dict.fromkeys(("resource", "message", "fix", "setting", "actual"), evil)
    hostile = finding(
        **fields, diff=(evil,), excerpt=Excerpt(((1, evil),), evil), changed_by=ChangedBy(evil)
    )
    text = render(
        Report(
            taken_at=NOW, findings=(hostile,), gaps=(Gap(what=evil, reason=evil),), notes=(evil,)
        )
    )
    assert not [piece for piece in ("\x1b[2J", "\r", "\u202e") if piece in text]


def test_an_incomplete_report_does_not_read_as_clean():
    assert shown(gaps=(Gap(what="nodes", reason="403"),)).endswith(
        "in what was read. Checked 1 group. Incomplete: 1 gap.\n"
    )


def test_an_arn_is_never_split():
    arn = "arn:aws:iam::123456789012:role/platform/eks/nodes/a-role-with-a-rather-long-name-"
    text = shown(finding(setting="nodeRole", expected=f"{arn}one", actual=f"{arn}two"))
    assert f"    nodeRole\n      DECLARED  {arn}one\n      LIVE      {arn}two\n" in text


def test_only_the_row_that_cannot_fit_leaves_the_columns():
    rows = [["a", "1", "one " * 30], ["b", "x" * 60, "y" * 60], ["c", "3", "three"]]
    lines = unstyle(grid(["name", "old", "new"], rows)).splitlines()
    assert [line.split()[0] for line in lines] == ["NAME", "a", "one", "b", "OLD", "NEW", "c"]
    assert max(map(len, lines)) <= 100


def test_equal_findings_of_one_cluster_are_one_entry():
    text = shown(finding(), finding(resource="nodegroup/api"), finding(resource="asg/a", fix="No."))
    assert "nodegroup/web, nodegroup/api\n" in text and "asg/a\n" in text
    assert text.count("It differs.") == 2 and "3 warnings" in text


def test_equal_gaps_are_one_entry_that_names_every_cluster():
    places = [Place("1", "eu-west-1", name) for name in "ab"] + [Place("2", "eu-west-1", "a")]
    gaps = [Gap(what="nodes", reason="403", place=place) for place in places]
    text = shown(gaps=(*gaps, Gap(what="aws-auth", reason="403", place=places[0])))
    assert (
        "  a, b (1, eu-west-1); a (2, eu-west-1)\n    nodes: 403\n"
        "  a (1, eu-west-1)\n    aws-auth: 403\n"
    ) in text


def scaled(cluster, resource="nodegroup/web", **fields):
    place = replace(PLACE, cluster=cluster)
    found = finding(place=place, resource=resource, fingerprint=f"print-{cluster}", **fields)
    return replace(found, fix=Fix("Scale it:", (Command.of("scale", cluster),), "Then wait."))


def test_equal_findings_of_many_clusters_are_one_entry_that_loses_nothing():
    text = shown(scaled("a", source=Origin("a.tf", 1)), scaled("b"), scaled("c", "asg/old"))
    assert text.startswith(
        "a, b, c (123456789012, eu-west-1)\n\n"
        "nodegroup/web in a, b (123456789012, eu-west-1)\n"
        "asg/old in c (123456789012, eu-west-1)\n"
        "  warning drift/changed  a nodegroup/web: a.tf:1\n"
        "  It differs.\n"
        "  Fix: Scale it:\n"
        "  For a nodegroup/web:\n    scale a\n"
        "  For b nodegroup/web:\n    scale b\n"
        "  For c asg/old:\n    scale c\n"
        "  Then wait.\n"
        "  Ignore: {fingerprint: print-a, reason: WHY} for a nodegroup/web; print-b for b"
    )
    assert "print-c for c asg/old" in text


def test_findings_with_other_values_stay_apart():
    text = shown(*(scaled(name, setting="scaling.max", actual=name) for name in "ab"))
    assert text.count("It differs.") == 2


@pytest.mark.parametrize("fingerprint", ["0a1b2c3d4e5f60718293", "01234567890123456701", "1e10"])
def test_the_printed_ignore_can_be_pasted(fingerprint, tmp_path):
    found = finding(fingerprint=fingerprint)
    entry = re.search(r"Ignore: (.*)", shown(found))[1]
    (tmp_path / "config.yaml").write_text(f"version: 1\nignore:\n  - {entry}\n")
    (ignore,) = load_config(str(tmp_path / "config.yaml")).ignores
    assert ignore.selects(found)


def test_gaps_that_quote_their_clusters_arn_are_one_entry():
    reason = "(arn:aws:iam::1:role/me is denied on arn:aws:eks:eu-west-1:1:cluster/{})"
    gaps = [Gap(what="x", reason=reason.format(name), place=Place(cluster=name)) for name in "ab"]
    assert "  a, b\n    x: (arn:aws:iam::1:role/me is denied on …)\n" in shown(gaps=gaps)


@pytest.mark.parametrize(
    ("reason", "line"),
    [
        ("infra: cannot be read", "intent infra: cannot be read"),
        ("infra:3: is no mapping", "intent infra: infra:3: is no mapping"),
    ],
)
def test_a_gap_repeats_its_file_only_to_give_the_line(reason, line):
    assert render_gaps([Gap(what="intent infra", reason=reason)]).split("\n")[1].strip() == line
