"""Crowded keys, keys that are shared by chance, and keys of the user's own."""

import os
import re

from tests.support import biblioref, raw_ref, refcat, release, stats, write_lines

TITLE = "Minutes of the society meeting"
PLUGIN = """
from refcat.candidates.keys import Key

def by_year(clues):
    return clues.years{}

KEY = Key("year", by_year, by_year)
"""


def build(folder, releases, refs, *options, **how):
    inputs = ["--releases", write_lines(folder / "r.jsonl", releases), "--refs", write_lines(folder / "f.jsonl", refs)]
    return refcat("build", "--data-dir", folder / "out", *inputs, *options, **how)


def targets(folder):
    return [row.get("target_release_ident") for row in biblioref(folder / "out")]


def test_a_crowded_key_is_narrowed_by_year_or_else_skipped_and_counted(tmp_path):
    yearly = [release(f"y{year}", TITLE, ["Al Clerk"], year) for year in range(1900, 1960)]
    clones = [release(f"c{number}", "Register of harbour dues paid", ["Bo Scribe"], 1900) for number in range(60)]
    refs = [
        raw_ref("a", title=TITLE, contrib_raw_names=["Clerk"], year=1931),
        raw_ref("b", title="Register of harbour dues paid", contrib_raw_names=["Scribe"], year=1900),
    ]
    build(tmp_path, yearly + clones, refs)
    assert targets(tmp_path) == ["y1931", None]
    keys = stats(tmp_path / "out")["keys"]
    assert keys["narrowed_keys"] > 0
    assert keys["skipped_keys"] > 0


def test_a_surname_and_a_word_make_no_candidate_unless_most_of_the_title_is_there(tmp_path):
    releases = [
        release("long", "Tidal mixing within shallow estuaries under winter storms", ["Al Vask"], 1990),
        release("short", "Events and urban regeneration", ["Bo Imrov"], 1991),
        release("headed", "Glaciers: their slow retreat from northern valleys since records began", ["Cy Orlen"], 1992),
    ]
    citing = {
        "long": "Vask A. (1990). Tidal mixingwithinshallowestuariesunderwinterstorms.",
        "short": "Imrov B. (1991). Ev ents and Ur ban Regeneration.",
        "headed": "Orlen C. (1992). Glaciers.",
    }
    by_chance = ["Vask A. (1990). Tidal power for Wales.", "Zorn E. (1990). Mixing within shallow pans. Cookery."]
    refs = [raw_ref(f"s{number}", text) for number, text in enumerate([*citing.values(), *by_chance])]
    log = build(tmp_path, releases, refs).stderr
    assert int(re.search(r"FindCandidates: (\d+) candidates", log)[1]) == len(citing)
    assert {"long", "short"} <= set(targets(tmp_path))


def test_a_key_of_the_users_own_is_used_and_its_changes_are_noticed(tmp_path):
    releases, refs = [release("a", TITLE, ["Al Clerk"], 1931)], [raw_ref("s", f"Clerk A. {TITLE}. 1931.")]
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    for body, wanted in (("", ["a"]), (".head(0)", [None])):
        (tmp_path / "mine.py").write_text(PLUGIN.format(body))
        build(tmp_path, releases, refs, "--keys", "mine:KEY", "--accept-shrink", env=environment)
        assert targets(tmp_path) == wanted


def test_match_imports_only_the_keys_that_its_user_names(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.format("") + "import sys; print('imported', file=sys.stderr)")
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    build(
        tmp_path,
        [release("a", TITLE, ["Al Clerk"], 1931)],
        [raw_ref("s", TITLE)],
        "--keys",
        "mine:KEY",
        env=environment,
    )

    def match(*options):
        how = {"input": f"Clerk A. {TITLE}. 1931.", "env": environment, "cwd": tmp_path, "check": False}
        done = refcat("match", "--data-dir", tmp_path / "out", *options, **how)
        return "imported" in done.stderr, "confirmed" in done.stdout, "['mine:KEY']. If you trust" in done.stderr

    assert match() == (False, False, True)
    assert match("--keys", "all") == (False, True, False)
    assert match("--keys", "mine:KEY") == (True, True, False)
    (tmp_path / "luigi.cfg").write_text("[refcat]\nkeys = mine:KEY\n")
    assert match() == (True, True, False)


def test_an_unknown_key_is_refused_with_the_choices(tmp_path):
    failed = build(tmp_path, [release("a", TITLE)], [raw_ref("s", TITLE)], "--keys", "soundex", check=False)
    assert failed.returncode == 2
    assert "no key is called 'soundex': choose from all, title, nysiis" in failed.stderr
