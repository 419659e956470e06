"""Findings as a patch."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from os import fspath

from auditor.app.arguments import PathName, Sources, config_from, names, sources
from auditor.app.declarations import assign
from auditor.app.lint import read_written, report_on_written
from auditor.app.load import load_fleet
from auditor.app.pipeline import Fleet, report_on, report_on_fleet
from auditor.app.purposes import FIX
from auditor.app.request import Request
from auditor.config.file import Config
from auditor.core.errors import InputError
from auditor.core.files import reading_drafts
from auditor.core.findings import Finding, Severity
from auditor.core.intent import Intent
from auditor.core.names import without_suffix
from auditor.core.patches import Patch, Resolution
from auditor.core.report import Report
from auditor.core.targets import DEFAULT_TIMEOUT, IntentSource
from auditor.model.assignment import Assignment
from auditor.model.binding import bind
from auditor.model.cluster import Cluster
from auditor.model.subject import Subject
from auditor.patch.adoption import Adoption, require_adoptable
from auditor.patch.diff import Differ
from auditor.patch.drafts import Drafts
from auditor.patch.other_roots import OtherRoots
from auditor.patch.repairs import Repairs
from auditor.patch.review import Review, identity, source_of
from auditor.patch.source import NoRepairError
from auditor.patch.trials import Mender, Trials

_ADOPT = "apply the code again, or use --adopt to write the live value into it"


def fix(
    paths: Sources,
    *,
    adopt: bool = False,
    clusters: Iterable[str] = (),
    regions: Iterable[str] = (),
    profile: str | Iterable[str] | None = None,
    role_arn: str | Iterable[str] | None = None,
    snapshot: PathName | None = None,
    level: Severity = Severity.WARNING,
    with_diff: bool = True,
    config: PathName | Config | None = None,
) -> Patch:
    """Repair what `lint` finds at `level` or worse. No file changes until `Patch.write`.

    With `adopt`, or a keyword of `audit` that chooses clusters, it works from an audit against the
    paths. `adopt` also writes the live value of each drifted setting into them.

    Without `with_diff`, edits are also made that no diff could hold: next to a credential, or
    outside the working directory.
    """
    named, loaded = sources(paths), config_from(config) or Config()
    _require_files(named)
    if not (adopt or clusters or regions or profile or role_arn or snapshot):
        return _fix_written(named, loaded, level, with_diff=with_diff)
    request = Request(
        config=loaded,
        intent=named,
        clusters=names(clusters),
        regions=names(regions),
        profiles=names(profile or None),
        role_arns=names(role_arn or None),
        snapshot=fspath(snapshot or "") or None,
        kubelet_config=loaded.kubelet_config,
        timeout=loaded.timeout or DEFAULT_TIMEOUT,
    )
    return fix_fleet(
        load_fleet(request, FIX), request, adopt=adopt, level=level, with_diff=with_diff
    )


def _fix_written(
    named: Sequence[IntentSource], config: Config, level: Severity, *, with_diff: bool
) -> Patch:
    def lint() -> Review:
        intent = read_written(named)
        return Review(report_on_written(intent, config), intent)

    review = lint()
    editing = _Editing(review, named, with_diff=with_diff)
    findings = _reaching(review.report, level)
    trials = editing.settle(Repairs(), lint, review, findings)
    for finding in findings:
        editing.record(finding, trials, identity(finding))
    return editing.patch(review.report, trials.remarks(review))


def fix_fleet(
    fleet: Fleet,
    request: Request,
    *,
    adopt: bool = False,
    level: Severity = Severity.WARNING,
    with_diff: bool = True,
) -> Patch:
    """Repair an audit's findings in the files that cause them. `adopt` also takes over drift."""
    named = [source for target in request.targets for source in target.intent]
    _require_files(named)
    report = report_on_fleet(fleet, request.config)
    findings = _reaching(report, level)
    if not findings:
        return Patch(gaps=report.gaps)
    again = _Replay(fleet, request)
    written = again.lint()
    editing = _Editing(written, named, with_diff=with_diff)
    causes = [_as_written(finding, written) for finding in findings]
    trials = editing.settle(Repairs(), again.lint, written, list(filter(None, causes)))
    drift = []
    for finding, cause in zip(findings, causes, strict=True):
        if cause:
            editing.record(finding, trials, identity(cause))
        elif reason := _why_not_adopted(finding, written, adopt=adopt):
            editing.left.append(Resolution(finding, reason))
        else:
            drift.append(finding)
    if drift:
        # The repairs may have moved lines. What they add to the drift is yet to be applied.
        with reading_drafts(editing.drafts.contents):
            audited = again.audit()
        current = [now for old in drift for now in audited.findings.get(identity(old), [])]
        adopted = editing.settle(Adoption(), again.audit, audited, current)
        for finding in drift:
            editing.record(finding, adopted, identity(finding))
    return editing.patch(report, trials.remarks(written))


