"""The table behind `./quickstart test FOLDER`."""

import re

from harness import ROOT, run

SCRIPT = ROOT / "test/folder.sh"


def test_every_folder_of_src_has_tests_that_exist():
    folders = [path.relative_to(ROOT) for path in (ROOT / "src").glob("*/**/")]
    assert len(folders) > 30
    names = {name for f in folders for name in run([SCRIPT, "--list", f]).expect(0).out.split()}
    of_ctest = {path.stem.removeprefix("test_") for path in ROOT.glob("test/unit/test_*.c")}
    declared = (ROOT / "test/CMakeLists.txt").read_text()
    of_ctest |= set(re.findall(r"^add_test\(NAME (\w+)", declared, re.MULTILINE))
    assert of_ctest <= names
    assert [n for n in names - of_ctest if not (ROOT / "test/integration" / n).is_file()] == []


def test_an_unknown_folder_is_refused_with_the_choices():
    for folder in "plans", "plan/none", "":
        assert "base plan record" in run([SCRIPT, folder]).expect(2).err
