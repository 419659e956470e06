"""What is kept of EKS's replies."""

from typing import Any, Required

from typing_extensions import TypedDict

from auditor.core.shapes import IsoTime, VersionText, kept_whole
from auditor.core.shapes.kube import TaintReply


class HealthIssueReply(TypedDict, total=False):
    code: str
    message: str
    resourceIds: list[str]


class HealthReply(TypedDict, total=False):
    issues: list[HealthIssueReply]


@kept_whole
class AuthorityReply(TypedDict, total=False):
    data: str


@kept_whole
class AccessConfigReply(TypedDict, total=False):
    authenticationMode: str


@kept_whole
class ComputeConfigReply(TypedDict, total=False):
    enabled: bool
    nodeRoleArn: str
    nodePools: list[str]


@kept_whole
class VpcConfigReply(TypedDict, total=False):
    vpcId: str
    subnetIds: list[str]
    securityGroupIds: list[str]
    clusterSecurityGroupId: str
    endpointPublicAccess: bool
    endpointPrivateAccess: bool
    publicAccessCidrs: list[str]


class LogSetupReply(TypedDict, total=False):
    types: list[str]
    enabled: bool


class LoggingReply(TypedDict, total=False):
    clusterLogging: list[LogSetupReply]


class ClusterReply(TypedDict, total=False):
    name: str
    arn: str
    id: str
    status: str
    createdAt: IsoTime
    version: str
    platformVersion: str
    endpoint: str
    certificateAuthority: AuthorityReply
    roleArn: str
    accessConfig: AccessConfigReply
    computeConfig: ComputeConfigReply
    kubernetesNetworkConfig: dict[str, Any]
    resourcesVpcConfig: VpcConfigReply
    remoteNetworkConfig: dict[str, Any]
    outpostConfig: dict[str, Any]
    logging: LoggingReply
    health: HealthReply


class ClusterVersionReply(TypedDict, total=False):
    clusterVersion: Required[str]
    endOfStandardSupportDate: IsoTime
    endOfExtendedSupportDate: IsoTime


class AddonReply(TypedDict, total=False):
    addonName: str
    addonVersion: str
    status: str
    configurationValues: str  # JSON, with digests for the texts that may be secrets
    health: HealthReply


class ScalingReply(TypedDict, total=False):
    minSize: Required[int]
    maxSize: Required[int]
    desiredSize: int


class GroupTemplateReply(TypedDict, total=False):
    id: str
    name: str
    version: VersionText


class RemoteAccessReply(TypedDict, total=False):
    ec2SshKey: str
    sourceSecurityGroups: list[str]


class AsgNameReply(TypedDict, total=False):
    name: str


class GroupResourcesReply(TypedDict, total=False):
    autoScalingGroups: list[AsgNameReply]


@kept_whole
class NodegroupReply(TypedDict, total=False):
    nodegroupName: Required[str]
    scalingConfig: Required[ScalingReply]
    status: str
    createdAt: IsoTime
    modifiedAt: IsoTime
    version: str
    releaseVersion: str
    amiType: str
    capacityType: str
    nodeRole: str
    instanceTypes: list[str]
    subnets: list[str]
    labels: dict[str, str]
    tags: dict[str, str]
    taints: list[TaintReply]
    diskSize: int
    remoteAccess: RemoteAccessReply
    launchTemplate: GroupTemplateReply
    resources: GroupResourcesReply
    health: HealthReply


class FargateSelectorReply(TypedDict, total=False):
    namespace: str
    labels: dict[str, str]


class FargateProfileReply(TypedDict, total=False):
    fargateProfileName: str
    status: str
    createdAt: IsoTime
    podExecutionRoleArn: str
    subnets: list[str]
    selectors: list[FargateSelectorReply]


class AccessEntryReply(TypedDict, total=False):
    principalArn: str
    type: str
    username: str
    kubernetesGroups: list[str]
    createdAt: IsoTime
    modifiedAt: IsoTime


class AccessScopeReply(TypedDict, total=False):
    type: str
    namespaces: list[str]


class AccessPolicyReply(TypedDict, total=False):
    policyArn: Required[str]
    accessScope: AccessScopeReply
    associatedAt: IsoTime
    modifiedAt: IsoTime


class UpdateReply(TypedDict, total=False):
    id: str
    type: Required[str]
    status: Required[str]
    createdAt: Required[IsoTime]
    errors: list[dict[str, Any]]
