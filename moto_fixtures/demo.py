"""The demo's snapshot: the sandbox as the collectors read it, made the same in every run."""

import base64
import json
import re

from auditor.app.load import load_fleet
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.app.snapshot import snapshot_file
from moto_fixtures.sandbox import Sandbox
from moto_fixtures.wire import Reply

_TIME = re.compile(r'"(?!endOf)(\w+)": "\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)"')
# Everything is three days old, so that the Nodes have settled, but for the last edit of aws-auth.
_TIMES = {"taken_at": "2026-03-05T12:00:00Z", "time": "2026-03-05T10:00:00Z"}
_THREE_DAYS_AGO = "2026-03-02T12:00:00Z"
_CA = base64.b64encode(b"the sandbox's certificate authority").decode()


def demo_snapshot(sandbox: Sandbox) -> str:
    """Return the snapshot's text. The process's environment must point at the sandbox."""
    content = b"".join(snapshot_file(load_fleet(Request(), Purpose(for_replay=True))))
    snapshot = json.loads(content)
    by_name = sorted(snapshot["clusters"], key=lambda cluster: cluster["place"]["cluster"])
    snapshot["clusters"] = [
        _renumbered(json.loads(_fixed(json.dumps(cluster), sandbox))) for cluster in by_name
    ]
    return _fixed(json.dumps(snapshot, indent=1, sort_keys=True), sandbox) + "\n"


def _renumbered(cluster: Reply) -> Reply:
    """Fix the key and size of each user data, which rest on the sandbox's port and certificate."""
    texts = cluster["user_data"]
    for user_data in texts.values():
        user_data["size"] = len(user_data["text"])
    dumped = json.dumps(cluster)
    for number, key in enumerate(sorted(texts, key=lambda key: texts[key]["text"])):
        dumped = dumped.replace(key, f"text-{number}")
    return dict(json.loads(dumped))


def _fixed(text: str, sandbox: Sandbox) -> str:
    for name, cluster in sandbox.clusters.items():
        text = text.replace(cluster.kube.endpoint, f"https://{name}.eks.example")
        text = text.replace(cluster.kube.ca, _CA)
    return _TIME.sub(lambda found: f'"{found[1]}": "{_TIMES.get(found[1], _THREE_DAYS_AGO)}"', text)
