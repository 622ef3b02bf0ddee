import os
import shutil
from pathlib import Path

import pytest

import refcat
from refcat.engine.fingerprint import SOURCES, code_behind
from refcat.engine.modules import Text, outline
from refcat.sources import registry
from tests.support import run

CODE = '''"""A module."""
from refcat.normalize import (
    text,  # from refcat.verify import rules
)

def twice(number):
    """Doubles."""
    if number:
        from . import sibling
    return number * 2
'''

EDIT_THEN_WORK = """
from pathlib import Path
from refcat.engine import fingerprint, pool, worker

terms = worker.WorkerRequirements.of_this_process(Path("lock"))
with open("refcat/engine/storage.py", "a") as storage:
    storage.write("EDITED = True")
print(fingerprint.code_fingerprint("refcat.matching.verifying"))
print(pool.LocalPool(1, terms).submit(list).exception())
"""
PRINT = "from refcat.engine.fingerprint import code_fingerprint as f; print(*(f('refcat.' + m) for m in {}))"


def outlined(code):
    return outline(Text(code.encode(), "refcat.graph"))


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("Doubles.", "Gives twice the number.", False),
        ('"""A module."""\n', "\n\n# A comment.\n", False),
        ("number * 2", "(number\n        * 2)", False),
        ("number * 2", "number * 3", True),
        ("    return", "        return", True),
    ],
)
def test_only_what_a_module_does_is_in_its_digest(old, new, counts):
    assert (outlined(CODE.replace(old, new)).digest != outlined(CODE).digest) == counts


def test_imports_are_found_wherever_they_stand_but_not_in_comments():
    assert outlined(CODE).imports == {
        "refcat.normalize",
        "refcat.normalize.text",
        "refcat.graph",
        "refcat.graph.sibling",
    }


def test_the_registry_rests_on_the_modules_that_it_imports_by_name():
    named = {f"refcat.sources.{module}" for module in registry._MODULES}
    assert named <= code_behind(registry.__name__).keys()


def test_scheduling_code_is_no_part_of_a_result():
    behind = code_behind("refcat.matching.verifying")
    assert {"refcat.engine.lookup", "refcat.storage"} <= behind.keys()
    assert not {"refcat.engine.pool", "refcat.engine.runner", "refcat.engine.worker"} & behind.keys()


def test_a_template_is_part_of_its_module():
    styles = Path(refcat.__file__).with_name("publish").glob("**/*.css")
    assert next(styles).read_bytes() in SOURCES["refcat.publish.report.page"].data
    assert outline(Text(b"", "", b"one")).digest != outline(Text(b"", "", b"another")).digest


def test_an_edit_during_a_run_is_never_filed_under_the_old_name(tmp_path):
    shutil.copytree(Path(refcat.__file__).parent, tmp_path / "refcat")
    (tmp_path / "lock").write_text("a run")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    before = run("python", "-c", PRINT.format(["matching.verifying"]), **options).stdout
    named, refusal = run("python", "-c", EDIT_THEN_WORK, **options).stdout.splitlines()
    assert named == before.strip() and "has other code than this run" in refusal
    assert run("python", "-c", PRINT.format(["matching.verifying"]), **options).stdout != before


@pytest.mark.parametrize(("module", "unneeded"), [("matching.search", "verify"), ("graph.merge", "sources")])
def test_a_stage_is_not_rerun_for_code_that_it_does_not_need(module, unneeded):
    assert [name for name in code_behind(f"refcat.{module}") if name.startswith(f"refcat.{unneeded}")] == []
