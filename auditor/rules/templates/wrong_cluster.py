"""User data that is meant for another cluster."""

import base64
import binascii
import ipaddress
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from auditor.core.findings import Excerpt, Finding, Severity
from auditor.core.fixes import Fix
from auditor.core.settings import OS, Json, lookup
from auditor.core.snapshot import Reply
from auditor.core.values import same
from auditor.model.nodes.template import LiveTemplate
from auditor.rules import causes
from auditor.rules.registry import Rule, check
from auditor.userdata.boot import BootResult

WRONG_CLUSTER = Rule(
    "user-data/wrong-cluster",
    Severity.ERROR,
    "The user data joins another cluster",
    "The name, the endpoint or the service range is not this cluster's, or the CA bundle shares no "
    "certificate with it. So too if pods would get EKS's default DNS address of another range. "
    "It happens when a template is copied, or a cluster is rebuilt under its old name. A "
    "warning if the bundle lacks one of the cluster's certificates, as in a CA rotation.",
    "Render the user data again from this cluster's name, endpoint and certificate authority.",
    ("cluster", "user data"),
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END", re.DOTALL)
_CA_SETTING = "cluster.certificateAuthority"
_DNS = "kubelet.clusterDNS"
_DEFAULT_DNS = ("10.100.0.10", "172.20.0.10")
_FIELDS = {"cluster.name": "name", "cluster.endpoint": "endpoint"}


class _Foreign(NamedTuple):
    setting: str
    message: str
    expected: Json
    actual: Json
    line: int | None = None


@check(LiveTemplate, WRONG_CLUSTER, reads=("cluster", "templates"))
def wrong_cluster(template: LiveTemplate) -> Iterator[Finding]:
    """Raise one finding, for the first of name, endpoint, CA and service range that is wrong."""
    explained = []
    for group in template.groups:
        explained.append(causes.cannot_join(group))
        explained += [causes.lost_setting(group, name) for name in _FIELDS]
    cluster = template.cluster.described
    for text in template.texts or []:
        foreign = (
            _foreign_address(cluster, text.boot)
            or _foreign_ca(cluster, text.boot)
            or _foreign_range(cluster, text.boot)
            or _foreign_dns(cluster, text.boot, template.os)
        )
        if foreign:
            yield WRONG_CLUSTER.finding(
                template.resource,
                foreign.message,
                setting=foreign.setting,
                expected=foreign.expected,
                actual=foreign.actual,
                source=text.origin.at(foreign.line),
                changed_by=text.changed_by,
                excerpt=Excerpt.of(text.data.text, foreign.line, before=0),
                explains=explained,
            )
        elif _lacks_a_certificate(cluster, text.boot):
            yield WRONG_CLUSTER.finding(
                template.resource,
                "The CA bundle in the user data lacks one of the cluster's certificates. "
                "Its nodes stop trusting the API once EKS signs with that one.",
                severity=Severity.WARNING,
                fix=Fix("Give the user data the cluster's whole CA bundle, and replace the nodes."),
                setting=_CA_SETTING,
                expected="the cluster's whole bundle",
                actual="a part of it",
                source=text.origin,
            )


def _foreign_address(cluster: Reply, boot: BootResult) -> _Foreign | None:
    for name, field in _FIELDS.items():
        wanted, written = cluster.get(field), boot.settings.get(name)
        if not (wanted and written and written.known):
            continue
        if same(name, wanted, written.value) or _is_dual_stack_twin(wanted, written.value):
            continue
        message = (
            f"The user data gives another cluster's {field}, so new nodes do not join this one."
        )
        return _Foreign(name, message, wanted, written.value, written.origin.line)
    return None


def _is_dual_stack_twin(endpoint: str, written: Json) -> bool:
    """Tell whether an address is another of the cluster's, which all start with its 32-digit id."""
    found = re.match(r"https://([0-9a-f]{32})\.", endpoint.lower())
    return bool(found and found[1] in str(written).lower())


def _foreign_ca(cluster: Reply, boot: BootResult) -> _Foreign | None:
    ours, theirs = _cluster_certificates(cluster), _certificates(boot.certificate)
    if not (ours and theirs) or ours & theirs:
        return None
    message = (
        "The CA bundle in the user data shares no certificate with the cluster's, "
        "so new nodes do not trust its API."
    )
    return _Foreign(_CA_SETTING, message, "the cluster's CA", "another CA")


def _foreign_range(cluster: Reply, boot: BootResult) -> _Foreign | None:
    network = cluster.get("kubernetesNetworkConfig", {})
    wanted = network.get("serviceIpv6Cidr") or network.get("serviceIpv4Cidr")
    if _DNS in boot.settings:  # the range only serves to work this out
        return None
    if wanted == boot.service_range:
        return None
    try:
        ours = ipaddress.ip_network(wanted or "", strict=False)
        theirs = ipaddress.ip_network(boot.service_range or "", strict=False)
    except ValueError:  # one is not given, or is only known at boot
        return None
    if ours.network_address == theirs.network_address:
        return None
    message = (
        "The user data gives another service range than the cluster's, "
        "so pods on new nodes ask a DNS address at which nothing answers."
    )
    return _Foreign("cluster.serviceRange", message, str(ours), str(theirs))


def _foreign_dns(cluster: Reply, boot: BootResult, system: OS | None) -> _Foreign | None:
    """Any other address than these two is somebody's own resolver, such as a node-local cache."""
    written = lookup(boot.settings, _DNS)
    # bootstrap.sh asks EKS for the range only if it lacks the endpoint or the CA.
    guesses = system is OS.AL2 and boot.certificate and "cluster.endpoint" in boot.settings
    if not (written or guesses):
        return None
    service_range = cluster.get("kubernetesNetworkConfig", {}).get("serviceIpv4Cidr")
    try:
        ours = ipaddress.ip_network(service_range or "", strict=False)
        wanted = str(ours.network_address + 10)
    except ValueError:
        return None
    foreign = [address for address in _DEFAULT_DNS if ipaddress.ip_address(address) not in ours]
    effect = f"outside the cluster's service range, {ours}, so no name resolves on new nodes."
    if written:
        if any(same(_DNS, written.value, address) for address in foreign):
            message = f"The user data gives pods a DNS address {effect}"
            return _Foreign(_DNS, message, wanted, written.value, written.origin.line)
        return None
    if not boot.service_range and len(foreign) == len(_DEFAULT_DNS):
        message = f"Without --dns-cluster-ip, bootstrap.sh guesses a DNS address {effect}"
        return _Foreign(_DNS, message, wanted, " or ".join(_DEFAULT_DNS))
    return None


def _lacks_a_certificate(cluster: Reply, boot: BootResult) -> bool:
    theirs = _certificates(boot.certificate)
    return bool(theirs and _cluster_certificates(cluster) - theirs)


def _cluster_certificates(cluster: Reply) -> frozenset[bytes]:
    return _certificates(cluster.get("certificateAuthority", {}).get("data"))


@lru_cache(maxsize=64)  # all groups of a cluster hold the same
def _certificates(bundle: str | None) -> frozenset[bytes]:
    try:
        content = base64.b64decode(bundle or "")
    except (binascii.Error, ValueError):
        return frozenset()
    bodies = _CERTIFICATE.findall(content) or [content]
    return frozenset(b"".join(body.split()) for body in bodies if body)
