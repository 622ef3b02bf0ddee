import os
import shutil
from pathlib import Path

import pytest

import refcat
from tests.support import run

PRINT = "from refcat.engine.fingerprint import code_fingerprint as f; print(*(f('refcat.' + m) for m in {}))"
MODULES = ("sources.fatcat", "verify.stages", "report.page")

EDIT_THEN_WORK = """
from pathlib import Path
from refcat.engine import fingerprint
from refcat.engine import pool
from refcat.engine import worker

terms = worker.Terms.of_this_process(Path("lock"))
with open("refcat/verify/rules.py", "a") as rules:
    rules.write("# edited")
print(fingerprint.code_fingerprint("refcat.funnel.verifying"))
print(pool.LocalPool(1, terms).submit(list).exception())
"""


@pytest.fixture
def python(tmp_path):
    """Runs a script with a copy of the library."""
    shutil.copytree(Path(refcat.__file__).parent, tmp_path / "refcat")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    return lambda script: run("python", "-c", script, cwd=tmp_path, env=environment).stdout


@pytest.mark.parametrize(
    ("file", "changed"),
    [("verify/features/title.py", "verify.stages"), ("report/page.css", "report.page"), ("engine/cluster.py", None)],
)
def test_an_edit_changes_the_modules_that_use_the_file(python, tmp_path, file, changed):
    before = python(PRINT.format(MODULES)).split()
    with (tmp_path / "refcat" / file).open("a") as source:
        source.write("\n")
    after = python(PRINT.format(MODULES)).split()
    differing = [module for module, old, new in zip(MODULES, before, after, strict=True) if old != new]
    assert changed in differing and "sources.fatcat" not in differing if changed else not differing


def test_an_edit_during_a_run_is_never_filed_under_the_old_name(python, tmp_path):
    (tmp_path / "lock").write_text("a run")
    before = python(PRINT.format(["verify.stages"]))
    named, refusal = python(EDIT_THEN_WORK).splitlines()
    assert named == before.strip() and "has other code than this run" in refusal
