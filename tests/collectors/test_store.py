import json
from dataclasses import fields

import pytest

from auditor.collectors.reads import SECTION_READS
from auditor.collectors.store import load_snapshot
from auditor.core.errors import InputError
from auditor.core.snapshot import ClusterSnapshot
from auditor.core.targets import CollectOptions, Target
from tests.collectors.live import collect
from tests.snapshots import dump_snapshot

EMPTY = {"snapshotVersion": 1, "taken_at": "2025-06-01T12:00:00Z"}
NAMELESS_TEMPLATE = {
    "nodegroupName": "web",
    "scalingConfig": {"minSize": 0, "maxSize": 1, "desiredSize": 1},
    "launchTemplate": {"version": "1"},
}
UNNUMBERED = {
    "id": "lt-1",
    "name": "web",
    "default": 1,
    "latest": 1,
    "versions": {"1": {"state": "value", "value": {"LaunchTemplateData": {}}}},
}


def load(data):
    return load_snapshot(
        data if isinstance(data, bytes) else json.dumps(data).encode(), "saved.json"
    )


def one_cluster(**sections):
    return EMPTY | {
        "clusters": [{"place": {"account": "1", "region": "r", "cluster": "prod"}, **sections}]
    }


def held(value):
    return {"state": "value", "value": value}


def test_every_section_of_replies_has_its_read():
    others = {"place", "via", "caller", "skipped", "user_data"}
    assert {section.name for section in fields(ClusterSnapshot)} - others == SECTION_READS.keys()


def test_a_snapshot_survives_the_file_however_it_is_saved(fake, prod):
    prod.managed("web")[0]["labels"] = {"team": "größe"}
    prod.self_managed("classic", configuration=True)
    fake.faults["nodes"] = "denied"
    snapshot = collect(
        [Target(clusters=("prod", "none"), skip=frozenset({"iam"}))], CollectOptions()
    )
    text = dump_snapshot(snapshot).decode()
    for saved in (
        text.encode(),
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode("utf-16"),
    ):
        assert load(saved) == snapshot


def test_a_section_that_the_file_lacks_is_unread():
    assert load(one_cluster()).clusters[0].nodes.state == "unread"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not valid JSON"),
        (json.dumps(EMPTY).encode()[:-9], "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        ([], "is not a snapshot"),
        ({"schemaVersion": 1, "findings": []}, "is not a snapshot"),
        (EMPTY | {"snapshotVersion": "1"}, "snapshotVersion must be a whole number"),
        (EMPTY | {"snapshotVersion": 2}, "upgrade"),
        (EMPTY | {"taken_at": "2025-06-01T12:00:00"}, "time zone"),
        (one_cluster(nodes={"state": "fine"}), r"damaged.*clusters\.0\.nodes\.state"),
        (one_cluster(nodes={"state": "value"}), r"damaged.*clusters\.0\.nodes"),
        (one_cluster(images={"ami-1": {"state": "value"}}), r"damaged.*clusters\.0\.images"),
        (
            one_cluster(nodes={"state": "value", "value": [{}]}),
            r"damaged.*clusters\.0\.nodes.*metadata",
        ),
        (
            one_cluster(nodes=held([{"metadata": {"name": "a", "creationTimestamp": "soon"}}])),
            "is not a time",
        ),
        (
            one_cluster(nodegroups=held({"web": held({"nodegroupName": "web"})})),
            "web.value.scalingConfig: Field required",
        ),
        (one_cluster(nodegroups=held({"web": held(NAMELESS_TEMPLATE)})), "no id and no name"),
        (one_cluster(aws_auth=held({"data": {"mapRoles": []}})), "data.mapRoles: .* valid string"),
        (
            one_cluster(cluster=held({"resourcesVpcConfig": {"publicAccessCidrs": [[]]}})),
            "publicAccessCidrs.0: .* valid string",
        ),
        (one_cluster(cluster=held({"accessConfig": None})), "accessConfig: .* an object"),
        (
            one_cluster(scheduled_actions=held([{"AutoScalingGroupName": "a", "MinSize": True}])),
            "MinSize: .* valid integer",
        ),
        (one_cluster(asgs={"state": "value", "value": [{}]}), r"damaged.*AutoScalingGroupName"),
        (one_cluster(templates={"lt-1": held(UNNUMBERED)}), "VersionNumber: Field required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=rf"^saved\.json.*{cause}"):
        load(data)
