"""From targets to the clusters that this run reads, and with whose credentials."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from auditor.collectors.clients.endpoint import Deadline
from auditor.collectors.clients.errors import CallError, attempt
from auditor.collectors.clients.login import CREDENTIALS, Login
from auditor.collectors.clients.parallel import by_key, each
from auditor.collectors.shards import shard_of
from auditor.core.findings import Gap, GapSource, Place
from auditor.core.snapshot import Listing, Read
from auditor.core.targets import ALL_REGIONS, Target
from auditor.core.text import near_miss, series

_LOGINS_AT_ONCE = 32  # each is a call or two, and a silent one should hold up no other
_NO_REGION = "no region is set; pass --region, or set AWS_REGION or the profile's region"


@dataclass(frozen=True, eq=False)
class RegionBatch:
    """The clusters of one region that are read together."""

    login: Login
    account: str
    region: str
    skip: frozenset[str]
    via: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by cluster


@dataclass
class Discovery:
    """The clusters to read, all that were seen, and what stood in the way."""

    batches: list[RegionBatch]
    listings: list[Listing]
    gaps: list[Gap]


class _Account:
    """The account behind targets that share their credentials, with the clusters of its regions."""

    def __init__(self, targets: list[Target], login: Login) -> None:
        self.targets = targets
        self.login = login
        self.id = login.caller().split(":")[4]
        self._enabled: Read[list[str]] = Read("value", [])
        if any(ALL_REGIONS in target.regions for target in targets):
            self._enabled = attempt(self._enabled_regions)
        regions = [region for target in targets for region in self._regions(target)]
        self._clusters = by_key(self._list_clusters, regions)

    def listings(self) -> Iterator[Listing]:
        for region, read in self._clusters.items():
            if read.value is not None:
                yield Listing(self.id, region, tuple(sorted(read.value)))

    def gaps(self) -> Iterator[Gap]:
        for region, read in [(None, self._enabled), *self._clusters.items()]:
            if not read.known:
                yield Gap(what=read.call, reason=read.reason, place=Place(self.id, region))
        for target in self.targets:
            yield from self._not_found(target)

    def selected(self, target: Target) -> Iterator[tuple[str, str]]:
        """Yield the region and the name of each cluster that the target asks for."""
        for region in self._regions(target):
            names = self._clusters[region].value
            if names is None:  # a role that may not list clusters may still describe named ones
                names = [name for name in target.clusters if not set(name) & set("*?[")]
            for name in names:
                if any(fnmatchcase(name, pattern) for pattern in target.clusters or ["*"]):
                    yield region, name

    def _enabled_regions(self) -> list[str]:
        regions = self.login.aws(self.login.home).get("ec2:DescribeRegions")
        return sorted(region["RegionName"] for region in regions)

    def _list_clusters(self, region: str) -> Read[list[str]]:
        return attempt(lambda: self.login.aws(region).items("eks:ListClusters"))

    def _regions(self, target: Target) -> list[str]:
        regions = [region for region in target.regions if region != ALL_REGIONS]
        if ALL_REGIONS in target.regions:
            regions += self._enabled.value or []
        if not target.regions and self.login.default_region:
            regions.append(self.login.default_region)
        return list(dict.fromkeys(regions))

    def _not_found(self, target: Target) -> Iterator[Gap]:
        regions = self._regions(target)
        reads = [self._clusters[region] for region in regions]
        where = series(regions)
        if ALL_REGIONS in target.regions:
            reads.append(self._enabled)
            where = "any enabled region"
        if not all(read.known for read in reads):
            return  # the failed list is the gap
        if not regions:
            yield _selection_gap("region", _NO_REGION, Place(self.id))
            return
        names = sorted(name for region in regions for name in self._clusters[region].value or ())
        region = regions[0] if len(regions) == 1 else None
        if not names and not target.clusters:
            reason = f"no EKS cluster was found in {where}; check the region and the credentials"
            yield _selection_gap("clusters", reason, Place(self.id, region))
        for pattern in target.clusters:
            if not any(fnmatchcase(name, pattern) for name in names):
                reason = f"no cluster matches {pattern} in {where}; {_hint(pattern, names)}"
                yield _selection_gap("cluster", reason, Place(self.id, region, pattern))


_Selections = dict[tuple[str, str, str], list[tuple[Target, Login]]]  # by account, region, name


def discover(
    targets: Sequence[Target], shard: tuple[int, int] | None, deadline: Deadline
) -> Discovery:
    """Sign in to each target, and choose its clusters. A target that fails is a gap."""
    alike: defaultdict[tuple[str | None, str | None], list[Target]] = defaultdict(list)
    for target in targets:
        alike[target.profile, target.role_arn].append(target)
    gaps: list[Gap] = []
    listings: list[Listing] = []
    chosen: _Selections = defaultdict(list)
    for account in each(lambda group: _sign_in(group, deadline), alike.values(), _LOGINS_AT_ONCE):
        if isinstance(account, Gap):
            gaps.append(account)
            continue
        gaps += account.gaps()
        listings += account.listings()
        for target in account.targets:
            for region, name in account.selected(target):
                if shard is None or shard_of(account.id, region, name, shard[1]) == shard[0]:
                    chosen[account.id, region, name].append((target, account.login))
    return Discovery(_batches(chosen), list(dict.fromkeys(listings)), list(dict.fromkeys(gaps)))


def _sign_in(targets: list[Target], deadline: Deadline) -> _Account | Gap:
    try:
        return _Account(targets, _login(targets, deadline))
    except CallError as error:
        first = targets[0]
        if account := re.search(r":(\d{12}):", first.role_arn or ""):
            return Gap(what=error.call, reason=error.reason, place=Place(account[1]))
        if first.profile:  # with no account, only this tells one target's gap from another's
            return Gap(what=f"{error.call} of profile {first.profile}", reason=error.reason)
        return Gap(what=error.call, reason=error.reason)


def _login(targets: list[Target], deadline: Deadline) -> Login:
    """Try STS in two regions, so that one that is misspelt, disabled or down costs no other."""
    homes = list(dict.fromkeys(region for target in targets for region in target.regions or [""]))

    def at(home: str) -> Login:
        login = Login(replace(targets[0], regions=(home,)), deadline)
        login.caller()
        return login

    try:
        return at(homes[0])
    except CallError as error:
        if error.call == CREDENTIALS or len(homes) == 1:
            raise
    return at(homes[1])


def _hint(pattern: str, names: list[str]) -> str:
    if meant := near_miss(pattern, names):
        return f"did you mean {meant}?"
    return f"found: {series(names) or 'none at all'}"


def _selection_gap(what: str, reason: str, place: Place) -> Gap:
    return Gap(what=what, reason=reason, source=GapSource.SELECTION, place=place)


def _batches(chosen: _Selections) -> list[RegionBatch]:
    batches: dict[tuple[Login, str, frozenset[str]], RegionBatch] = {}
    for (account, region, name), selections in chosen.items():
        # Of several targets, the one that skips least reads it.
        target, login = min(selections, key=lambda selection: len(selection[0].skip))
        empty = RegionBatch(login, account, region, target.skip)
        batch = batches.setdefault((login, region, target.skip), empty)
        batch.via[name] = tuple(dict.fromkeys(target.identity for target, _ in selections))
    return list(batches.values())
