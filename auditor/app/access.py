"""Who can get into each cluster."""

from dataclasses import replace

from auditor.app.pipeline import Fleet, report_on
from auditor.app.purposes import ACCESS, skipped_sources
from auditor.config.file import Config
from auditor.core.access_report import AccessReport
from auditor.model.access.listing import list_cluster


def list_access(
    fleet: Fleet, config: Config | None = None, *, admins_only: bool = False
) -> AccessReport:
    """Return the principals of every cluster, or only those that are or may be admins."""
    accesses = [cluster.access for cluster in fleet.clusters]
    return AccessReport(
        taken_at=fleet.snapshot.taken_at,
        clusters=[
            replace(
                list_cluster(access, admins_only=admins_only),
                skipped=skipped_sources(access.snapshot, ACCESS),
            )
            for access in accesses
        ],
        gaps=list(report_on(accesses, gaps=fleet.gaps, config=config).gaps),
        admins_only=admins_only,
    )
