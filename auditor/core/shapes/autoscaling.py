"""What is kept of Auto Scaling's replies."""

from typing import Any, Required

from typing_extensions import TypedDict

from auditor.core.shapes import IsoTime, VersionText, kept_whole
from auditor.core.shapes.ec2 import LaunchReply, TagReply


@kept_whole
class TemplateSpecReply(TypedDict, total=False):
    LaunchTemplateId: str
    LaunchTemplateName: str
    Version: VersionText


@kept_whole
class OverrideReply(TypedDict, total=False):
    InstanceType: str
    ImageId: str
    LaunchTemplateSpecification: TemplateSpecReply


class MixedTemplateReply(TypedDict, total=False):
    LaunchTemplateSpecification: TemplateSpecReply
    Overrides: list[OverrideReply]


class MixedPolicyReply(TypedDict, total=False):
    LaunchTemplate: MixedTemplateReply
    InstancesDistribution: dict[str, Any]


class AsgInstanceReply(TypedDict, total=False):
    InstanceId: Required[str]
    LifecycleState: Required[str]
    InstanceType: str
    ImageId: str
    HealthStatus: str
    WeightedCapacity: str
    LaunchTemplate: TemplateSpecReply
    LaunchConfigurationName: str


class AsgTagReply(TagReply, total=False):
    PropagateAtLaunch: bool


class SuspendedProcessReply(TypedDict, total=False):
    ProcessName: Required[str]
    SuspensionReason: str


class AsgReply(TypedDict, total=False):
    AutoScalingGroupName: Required[str]
    MinSize: Required[int]
    MaxSize: Required[int]
    DesiredCapacity: Required[int]
    AutoScalingGroupARN: str
    CreatedTime: IsoTime
    Status: str
    VPCZoneIdentifier: str
    HealthCheckType: str
    DefaultCooldown: int  # always given, so it tells a snapshot that would hold the next two
    PlacementGroup: str
    CapacityReservationSpecification: dict[str, Any]
    TargetGroupARNs: list[str]
    MaxInstanceLifetime: int
    CapacityRebalance: bool
    NewInstancesProtectedFromScaleIn: bool
    LaunchConfigurationName: str
    LaunchTemplate: TemplateSpecReply
    MixedInstancesPolicy: MixedPolicyReply
    SuspendedProcesses: list[SuspendedProcessReply]
    WarmPoolConfiguration: dict[str, Any]
    WarmPoolSize: int
    Instances: list[AsgInstanceReply]
    Tags: list[AsgTagReply]


@kept_whole
class LaunchConfigurationReply(LaunchReply, total=False):
    LaunchConfigurationName: str
    CreatedTime: IsoTime
    IamInstanceProfile: str
    SpotPrice: str


class ScheduledActionReply(TypedDict, total=False):
    AutoScalingGroupName: Required[str]
    ScheduledActionName: str
    Recurrence: str
    StartTime: IsoTime
    EndTime: IsoTime
    TimeZone: str
    MinSize: int
    MaxSize: int
    DesiredCapacity: int


class RefreshReply(TypedDict, total=False):
    Status: Required[str]
    InstanceRefreshId: str
    AutoScalingGroupName: str
    StatusReason: str
    StartTime: IsoTime
    EndTime: IsoTime
    PercentageComplete: int


class ActivityReply(TypedDict, total=False):
    StatusCode: Required[str]
    StartTime: Required[IsoTime]
    Description: str
    StatusMessage: str
