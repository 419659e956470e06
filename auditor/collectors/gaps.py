"""Every read that failed, as a gap or, if it only adds detail, as a note."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from auditor.collectors.reads import EXPLAINING_SECTIONS, READS, SECTION_READS, ReadSpec
from auditor.core.findings import Gap
from auditor.core.snapshot import ClusterSnapshot, Read, reads_in


def gaps_of(cluster: ClusterSnapshot) -> list[Gap]:
    """Return one gap for each call. A missing permission is one thing to mend, however often."""
    return [
        Gap(what=what, reason=read.reason, source=spec.source, place=cluster.place)
        for what, read, spec in _failures(cluster)
        if not spec.only_explains
    ]


def notes_of(cluster: ClusterSnapshot) -> list[str]:
    """Return one note for each failed call that would only have added detail."""
    return [
        f"{what} failed, so some detail is missing: {read.reason}"
        for what, read, spec in _failures(cluster)
        if spec.only_explains
    ]


def _failures(cluster: ClusterSnapshot) -> Iterator[tuple[str, Read[Any], ReadSpec]]:
    seen = set()
    for name, call in SECTION_READS.items():
        for read in reads_in(getattr(cluster, name)):
            what = read.call or name.replace("_", " ")
            if read.state != "unread":
                continue
            spec = READS.get(read.call, READS[call])
            if name in EXPLAINING_SECTIONS:
                spec = replace(spec, only_explains=True)
            if (what, spec.only_explains) not in seen:
                seen.add((what, spec.only_explains))
                yield what, read, spec
