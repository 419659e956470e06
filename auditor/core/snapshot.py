"""The Snapshot: trimmed replies under AWS's and Kubernetes' own field names, with nothing derived.

Times inside replies are ISO 8601 strings. The `UserData` of a launch template version or a launch
configuration is a key of its cluster's `user_data`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from auditor.core.findings import Gap, Place
from auditor.core.shapes import vpc
from auditor.core.shapes.autoscaling import (
    ActivityReply,
    AsgReply,
    LaunchConfigurationReply,
    RefreshReply,
    ScheduledActionReply,
)
from auditor.core.shapes.cloudtrail import CallReply
from auditor.core.shapes.ec2 import (
    ConsoleLineReply,
    ImageReply,
    InstanceReply,
    TemplateVersionReply,
)
from auditor.core.shapes.eks import (
    AccessEntryReply,
    AccessPolicyReply,
    AddonReply,
    ClusterReply,
    ClusterVersionReply,
    FargateProfileReply,
    NodegroupReply,
    UpdateReply,
)
from auditor.core.shapes.iam import AttachedPolicyReply, InstanceProfileReply, RoleReply, UserReply
from auditor.core.shapes.karpenter import KarpenterReply, PdbReply, PodReply
from auditor.core.shapes.kube import BindingReply, ConfigMapReply, NodeReply
from auditor.core.stacks import Stack

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Reply: TypeAlias = Mapping[str, Any]  # of any shape
CONTROL_PLANE = ""  # the key of a cluster's own updates


@dataclass(frozen=True)
class Read(Generic[T_co]):
    """The outcome of one read. Only "absent" means that the thing is not there."""

    state: Literal["value", "absent", "unread", "skipped", "not-asked"]
    value: T_co | None = None
    call: str = ""  # if unread: `eks:DescribeNodegroup`, `aws-auth`, `nodes`, `configz`
    reason: str = ""
    code: str = ""  # if unread: the service's error code, or Kubernetes' HTTP status

    @property
    def asked(self) -> bool:
        """False if a check that wants this read must state a Need for it."""
        return self.state != "not-asked"

    @property
    def absent(self) -> bool:
        return self.state == "absent"

    @property
    def known(self) -> bool:
        return self.state in ("value", "absent")


ABSENT: Read[Any] = Read("absent")
SKIPPED: Read[Any] = Read("skipped")
NOT_ASKED: Read[Any] = Read("not-asked")
NOT_COLLECTED: Read[Any] = Read("unread", reason="the snapshot does not hold it")


def read_of(section: Mapping[Any, Read[T]], key: object) -> Read[T]:
    """Return a read that the section should hold, so that one which it lacks is unread."""
    return section.get(key, NOT_COLLECTED)


@dataclass(frozen=True)
class Secret:
    """Where a credential stood in user data."""

    line: int
    kind: str  # "a password", "an AWS secret key"


@dataclass(frozen=True)
class UserData:
    """User data after its one decoding, with each secret replaced by a salted digest."""

    text: str
    size: int  # in bytes, as EC2 counts it
    layers: tuple[str, ...] = ()  # what was unwrapped, outermost first: "gzip", "base64"
    secrets: tuple[Secret, ...] = ()
    unreadable: str | None = None  # why `text` is not the whole of it
    damaged: bool = field(default=False, repr=False)  # so that the node cannot unpack it either


@dataclass(frozen=True)
class Template:
    """A launch template with the versions that matter: those in use, the default and the latest."""

    id: str
    name: str
    default: int
    latest: int
    versions: dict[int, Read[TemplateVersionReply]]


@dataclass(frozen=True)
class OlderVersion:
    """A template version that nothing uses any more, and that was read by itself."""

    reply: TemplateVersionReply
    user_data: UserData | None = None


@dataclass(frozen=True, kw_only=True)
class VpcParts:
    """What decides whether an instance in a VPC reaches the cluster and AWS."""

    dhcp_options: Read[list[vpc.DhcpOptionsReply]]
    subnets: Read[list[vpc.SubnetReply]]
    route_tables: Read[list[vpc.RouteTableReply]]
    nat_gateways: Read[list[vpc.NatGatewayReply]]
    security_groups: Read[list[vpc.SecurityGroupReply]]
    acls: Read[list[vpc.NetworkAclReply]]
    endpoints: Read[list[vpc.VpcEndpointReply]]


def reads_in(section: object) -> Iterator[Read[Any]]:
    """Yield every read of a section, with those that other reads hold."""
    if isinstance(section, Read):
        yield section
        yield from reads_in(section.value)
    elif isinstance(section, Template):
        yield from reads_in(section.versions)
    elif isinstance(section, VpcParts):
        yield from vars(section).values()
    elif isinstance(section, dict):
        for item in section.values():
            if isinstance(item, Read):
                yield from reads_in(item)


def version_key(template_id: str, number: int) -> str:
    """Return the key of an OlderVersion."""
    return f"{template_id}/{number}"


@dataclass(frozen=True, kw_only=True)
class ClusterSnapshot:
    """All that was read of one cluster.

    Every release reads the sections that default to NOT_COLLECTED, so a file that lacks one has a
    gap. A new section is a Topic, or defaults to NOT_ASKED: a file that lacks it has it skipped.
    """

    place: Place
    via: tuple[str, ...] = ("",)  # the `Target.identity` of each target that selected it
    caller: str = ""  # the auditor's own ARN
    skipped: tuple[str, ...] = ()  # values of `--skip`, and topics that a replay does not hold

    cluster: Read[ClusterReply] = NOT_COLLECTED
    nodegroups: Read[dict[str, Read[NodegroupReply]]] = NOT_COLLECTED
    fargate_profiles: Read[dict[str, Read[FargateProfileReply]]] = NOT_COLLECTED
    # By ARN. The entries are absent in CONFIG_MAP mode.
    access_entries: Read[dict[str, Read[AccessEntryReply]]] = NOT_COLLECTED
    access_policies: dict[str, Read[list[AccessPolicyReply]]] = field(default_factory=dict)

    aws_auth: Read[ConfigMapReply] = NOT_COLLECTED
    nodes: Read[list[NodeReply]] = NOT_COLLECTED
    # The pools, classes and claims, by the plural of each kind that the cluster serves.
    karpenter: Read[dict[str, Read[list[KarpenterReply]]]] = NOT_ASKED

    asgs: Read[list[AsgReply]] = NOT_COLLECTED  # of managed and self-managed groups
    scheduled_actions: Read[list[ScheduledActionReply]] = NOT_COLLECTED
    instances: Read[list[InstanceReply]] = NOT_COLLECTED  # pending or running
    # By id, or by name if a group gives no id.
    templates: dict[str, Read[Template]] = field(default_factory=dict)
    launch_configurations: dict[str, Read[LaunchConfigurationReply]] = field(default_factory=dict)
    images: dict[str, Read[ImageReply]] = field(default_factory=dict)
    user_data: dict[str, UserData] = field(default_factory=dict)

    # IAM names are not case-sensitive, so these go by the name in lower case, without a path.
    roles: dict[str, Read[RoleReply]] = field(default_factory=dict)
    users: dict[str, Read[UserReply]] = field(default_factory=dict)
    instance_profiles: dict[str, Read[InstanceProfileReply]] = field(default_factory=dict)

    # One section for each Topic of core/needs.py.
    updates: dict[str, Read[list[UpdateReply]]] = field(default_factory=dict)
    refreshes: dict[str, Read[list[RefreshReply]]] = field(default_factory=dict)
    kubelet_configs: dict[str, Read[dict[str, Any]]] = field(default_factory=dict)
    admin_bindings: dict[str, Read[list[BindingReply]]] = field(default_factory=dict)
    last_launches: dict[str, Read[ActivityReply]] = field(default_factory=dict)
    consoles: dict[str, Read[list[ConsoleLineReply]]] = field(default_factory=dict)
    role_policies: dict[str, Read[list[AttachedPolicyReply]]] = field(default_factory=dict)
    named_asgs: dict[str, Read[list[AsgReply]]] = field(default_factory=dict)
    calls: dict[str, Read[CallReply]] = field(default_factory=dict)
    older_versions: dict[str, Read[OlderVersion]] = field(default_factory=dict)
    addons: dict[str, Read[dict[str, Read[AddonReply]]]] = field(default_factory=dict)
    addon_names: dict[str, Read[list[str]]] = field(default_factory=dict)
    vpcs: dict[str, Read[VpcParts]] = field(default_factory=dict)
    stacks: dict[str, Read[Stack]] = field(default_factory=dict)
    calendar: dict[str, Read[ClusterVersionReply]] = field(default_factory=dict)
    pods: dict[str, Read[list[PodReply]]] = field(default_factory=dict)
    disruption_budgets: dict[str, Read[list[PdbReply]]] = field(default_factory=dict)

    @property
    def partition(self) -> str | None:
        """The partition in the cluster's ARN, such as `aws-cn`."""
        arn = (self.cluster.value or {}).get("arn", "")
        return "".join(arn.split(":")[1:2]) or None


@dataclass(frozen=True)
class Listing:
    """Every cluster of a region. It tells a deleted cluster from one that was left out."""

    account: str
    region: str
    clusters: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """All that one run read."""

    taken_at: datetime
    clusters: tuple[ClusterSnapshot, ...] = ()
    listings: tuple[Listing, ...] = ()
    # Those above any one cluster's reads: credentials, a listing, a cluster that was not found.
    gaps: tuple[Gap, ...] = ()