class _Editing:
    """The edits of one run, and what became of each finding."""

    def __init__(self, review: Review, named: Sequence[IntentSource], *, with_diff: bool) -> None:
        self.drafts = Drafts()
        self.mended: list[Resolution] = []
        self.left: list[Resolution] = []
        self._with_diff = with_diff
        self._differ = Differ(review.files)
        self._other_roots = OtherRoots(source.path for source in named)

    def settle(
        self, mender: Mender, judge: Callable[[], Review], review: Review, findings: list[Finding]
    ) -> Trials:
        def judge_drafts(drafts: Drafts) -> Review:
            for path in drafts.contents:
                self._other_roots.require_unused(path)
            self._diff(drafts)
            with reading_drafts(drafts.contents):
                return judge()

        trials = Trials(mender, judge_drafts, self.drafts, review)
        trials.settle(findings)
        self.drafts = trials.drafts
        return trials

    def record(self, finding: Finding, trials: Trials, key: Hashable) -> None:
        if key in trials.left:
            self.left.append(Resolution(finding, trials.left[key]))
        else:
            steps = trials.done.get(key) or ["Ended by the edit for another finding."]
            self.mended.append(Resolution(finding, " ".join(steps)))

    def patch(self, report: Report, remarks: Iterable[Finding]) -> Patch:
        contents = sorted(self.drafts.contents.items())
        return Patch(
            diff=self._diff(self.drafts),
            mended=tuple(self.mended),
            left=tuple(self.left),
            remarks=tuple(remarks),
            gaps=report.gaps,
            files={path: (self.drafts.originals[path], new) for path, new in contents},
        )

    def _diff(self, drafts: Drafts) -> bytes:
        if not self._with_diff:
            return b""
        return self._differ.diff(drafts)


class _Replay:
    """Judges the clusters that were read against their intent as it stands now."""

    def __init__(self, fleet: Fleet, request: Request) -> None:
        self._snapshot, self._request = fleet.snapshot, request
        self._audited = [cluster.snapshot for cluster in fleet.clusters]

    def lint(self) -> Review:
        intent, _ = self._read()
        return Review(report_on_written(intent, None), intent)

    def audit(self) -> Review:
        intent, assignments = self._read()
        declared = bind(self._snapshot, assignments, replayed=True, sharded=False).intents
        subjects: list[Subject] = []
        for replies in self._audited:
            cluster = Cluster(replies, declared.get(replies.place, []), self._snapshot.taken_at)
            subjects += cluster.subjects()
        return Review(report_on(subjects, gaps=intent.gaps), intent)

    def _read(self) -> tuple[Intent, list[Assignment]]:
        saved = None
        if self._request.snapshot:
            saved = self._snapshot
        assignments = assign(self._request, saved)
        intents = {id(assignment.intent): assignment.intent for assignment in assignments}
        return Intent.joined(list(intents.values())), assignments


def _require_files(named: Sequence[IntentSource]) -> None:
    if any("-" in (source.path, *source.var_files) for source in named):
        raise InputError("fix edits files, so it cannot read them from standard input")


def _reaching(report: Report, level: Severity) -> list[Finding]:
    return [finding for finding in report.findings if finding.severity.reaches(level)]


def _as_written(live: Finding, written: Review) -> Finding | None:
    """Return the finding of `lint` that an audit's finding comes from."""

    def likeness(finding: Finding) -> tuple[bool, bool]:
        return finding.setting == live.setting, finding.resource == without_suffix(live.resource)

    alike = [
        finding
        for finding in written.report.findings
        if finding.rule == live.rule
        and fnmatchcase(live.place.cluster or "", finding.place.cluster or "*")
    ]
    if source_of(live).file:
        alike = [finding for finding in alike if finding.source == live.source]
    else:  # it is in what was applied, and may be in the code as well
        alike = [finding for finding in alike if all(likeness(finding))]
    return max(alike, key=likeness, default=None)


def _why_not_adopted(finding: Finding, written: Review, *, adopt: bool) -> str | None:
    try:
        require_adoptable(finding)
        written.require_written(finding)
    except NoRepairError as reason:
        return str(reason)
    if not adopt:
        return _ADOPT
    return None
