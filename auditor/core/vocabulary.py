"""The settings of each kind of resource: how each compares, its default, and where it shows."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, TypeAlias, get_args

from auditor.core.settings import Json


class ValueType(Enum):
    """How two spellings of a value are told to be the same."""

    TEXT = auto()  # `true` is `"true"`, and a list keeps its order
    SET = auto()
    QUANTITY = auto()  # `1Gi` is `1024Mi`
    DURATION = auto()  # `5m` is `300s`
    ROLE_ARN = auto()  # neither the path nor the case counts
    ENDPOINT = auto()
    RUNTIME = auto()  # `docker` is `dockerd`


@dataclass(frozen=True)
class Term:
    """One row of a vocabulary, for the settings whose whole name fits a regular expression."""

    pattern: str
    type: ValueType = ValueType.TEXT
    default: Json = None  # what holds where nothing sets it
    on_node: bool = False  # the Node object shows it
    added_by_tools: bool = False  # so it is no drift that nobody declares it


class Vocabulary:
    """The terms of one kind of resource. The first that fits a name counts."""

    def __init__(self, *terms: Term) -> None:
        self.terms = terms
        self._by_setting: dict[str, Term] = {}

    def __getitem__(self, setting: str) -> Term:
        if setting not in self._by_setting:
            fitting = (term for term in self.terms if re.fullmatch(term.pattern, setting))
            self._by_setting[setting] = next(fitting, Term(".*"))
        return self._by_setting[setting]


OTHER_DATA = "launchTemplate.data"  # holds a template's fields that have no setting of their own
CPU_CREDITS = f"{OTHER_DATA}.CreditSpecification.CpuCredits"
ASG_OPTIONS = "autoScaling"  # holds an ASG's own fields that have no setting of their own
TARGET_GROUPS = f"{ASG_OPTIONS}.TargetGroupARNs"
PROPAGATED = f"{ASG_OPTIONS}.PropagateAtLaunch"  # by the key of a tag
SUSPENDED = "suspendedProcesses"
UNJUDGED_PROCESSES = ("AZRebalance",)  # which people and tools suspend as a matter of course
FARGATE_PROFILES = "fargateProfiles"
PRESENT = "present"  # the value of `fargateProfiles.NAME`

# `5m` is five minutes or five thousandths, so the setting's name decides.
_OF_TIME = r".*(Age|(?i:period|frequency|timeout|ttl|interval|duration)).*"
_TOOL_LABELS = r"labels\.(eks\.amazonaws\.com/.*|alpha\.eksctl\.io/.*|node-lifecycle)"

NODE_SETTINGS = Vocabulary(
    Term("instanceTypes|subnets|securityGroups", ValueType.SET),
    Term(rf"{SUSPENDED}|{TARGET_GROUPS}|remoteAccess\.sourceSecurityGroups", ValueType.SET),
    Term(r"updateConfig\.updateStrategy", default="DEFAULT"),
    Term(r"autoScaling\.MaxInstanceLifetime", default=0),
    Term(r"autoScaling\.(CapacityRebalance|NewInstancesProtectedFromScaleIn)", default=False),
    Term(r"autoScaling\..*\.CapacityReservationPreference", default="default"),
    Term(r"autoScaling\.WarmPoolConfiguration\.MinSize", default=0),
    Term(r"nodeRepairConfig\.enabled", default=False),
    Term(r"instancesDistribution\.OnDemandBaseCapacity", default=0),
    Term(r"instancesDistribution\.OnDemandPercentageAboveBaseCapacity", default=100),
    Term(r"instancesDistribution\.SpotAllocationStrategy", default="lowest-price"),
    Term(r"instancesDistribution\.OnDemandAllocationStrategy", default="prioritized"),
    Term(r"instancesDistribution\.SpotInstancePools", default=2),
    Term(
        r"(instancesDistribution\.Spot|launchTemplate\..*\.)MaxPrice",
        ValueType.QUANTITY,
        default="",
    ),
    Term(r"(autoScaling|launchTemplate)\..*\.InstanceRequirements\..*\.Min", default=0),
    Term(r"(autoScaling|launchTemplate)\..*\.InstanceRequirements\..*", ValueType.SET),
    Term("nodeRole", ValueType.ROLE_ARN),
    Term("runtime", ValueType.RUNTIME, on_node=True),
    Term(r"cluster\.endpoint", ValueType.ENDPOINT),
    Term(_TOOL_LABELS, on_node=True, added_by_tools=True),
    Term(r"(labels|taints)\..*", on_node=True),
    Term(r"kubelet\.maxPods", ValueType.QUANTITY, on_node=True),
    Term(r"kubelet\.allowedUnsafeSysctls", ValueType.SET),
    Term(r"(kubelet|bottlerocket)\..*[Vv]ersion.*"),  # 1.30 is not 1.3
    Term(rf"(kubelet|bottlerocket)\.{_OF_TIME}", ValueType.DURATION),
    Term(r"(kubelet|bottlerocket)\..*", ValueType.QUANTITY),
    Term(r"volumes\..*\.encrypted", default=False),
    Term(r"volumes\..*\.iops", default=3000),
    Term(r"volumes\..*\.throughput", default=125),
    Term(r"launchTemplate\.data\.NetworkInterfaces\.\d+\.\w+(Index|Count)", default=0),
    Term(r"launchTemplate\.data\.MetadataOptions\.HttpEndpoint", default="enabled"),
    Term(r"launchTemplate\.data\.(Monitoring|.*Options)\.Enabled", default=False),
    Term(r"launchTemplate\.data\.(DisableApi.*|EbsOptimized)", default=False),
    Term(r"launchTemplate\.data\.MetadataOptions\..*(Ipv6|Tags)", default="disabled"),
    Term(r"launchTemplate\.data\..*\.(Tenancy|AutoRecovery)", default="default"),
    Term(r"launchTemplate\.data\..*\.CapacityReservationPreference", default="open"),
    Term(r"launchTemplate\.data\..*\.InterfaceType", default="interface"),
    Term(r"launchTemplate\.data\..*\.(Configured|EnableResourceNameDns.*)", default=False),
    Term(r"launchTemplate\.data\..*\.(EnaSrdEnabled|PrimaryIpv6)", default=False),
    Term(r"launchTemplate\.data\..*\.(AmdSevSnp|NestedVirtualization)", default="disabled"),
    Term(r"launchTemplate\.data\..*\.BandwidthWeighting", default="default"),
    Term(r"launchTemplate\.data\..*\.InstanceInterruptionBehavior", default="terminate"),
    Term(r"launchTemplate\.data\.InstanceInitiatedShutdownBehavior", default="stop"),
)

POOL_SETTINGS = Vocabulary(
    Term(r"requirements\..*|.*SelectorTerms|disruption\.budgets(\.reasons)?", ValueType.SET),
    Term(r"limits\..*", ValueType.QUANTITY),
    Term(r"(disruption\.)?(expire|consolidate)After|terminationGracePeriod", ValueType.DURATION),
    Term(r"disruption\.budgets\.duration", ValueType.DURATION),
    Term(r"detailedMonitoring|volumes\..*\.rootVolume", default=False),
    *NODE_SETTINGS.terms,
)
"""Of pools and their classes."""

PRINCIPAL_SETTINGS = Vocabulary(
    Term("groups|policies", ValueType.SET),
    Term("type", default="STANDARD"),
)

AuthenticationMode: TypeAlias = Literal["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]
LogType: TypeAlias = Literal["api", "audit", "authenticator", "controllerManager", "scheduler"]
AUTHENTICATION_MODES: tuple[str, ...] = get_args(AuthenticationMode)  # in the one order of change
LOG_TYPES: tuple[str, ...] = get_args(LogType)

CLUSTER_SETTINGS = Vocabulary(
    Term("version|authenticationMode"),
    Term(r"endpoint\.(public|private)"),
    Term(r"endpoint\.publicCidrs|logging", ValueType.SET),
    Term(r"fargateProfiles\..*\.(selectors|subnets)", ValueType.SET),
    Term(r"fargateProfiles\..*\.podExecutionRole", ValueType.ROLE_ARN),
)

ADDON_SETTINGS = Vocabulary(Term("version"), Term(r"configuration\..*"))

ALL_SETTINGS = Vocabulary(
    *POOL_SETTINGS.terms, *PRINCIPAL_SETTINGS.terms, *CLUSTER_SETTINGS.terms, *ADDON_SETTINGS.terms
)
"""For what names a setting without its kind of resource, as an ignore does."""
