"""One healthy cluster, and one for each failure that the auditor was built to catch.

What was declared for them is in auditor/demo/infra.
"""

import base64
from collections.abc import Callable

import yaml

from moto_fixtures.cluster import Cluster
from moto_fixtures.groups import (
    AL2,
    AL2023,
    BOTTLEROCKET,
    GroupSize,
    PlayedManagedGroup,
    PlayedSelfManagedGroup,
)
from moto_fixtures.karpenter import PlayedKarpenter
from moto_fixtures.user_data import SHELL, bootstrap_script, multipart, node_config
from moto_fixtures.wire import Reply

IMAGE_GC = """\
[settings.kubernetes]
image-gc-high-threshold-percent = 75
image-gc-low-threshold-percent = 70
"""
WORKERS = "freight-workers"


def healthy(cluster: Cluster) -> None:
    """Nothing is wrong."""
    cluster.create(mode="API_AND_CONFIG_MAP")
    PlayedManagedGroup(
        cluster,
        "apps",
        AL2023,
        multipart(node_config(config={"maxPods": 58})),
        max_pods=58,
        labels={"team": "apps"},
    )
    PlayedManagedGroup(cluster, "ingress", BOTTLEROCKET, IMAGE_GC)
    PlayedSelfManagedGroup(cluster, "healthy-builds", AL2023, multipart(node_config(cluster.join)))
    cluster.access_entry(cluster.role("developers"), "AmazonEKSViewPolicy", username="developer")


def shop(cluster: Cluster) -> None:
    """One group loses its Bottlerocket settings in the module, and one is behind its template."""
    cluster.create()
    PlayedManagedGroup(
        cluster,
        "spot",
        BOTTLEROCKET,
        None,
        size=GroupSize(0, 8, 3),
        capacityType="SPOT",
        diskSize=40,
    )
    web = PlayedManagedGroup(cluster, "web", BOTTLEROCKET, IMAGE_GC)
    cluster.add_version(web.template, IMAGE_GC + "max-pods = 110\n")


def media(cluster: Cluster) -> None:
    """Arguments for bootstrap.sh are dropped, and an export ends with its own MIME part."""
    cluster.create()
    PlayedManagedGroup(cluster, "encoders", AL2, multipart((SHELL, "export USE_MAX_PODS=false\n")))


def tooling(cluster: Cluster) -> None:
    """Cloud-config is labelled as a shell script, so AL2 never applies it."""
    cluster.create()
    PlayedManagedGroup(
        cluster, "runners", AL2, multipart((SHELL, "#cloud-config\npackages:\n  - htop\n"))
    )


def search(cluster: Cluster) -> None:
    """Every role has lost its access to a stray [] at the end of mapRoles."""
    cluster.create()
    PlayedManagedGroup(cluster, "indexers", AL2023, None)
    cluster.map_role(cluster.role("admin"), "admin", ["system:masters"])
    cluster.kube.write_aws_auth(
        {"mapRoles": yaml.safe_dump(cluster.map_roles, sort_keys=False) + "[]\n"}, "kubectl-edit"
    )


def analytics(cluster: Cluster) -> None:
    """Karpenter replaces the max-pods of a class's user data with its own."""
    cluster.create(mode="API")
    PlayedKarpenter(cluster, IMAGE_GC + "max-pods = 110\n")


def freight(cluster: Cluster) -> None:
    """All is well, but a plan replaces the workers for a value known only after apply."""
    cluster.create()
    PlayedSelfManagedGroup(
        cluster, WORKERS, AL2, bootstrap_script(cluster.join), launch_configuration=True
    )


def freight_plan(cluster: Cluster) -> Reply:
    """Return what matters of `terraform show -json`, once a tag has deferred a data source."""
    mirror = "data.aws_ssm_parameter.mirror"
    parameter = "aws_ssm_parameter.mirror"
    workers = "aws_launch_configuration.workers"
    machine = {"name_prefix": WORKERS, "instance_type": "m6i.large"}
    before = machine | {
        "name": WORKERS,
        "user_data_base64": base64.b64encode(bootstrap_script(cluster.join).encode()).decode(),
    }
    changes = {
        parameter: {
            "actions": ["update"],
            "before": {"tags": {"Owner": "ops"}},
            "after": {"tags": {"Owner": "platform"}},
        },
        mirror: {
            "actions": ["read"],
            "before": None,
            "after": {},
            "after_unknown": {"value": True},
        },
        workers: {
            "actions": ["create", "delete"],
            "before": before,
            "after": machine,
            "after_unknown": {"name": True, "user_data_base64": True},
            "replace_paths": [["user_data_base64"]],
        },
    }
    written: dict[str, Reply] = {
        parameter: {"expressions": {}},
        mirror: {"expressions": {}, "depends_on": [parameter]},
        workers: {"expressions": {"user_data_base64": {"references": [f"{mirror}.value", mirror]}}},
    }
    reasons = {mirror: {"action_reason": "read_because_dependency_pending"}}
    return {
        "format_version": "1.2",
        "planned_values": {"root_module": {}},
        "resource_changes": [
            _resource(name) | {"change": change} | reasons.get(name, {})
            for name, change in changes.items()
        ],
        "configuration": {
            "root_module": {"resources": [_resource(name) | body for name, body in written.items()]}
        },
    }


def _resource(address: str) -> Reply:
    *data, kind, name = address.split(".")
    return {"address": address, "mode": "data" if data else "managed", "type": kind, "name": name}


SCENARIOS: dict[str, Callable[[Cluster], None]] = {
    scenario.__name__: scenario
    for scenario in (healthy, shop, media, tooling, search, analytics, freight)
}
