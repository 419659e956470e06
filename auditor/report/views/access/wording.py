"""What the review says in every format for people. None of it is escaped for any format."""

from collections import defaultdict
from dataclasses import dataclass

from auditor.core.access_report import AccessReport, ApiModeLoss, ListedCluster, ListedPrincipal
from auditor.core.findings import Place
from auditor.core.fixes import Command
from auditor.core.text import count
from auditor.report.wording import one_line

ADMIN = {True: "yes", False: "no", None: "unknown"}
LOSSES_UNKNOWN = (
    "Who would lose access in API mode cannot be told while aws-auth is malformed, or a source "
    "is not read. Put that right, and run this again."
)
NO_LOSSES = "Nobody would lose access in API mode."
RUN_AGAIN = "Then run this again: EKS makes some access entries itself."


@dataclass(frozen=True)
class SwitchStep:
    """One step of leaving aws-auth, and the lines of shell that take it."""

    text: str
    script: str = ""


def summary(report: AccessReport) -> str:
    """Return `2 admins among 9 principals in 3 clusters.` Each principal counts once."""
    listed = [principal for cluster in report.clusters for principal in cluster.principals]
    admins = {principal.identity for principal in listed if principal.admin}
    unknown = {principal.identity for principal in listed if principal.admin is None} - admins
    text = count(len(admins), "admin")
    if unknown:
        text += f", and {len(unknown)} more who may be,"
    if not report.admins_only:
        text += f" among {count(len({principal.identity for principal in listed}), 'principal')}"
    text += f" in {count(len(report.clusters), 'cluster')}."
    if not is_complete(report):
        text += " Incomplete: not everything was read."
    return text


def is_complete(report: AccessReport) -> bool:
    """Return whether no read failed, and none that would list principals was skipped."""
    return not report.gaps and all(cluster.complete for cluster in report.clusters)


def admins_of_fleet(report: AccessReport) -> list[tuple[ListedPrincipal, list[Place]]]:
    """Return the admins and then those who may be, each with its clusters. One cluster has none."""
    if len(report.clusters) < 2:
        return []
    first: dict[tuple[int, str], ListedPrincipal] = {}
    places: dict[tuple[int, str], list[Place]] = defaultdict(list)
    for cluster in report.clusters:
        for principal in cluster.principals:
            if principal.admin is not False:
                first.setdefault((principal.rank, principal.identity), principal)
                places[principal.rank, principal.identity].append(cluster.place)
    return [(first[key], places[key]) for key in sorted(first)]


def mode_of(cluster: ListedCluster) -> str:
    """Return the cluster's authentication mode."""
    return cluster.mode or "mode not read"


def none_listed(report: AccessReport) -> str:
    """Return what stands in place of a cluster's empty list."""
    if report.admins_only:
        return "No mapping that was read makes an admin."
    return "No mapping was found."


def mapped_by(principal: ListedPrincipal) -> str:
    """Return the mapping that wins: `mapRoles:4`, or `access entry`."""
    if principal.mapping.line:
        return f"{principal.mapping.via}:{principal.mapping.line}"
    if principal.overrides:
        return f"access entry, over {principal.overrides.via}"
    if principal.mapping.type:
        return "access entry"
    return principal.mapping.via


def _wrapped(command: Command) -> str:
    return Command.of(*map(one_line, command.words)).wrapped().lstrip()


def switch_steps(report: AccessReport) -> list[tuple[Place, list[SwitchStep]]]:
    """Return the steps of each cluster that still reads aws-auth. A list of admins has none."""
    if report.admins_only:
        return []
    clusters = [cluster for cluster in report.clusters if cluster.can_switch]
    return [(cluster.place, _steps(cluster)) for cluster in clusters]


def _steps(cluster: ListedCluster) -> list[SwitchStep]:
    if cluster.losses is None:
        return [SwitchStep(LOSSES_UNKNOWN)]
    steps = []
    if cluster.first_step:
        text = (
            "First turn access entries on, and wait for that. It cannot be undone, and aws-auth "
            f"keeps working. {RUN_AGAIN}"
        )
        steps.append(SwitchStep(text, _wrapped(cluster.first_step)))
    if cluster.losses:
        who = count(len(cluster.losses), "principal")
        text = f"In API mode, {who} would lack what aws-auth gives. To prevent it:"
        scripts = [_script(loss) for loss in cluster.losses]
        steps.append(SwitchStep(text, "\n\n".join(scripts)))
    elif cluster.last_step:
        text = f"{NO_LOSSES} This switches to it, and cannot be undone:"
        steps.append(SwitchStep(text, _wrapped(cluster.last_step)))
    else:
        steps.append(SwitchStep(NO_LOSSES))
    return steps


def _script(loss: ApiModeLoss) -> str:
    comments = [f"# {one_line(comment)}" for comment in (loss.name, *loss.notes)]
    return "\n".join([*comments, *map(_wrapped, loss.commands)])
