"""cron mails the log, so no password or token of luigi.cfg may reach it."""

import pytest

from refcat.errors import SettingError
from refcat.fetch.redact import learn_secrets, redact
from refcat.settings import Settings
from tests.operations.support import LUIGI_BUILD, REFCAT_BUILD, deaf_port

URL = "http://me:hunter2@127.0.0.1:{port}/refs.jsonl?token=hunter3"


@pytest.mark.parametrize("command", [REFCAT_BUILD, LUIGI_BUILD], ids=["refcat", "luigi"])
@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (f"refs = {URL.replace('hunter2', 'a%41hunter2')}", "write each % as %% (in refs, under [refcat])"),
        (f'refs = "{URL}"', "refs is in quotes or brackets"),
        (f"refs = {URL}&key=${{{{UNSET_KEY}}}}", "the environment variable UNSET_KEY is not set"),
        (f"refs = {URL.removeprefix('http://')}", "no such file"),
        (f"[core]\nscheduler_url = {URL.replace('hunter2', '%hunter2')}", "(in scheduler_url, under [core])"),
    ],
    ids=["percent", "quotes", "variable", "no scheme", "scheduler"],
)
def test_a_mistyped_url_is_named_without_its_secrets(unbuilt, command, lines, cause):
    with deaf_port() as port:
        (unbuilt.folder / "luigi.cfg").write_text(f"[refcat]\n{lines.format(port=port)}\n")
        log = unbuilt.fail(command, refs=None)
    assert cause in log and "hunter" not in log


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:hunter2@example.org/a?t=hunter3: no such file", "https://example.org/a: no such file"),
        ("not '[https://token@example.org/a?hunter3]'", "not '[https://example.org/a]'"),
        ("/srv/https:/me:hun/ter2@example.org/a?t=hunter3", "/srv/https:/example.org/a"),
        ("at tcp://me:hun@ter2@10.0.0.1:8786 (refused)", "at tcp://10.0.0.1:8786 (refused)"),
        ("me:hunter2@example.org/a", "example.org/a"),
        ("ftp://me:hunter two@example.org/a", "ftp://example.org/a"),
    ],
)
def test_secrets_are_taken_out_of_any_text(text, shown):
    learn_secrets(["ftp://me:hunter two@example.org/a"])
    assert redact(text) == shown


@pytest.mark.parametrize("around", ["“{}”", "‘{}’", "«{}»", "{{{}}}", '{{"{}"}}', "`{}`", "**{}**"])
def test_a_url_in_any_quotes_or_brackets_is_refused(around):
    with pytest.raises(SettingError, match="is in quotes or brackets"):
        Settings(data_dir="data", refs=(around.format("http://example.org/a?n=a b&t=hunter3"),)).check()


@pytest.mark.parametrize("start", ["http://me:hunter2@", "en=“http://me:hunter2@", "me:hunter hunter2@", ""])
@pytest.mark.parametrize("space", " \t\xa0")
def test_a_query_with_a_space_is_taken_out_whole(monkeypatch, start, space):
    monkeypatch.setattr("refcat.fetch.redact._known", set())
    learn_secrets([value := f"{start}example.org/a?n=a{space}b&t=hunter3"])
    shown = redact(f"{value}: no such file, not {value!r}")
    assert "hunter" not in shown and "example.org/a: no such file" in shown


@pytest.mark.parametrize(
    "text",
    [
        "dumps/part-?.json: did you mean max_shrink?",
        "write to you@example.org",
        "https://example.org/@someone/post",
        "crossref:since=2026-02-28",
        "doi:10.1002/(SICI)1097-0266(199708)18:7<509::AID-SMJ882>3.0.CO;2-Z",
    ],
)
def test_other_text_stays(text):
    assert redact(text) == text
