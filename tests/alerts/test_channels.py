"""A channel for each target, and a job that cannot start."""

import threading

import pytest
from click.testing import CliRunner

from auditor.alerts.notify import notify
from auditor.cli.main import cli
from auditor.core.findings import Place
from auditor.core.report import Coverage
from auditor.core.targets import Target, TargetScope
from auditor.demo import FOLDER, SNAPSHOT
from tests.alerts.conftest import FakeSlack
from tests.report.reports import DEMO, finding, gap, report

PAYMENTS = Place("444455556666", DEMO.region, "payments")
UNREAD_INTENT = gap("intent payments.yaml", place=Place())
SCOPES = (
    TargetScope(
        target=Target(),
        clusters=frozenset([DEMO]),
        searches=(Target(),),
        accounts=frozenset([DEMO.account]),
    ),
    TargetScope(
        target=Target(slack_webhook_env="TEAM_WEBHOOK"),
        clusters=frozenset([PAYMENTS]),
        searches=(Target(),),
        accounts=frozenset([PAYMENTS.account]),
        intent_gaps=frozenset([UNREAD_INTENT]),
    ),
)


@pytest.fixture
def team(monkeypatch):
    with FakeSlack() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("TEAM_WEBHOOK", server.url)
        yield server
        server.shutdown()


def both(*items, **fields):
    return report(*items, clusters=(Coverage(place=DEMO), Coverage(place=PAYMENTS)), **fields)


BROKEN = both(finding(), finding(place=PAYMENTS), notes=("About demo and payments.",))


def test_each_channel_hears_once_and_only_of_its_own(hear, team):
    general, own = hear(BROKEN, scopes=SCOPES), team.heard()
    assert "demo" in general and "payments" not in general
    assert "payments" in own and "demo" not in own
    a_month_on = both(*BROKEN.findings, minutes=30 * 24 * 60)
    assert not hear(a_month_on, scopes=SCOPES) and not team.heard()
    mended = both(finding(), minutes=31 * 24 * 60)
    assert not hear(mended, scopes=SCOPES) and "1 resolved" in team.heard()


@pytest.mark.parametrize(
    ("unread", "is_the_teams"),
    [
        (UNREAD_INTENT, True),
        (gap("sts:AssumeRole", place=Place(PAYMENTS.account)), True),
        (gap("eks:ListClusters", place=Place(DEMO.account, DEMO.region)), False),
        (gap("credentials", place=Place()), False),
    ],
)
def test_a_gap_outside_any_cluster_goes_to_its_target(hear, team, unread, is_the_teams):
    general = hear(both(unread), scopes=SCOPES)
    assert (bool(team.heard()), bool(general)) == (is_the_teams, not is_the_teams)


def test_with_no_webhook_for_the_run_nobodys_gap_goes_to_the_targets(hear, team):
    hear(both(gap("credentials", place=Place())), scopes=SCOPES[1:], webhook=None)
    assert "credentials" in team.heard()


def test_a_failed_channel_holds_no_other_back_and_is_told_later(hear, slack, team, options):
    team.replies = [(410, {}, "channel_is_archived")]
    (problem,) = notify(BROKEN, options(scopes=SCOPES)).gaps
    assert problem.what == "Slack alert to TEAM_WEBHOOK" and "demo" in slack.heard()
    assert not hear(BROKEN, scopes=SCOPES) and "payments" in team.heard()


def test_an_unset_variable_is_a_gap(slack, options, monkeypatch):
    monkeypatch.delenv("TEAM_WEBHOOK", raising=False)
    (problem,) = notify(BROKEN, options(scopes=SCOPES)).gaps
    assert "TEAM_WEBHOOK" in problem.what and "payments" not in slack.heard()


def test_two_names_for_one_webhook_are_one_channel(hear, slack, monkeypatch):
    monkeypatch.setenv("TEAM_WEBHOOK", slack.url)
    assert "2 clusters: 2 warnings" in hear(BROKEN, scopes=SCOPES) and slack.requests == 1


@pytest.fixture
def audit(slack, tmp_path, monkeypatch):
    """Audits the demo's snapshot with this config file, as a scheduler would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EKS_AUDITOR_SLACK_WEBHOOK", slack.url)

    def run(config, *flags):
        (tmp_path / "eks-auditor.yaml").write_text(f"version: 1\n{config}\n")
        return CliRunner().invoke(cli, ["audit", "--snapshot", str(FOLDER / SNAPSHOT), *flags])

    return run


def test_the_config_names_a_targets_channel(audit, slack, team):
    audit("targets: [{clusters: [search], slackWebhookEnv: TEAM_WEBHOOK}, {clusters: [shop]}]")
    general, own = slack.heard(), team.heard()
    assert "shop" in general and "search" not in general and "search" in own and "shop" not in own


def test_slack_test_tries_every_channel(audit, slack, team):
    audit("targets: [{slackWebhookEnv: UNSET}, {slackWebhookEnv: TEAM_WEBHOOK}]", "--slack-dry-run")
    result = CliRunner().invoke(cli, ["slack-test"])
    assert result.exit_code == 3
    assert "Not delivered to UNSET: the variable is not set." in result.stderr
    assert "Test message" in slack.heard() and "Test message" in team.heard()


@pytest.mark.parametrize(
    ("config", "flags", "word"),
    [
        ("ignore: [{rule: x}]", [], "eks-auditor.yaml:2"),
        ("", ["--intent", "gone.yaml"], "gone.yaml"),
        ("", ["--digest", "weekly"], "--digest"),
        ("", ["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_a_job_that_cannot_start_says_why(audit, slack, config, flags, word):
    assert audit(config, *flags).exit_code == 2
    heard = slack.heard()
    assert "The audit cannot start" in heard and word in heard
    assert audit(config, "--slack-dry-run", *flags).exit_code == 2 and not slack.heard()


def test_with_a_state_a_failed_start_is_posted_once_and_then_resolved(audit, slack):
    flags = "--state", "state.json", "--cluster", "healthy"
    heard = []
    for config in ("digest: 7", "digest: 7", "digest: 7d", "digest: 7d"):
        audit(config, *flags)
        heard.append(slack.heard())
    assert "cannot start" in heard[0] and "The audit runs again" in heard[2]
    assert heard[1] == heard[3] == ""


def test_an_address_in_place_of_a_variable_is_refused_and_not_shown(audit, slack):
    result = audit(f"targets: [{{slackWebhookEnv: '{slack.url}'}}]")
    assert result.exit_code == 2 and "slackWebhookEnv" in result.output
    assert slack.secret not in result.output + slack.heard()
