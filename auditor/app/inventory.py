"""What runs in each cluster."""

from dataclasses import replace

from auditor.app.pipeline import Fleet, inventory_of, report_on
from auditor.app.purposes import INVENTORY, skipped_sources
from auditor.config.file import Config
from auditor.core.report import Coverage, Report


def take_inventory(fleet: Fleet, config: Config | None = None) -> Report:
    """Return a Report with the inventory and what could not be read for it, and no findings."""
    clusters = [
        Coverage(place=cluster.place, skipped=skipped_sources(cluster.snapshot, INVENTORY))
        for cluster in fleet.clusters
    ]
    report = report_on((), clusters=clusters, gaps=fleet.gaps, notes=fleet.notes, config=config)
    return replace(report, taken_at=fleet.snapshot.taken_at, inventory=inventory_of(fleet))
