"""The audit as one function call."""

from collections.abc import Iterable
from os import fspath

from auditor.app.arguments import PathName, Sources, config_from, names, sources
from auditor.app.load import load_fleet
from auditor.app.pipeline import report_on_fleet
from auditor.app.purposes import AUDIT
from auditor.app.request import Request
from auditor.config.file import Config
from auditor.core.report import Report
from auditor.core.targets import DEFAULT_TIMEOUT


def audit(
    *,
    clusters: Iterable[str] = (),
    regions: Iterable[str] = (),
    intent: Sources = (),
    profile: str | Iterable[str] | None = None,
    role_arn: str | Iterable[str] | None = None,
    skip: Iterable[str] = (),
    snapshot: PathName | None = None,
    kubeconfig: str | None = None,
    context: str | None = None,
    kubelet_config: bool | None = None,
    timeout: float | None = None,
    config: PathName | Config | None = None,
) -> Report:
    """Audit live clusters, or a saved snapshot. The arguments are the flags of `eks-auditor audit`.

    What cannot be read from AWS or a cluster is in `Report.gaps`. A file that cannot be used raises
    InputError. No config file is read unless `config` names one, and no alert is sent.
    """
    loaded = config_from(config) or Config()
    if kubelet_config is None:
        kubelet_config = loaded.kubelet_config
    request = Request(
        config=loaded,
        clusters=names(clusters),
        regions=names(regions),
        profiles=names(profile or None),
        role_arns=names(role_arn or None),
        skip=names(skip),
        intent=sources(intent),
        snapshot=fspath(snapshot) if snapshot else None,
        kubeconfig=kubeconfig,
        context=context,
        kubelet_config=kubelet_config,
        timeout=timeout or loaded.timeout or DEFAULT_TIMEOUT,
    )
    return report_on_fleet(load_fleet(request, AUDIT), loaded)
