"""What changed between two snapshots, or since one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from auditor.app.load import Progress, load_fleet
from auditor.app.pipeline import Fleet
from auditor.app.purposes import CONFIGURATION
from auditor.app.request import Request
from auditor.config.file import Config
from auditor.core.changes import Area, ChangeReport, ResourceChange, Uncompared
from auditor.core.errors import InputError
from auditor.core.findings import Gap, GapSource, Place
from auditor.core.settings import HOLE, Json
from auditor.core.snapshot import Snapshot
from auditor.core.targets import Target
from auditor.model.changes import cluster_changes
from auditor.model.changes.recorder import ChangeRecorder, Difference
from auditor.model.cluster import Cluster
from auditor.model.selection import all_listed, matching


def diff_snapshots(
    request: Request, old: str, new: str | None = None, progress: Progress | None = None
) -> ChangeReport:
    """Compare the snapshot `old` with the snapshot `new`, or else with the live clusters."""
    if old == new == "-":
        raise InputError("only one input can be `-`, standard input")
    before = _load_saved(request, old)
    if new:
        after = _load_saved(request, new)
    else:
        live = _as_saved(request, before.snapshot)
        # What a stack kept out of the snapshot must not show on the live side.
        texts = [data for each in before.snapshot.clusters for data in each.user_data.values()]
        has_secrets = any(HOLE in data.text for data in texts)
        after = load_fleet(live, replace(CONFIGURATION, with_stacks=has_secrets), progress)

    differences = list(_differences(before, after))
    changes = [item for item in differences if isinstance(item, ResourceChange)]
    changes.sort(key=lambda change: (list(Area).index(change.area), not change.makes_admin))
    held_before = {cluster.place for cluster in before.clusters}
    compared = [cluster.place for cluster in after.clusters if cluster.place in held_before]

    gaps = _failed_reads(before, old, after) + _failed_reads(after, new or "live", before)
    gaps += _not_found(request.clusters, [*compared, *(change.place for change in changes)])
    notes = [*before.notes, *after.notes]
    if before.snapshot.taken_at > after.snapshot.taken_at:
        notes.append(f"{old} is the later of the two, so each change reads backwards.")
    return ChangeReport(
        since=before.snapshot.taken_at,
        until=after.snapshot.taken_at,
        clusters=tuple(compared),
        changes=tuple(changes),
        uncompared=tuple(item for item in differences if isinstance(item, Uncompared)),
        gaps=tuple(gaps),
        notes=tuple(dict.fromkeys(notes)),
    )


def _load_saved(request: Request, file: str) -> Fleet:
    """Return all of a snapshot that the flags select. The config's targets are for live reads."""
    saved = replace(request, config=None, profiles=(), snapshot=file)
    return load_fleet(saved, replace(CONFIGURATION, with_stacks=False))


def _as_saved(request: Request, saved: Snapshot) -> Request:
    """Return the request less its intent. Where it does not say what to read, the snapshot does."""
    held = [cluster.place for cluster in saved.clusters]
    listings = [Place(listing.account, listing.region) for listing in saved.listings]
    names: tuple[str, ...] = ()  # all, so that a new cluster is seen
    if set(all_listed(saved)) - set(held):
        names = tuple(dict.fromkeys(place.cluster or "" for place in held))

    def as_saved(target: Target) -> Target:
        own = [place for place in (*listings, *held) if target.account in (None, place.account)]
        regions = tuple(dict.fromkeys(place.region or "" for place in own))
        return replace(
            target, intent=(), regions=target.regions or regions, clusters=target.clusters or names
        )

    config = Config(targets=tuple(map(as_saved, request.targets)))
    return replace(request, config=config, clusters=(), regions=(), profiles=(), role_arns=())


def _differences(before: Fleet, after: Fleet) -> Iterator[Difference]:
    earlier = {cluster.place: cluster for cluster in before.clusters}
    later = {cluster.place: cluster for cluster in after.clusters}
    for place in sorted({*earlier, *later}, key=lambda place: place.sort_key):
        old, new = earlier.get(place), later.get(place)
        if old and new:
            yield from cluster_changes(old, new)
        elif new and _is_absent(place, before.snapshot):
            yield _recorder(new).added(_main_settings(new))
        elif old and _is_absent(place, after.snapshot):
            yield _recorder(old).removed(_main_settings(old))
        else:
            yield Uncompared(place, "the whole cluster")


def _main_settings(cluster: Cluster) -> dict[str, Json]:
    settings: dict[str, Json] = {"version": cluster.control_plane.version}
    access = cluster.access
    if admins := [grant.arn for grant in access.effective.values() if access.is_admin(grant)]:
        settings["admins"] = sorted(admins)
    return settings


def _recorder(cluster: Cluster) -> ChangeRecorder:
    return ChangeRecorder(cluster.place, Area.CLUSTER, cluster.control_plane.resource)


def _is_absent(place: Place, snapshot: Snapshot) -> bool:
    """Only a listing of its region tells that a cluster is not there, and was not left out."""
    return any(
        (listing.account, listing.region) == (place.account, place.region)
        and place.cluster not in listing.clusters
        for listing in snapshot.listings
    )


def _failed_reads(fleet: Fleet, name: str, other: Fleet) -> list[Gap]:
    """Return one side's gaps. A cluster that it did not find may be one that came or went."""
    unpaired = {cluster.place for cluster in fleet.clusters}
    unpaired -= {cluster.place for cluster in other.clusters}
    return [
        replace(gap, reason=f"{gap.reason} ({name})")
        for gap in fleet.gaps
        if gap.source is not GapSource.SELECTION and gap.place not in unpaired
    ]


def _not_found(globs: Sequence[str], judged: Sequence[Place]) -> Iterator[Gap]:
    """Yield a gap where nothing that was asked for could be compared, which is no "no change"."""
    for glob in globs or ["*"]:
        if not matching(judged, glob):
            what = f"cluster {glob}"
            if glob == "*":
                what = "clusters"
            yield Gap(source=GapSource.SELECTION, what=what, reason="none is on both sides")
