"""No finding counts as resolved because something was not read."""

from contextlib import chdir
from dataclasses import fields, replace
from pathlib import Path

import pytest

from auditor.app.load import load_fleet
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.core.snapshot import ClusterSnapshot, Read
from auditor.core.targets import IntentSource
from auditor.demo import FOLDER, SNAPSHOT
from auditor.model.cluster import Cluster
from auditor.model.subject import INTENT, SECTIONS, LiveSubject
from auditor.rules import engine
from auditor.rules.registry import all_checks
from tests.audited import disk, kubelet
from tests.collectors.fake.estate import max_pods

DENIED = Read("unread", call="service:Call", reason="denied")
READ_SECTIONS = [item.name for item in fields(ClusterSnapshot) if "Read[" in str(item.type)]
LIVE_CHECKS = [check for check in all_checks() if issubclass(check.subject, LiveSubject)]


def without(cluster, section):
    if section == INTENT:
        return Cluster(cluster.snapshot, [], cluster.now)
    held = getattr(cluster.snapshot, section)
    unread = dict.fromkeys(held, DENIED) if isinstance(held, dict) else DENIED
    return Cluster(replace(cluster.snapshot, **{section: unread}), cluster.intents, cluster.now)


def raised(verdict):
    return {(item.place, item.rule, item.resource, item.setting) for item in verdict.findings}


def wrongly_resolved(clusters):
    """The findings that go away with a section, though their rule counts as decided."""
    found = raised(engine.judge(subject for one in clusters for subject in one.subjects()))
    assert len(found) >= 8
    wrong = []
    for section in (*READ_SECTIONS, INTENT):
        blind = [without(cluster, section) for cluster in clusters]
        verdict = engine.judge(subject for one in blind for subject in one.subjects())
        for place, *finding in found - raised(verdict):
            if not any(scope.covers(*finding) for scope in verdict.undecided[place]):
                wrong.append((section, *finding))
    return wrong


@pytest.mark.parametrize("check", LIVE_CHECKS, ids=lambda check: check.run.__name__)
def test_every_check_declares_real_sections(check):
    assert check.reads != SECTIONS, "say what it reads, with reads=(...)"
    assert {*check.reads, *check.requires} <= {*READ_SECTIONS, INTENT}


def test_no_finding_of_the_demo_resolves_for_want_of_a_read():
    with chdir(FOLDER):
        intent = tuple(IntentSource(str(path)) for path in sorted(Path("infra").iterdir()))
        fleet = load_fleet(Request(snapshot=SNAPSHOT, clusters=("*",), intent=intent), Purpose())
    assert wrongly_resolved(fleet.clusters) == []


def test_no_finding_on_groups_resolves_for_want_of_a_read(site):
    site.managed("edited")[1]["MaxSize"] = 20
    site.new_version(site.managed("behind")[0], max_pods(70))
    site.managed("rolling")[0]["status"] = "UPDATING"
    site.update("rolling", "InProgress", days=2)
    site.managed("old")[0]["version"] = "1.29"
    site.managed("sick")[0]["status"] = "DEGRADED"
    site.managed("drifted")
    site.nodes[-1]["status"]["capacity"]["pods"] = "29"
    site.self_managed("absent")
    site.nodes.pop()
    site.data_of(site.self_managed("disks"))["BlockDeviceMappings"] = [disk("/dev/xvdz", 500)]
    site.self_managed("typo", kubelet(config={"maxPod": 7}))
    site.self_managed("added", max_pods(58))
    groups = {"gone": {}, "behind": {"scaling": {"max": 9}}, "added": {"userData": ""}}
    fleet = load_fleet(Request(intent=(IntentSource(site.intent(groups)),)), Purpose())
    assert wrongly_resolved(fleet.clusters) == []
