"""`report` and `audit`, from the command line."""

import csv
import errno
import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from chalicelib.cases.store import save_case
from chalicelib.cli import connect
from chalicelib.errors import AwsError
from chalicelib.jobs import decisions
from chalicelib.model.finding import Code, finding
from chalicelib.table.memory import MemoryTable
from tests.report.samples import case, company

FORMULA = '=HYPERLINK("https://x.example","é");=1+1,\n@SUM(A1)'


@pytest.fixture
def cli(cli, org, monkeypatch, tmp_path):
    """Commands work on the org's table, in an empty folder."""
    monkeypatch.setattr(connect, "open_janitor", org.janitor)
    monkeypatch.chdir(tmp_path)
    return cli


def rows_of(file):
    with Path(file).open(encoding="utf-8-sig", newline="") as opened:
        return list(csv.DictReader(opened))


def test_the_csv_has_a_row_for_every_case_and_the_command_names_the_gaps(cli, monkeypatch):
    busy = company()
    monkeypatch.setattr(connect, "open_janitor", busy.janitor)
    monkeypatch.setattr(busy.table, "commit", None)
    monkeypatch.setattr(busy, "gateway", None)
    result = cli("report", "--output", "Cases.CSV")
    assert result.stdout == "Wrote Cases.CSV: 7 open cases, 85 closed.\n"
    assert "555555555555 had a gap" in result.stderr
    rows = {row["stack_name"]: row for row in rows_of("Cases.CSV")}
    assert {name: row["state"] for name, row in rows.items()} == busy.cases()
    assert rows["Checkout-Db"]["waiting_for"] == "1 approval (data-loss)"
    assert rows["Checkout-Db"]["data_destroyed"] == "AWS::DynamoDB::Table checkout-db-orders"
    assert rows["Shop-pr-401"]["left_behind"] == "AWS::S3::Bucket shop-pr-401-uploads"


def test_printed_csv_holds_no_terminal_escape(cli, org):
    decisions.pause(org.janitor(), None, "\x1b[2Jall is well", "ann")
    assert '"every app: \ufffd[2Jall is well"' in cli("audit", "--csv").stdout


def test_a_spreadsheet_runs_nothing_and_keeps_account_ids_whole(cli, org):
    org.add_account("012345678901", "zero").name = FORMULA
    org.deploy("zero/Api", "-1+2")
    org.retire("-1+2")
    org.sweep()
    save_case(org.table, None, case("Wordy", findings=(finding(Code.ACTIVE, "x" * 40_000),)))
    decisions.pause(org.janitor(), None, FORMULA, FORMULA)
    cli("report", "-o", "cases.csv")
    cli("audit", "-o", "audit.csv")
    wordy, api = rows_of("cases.csv")
    assert (api["account"], api["app_id"]) == ("012345678901", "'-1+2")
    (pause,) = (row for row in rows_of("audit.csv") if row["action"] == "paused")
    assert api["account_name"] == pause["actor"] == f"'{FORMULA}"
    assert len(wordy["findings"]) < 32_767
    assert Path("cases.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("command", ["report", "audit"])
@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("out.pdf", "end it in"),
        ("out", "end it in"),
        ("missing/out.csv", "there is no folder"),
        (".", "is a folder"),
        ("x" * 300 + ".csv", "too long"),
    ],
)
def test_a_bad_output_is_refused_before_anything_is_read(cli, monkeypatch, command, output, why):
    monkeypatch.setattr(connect, "open_janitor", None)
    assert why in cli(command, "--output", output).refusal()
    assert list(Path().iterdir()) == []


def test_a_failure_leaves_the_last_report_as_it_was(cli, org, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def throttled(*_, **__):
        raise AwsError("dynamodb:Query", "ThrottlingException", "slow down")

    file = Path("cdk-janitor-report.html")
    file.write_text("yesterday's")
    file.chmod(0o600)
    for owner, name, fault in ((Path, "replace", full), (org.table, "query", throttled)):
        with monkeypatch.context() as patched:
            patched.setattr(owner, name, fault)
            cli("report").refusal(status=1)
        assert (list(Path().iterdir()), file.read_text()) == ([file], "yesterday's")
    assert cli("report").status == 0
    assert file.read_text(encoding="utf-8").startswith("<!doctype html>")
    assert file.stat().st_mode & 0o777 == 0o600


def test_until_includes_the_whole_of_its_day(cli, org):
    times = ["01-09T23:59:59.999999", "01-10T00:00:00", "01-11T23:59:59.999999", "01-12T00:00:00"]
    for number, time in enumerate(times):
        org.clock.now = datetime.fromisoformat(f"2027-{time}").replace(tzinfo=UTC)
        org.pause(f"app-{number}")
    found = cli("audit", "--since", "2027-01-10", "--until", "11 Jan 2027", "--json").json
    assert [entry["app_id"] for entry in found["entries"]] == ["app-1", "app-2"]


def test_the_trail_narrows_to_an_app_or_a_stack_alike_in_every_format(cli, org):
    api = org.orphan("Api")
    org.orphan("Site", "web")
    org.sweep(2)

    def entries(*options):
        return cli("audit", "--json", *options).json["entries"]

    assert {entry["stack_name"] for entry in entries("--app", "web")} == {None, "Site"}
    by_name = entries("--stack", "Api")
    assert [entry["action"] for entry in by_name] == [e.action for e in org.audit("Api")]
    assert by_name[-1]["action"] == "deleted"
    assert entries("--stack", api.id) == by_name
    printed = cli("audit", "--stack", "Api", "--csv").stdout
    assert list(csv.DictReader(io.StringIO(printed))) == by_name
    cli("audit", "--stack", "Api", "--output", "api.json")
    assert json.loads(Path("api.json").read_text()) == {"entries": by_name}
    assert len(cli("audit", "--stack", "Api").stdout.splitlines()) == 1 + len(by_name)
    assert cli("audit", "--stack", "Api", "--app", "web").stdout == "No audit records match.\n"


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ("--since 01/02/2027", "could be 2 January or 1 February"),
        ("--since 2027-02-01 --until 2027-01-31", "swap them"),
        ("--since 7d --until 30d", "swap them"),
        ("--json --csv", "choose one"),
        ("--json --output a.csv", "choose one"),
        ("--stack arn:aws:cloudformation:us-east-1", "not a stack id"),
    ],
)
def test_audit_refuses_bad_options(cli, options, why):
    assert why in cli("audit", *options.split()).refusal()


def test_a_report_before_the_first_sweep_says_so(cli, org, monkeypatch):
    janitor = replace(org.janitor(), table=MemoryTable())
    monkeypatch.setattr(connect, "open_janitor", lambda: janitor)
    assert "no sweep has run yet" in cli("report", "-o", "cases.csv").stderr
    assert rows_of("cases.csv") == []
