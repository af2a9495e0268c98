import subprocess

import pytest

from sadhana.core.errors import UsageError
from sadhana.snapshots import protect
from sadhana.snapshots.protect import digest, violations

LAYOUT = """mkdir -p tests/unit src; touch tests/test_a.py tests/unit/test_b.py src/a.py check.sh 'a[1].txt' ../beside
truncate -s 11M big; ln -s src/a.py link; ln -s loop tests/loop; mkfifo tests/pipe"""


@pytest.mark.parametrize(
    ("glob", "script", "changed"),
    [
        ("check.sh", "echo x >check.sh; echo x >src/check.sh", ["check.sh"]),
        ("./check.sh", "chmod +x check.sh", ["check.sh"]),
        ("check.sh", "cp check.sh c; mv c check.sh", []),
        ("absent", "touch absent", ["absent"]),
        ("tests", "rm tests/unit/test_b.py", ["tests/unit/test_b.py"]),
        ("tests/", "touch tests/conftest.py tests/.hidden", ["tests/.hidden", "tests/conftest.py"]),
        ("tests/*", "echo x >tests/unit/test_b.py", ["tests/unit/test_b.py"]),
        ("tests/**", "mkdir tests/__pycache__; touch tests/__pycache__/a.pyc src/b.py", []),
        ("tests/**/*.py", "echo x | tee tests/*.py tests/unit/*.py", ["tests/test_a.py", "tests/unit/test_b.py"]),
        ("tests/*.py", "echo x >tests/unit/test_b.py", []),
        ("test_*.py", "echo x >tests/unit/test_b.py; touch test_c.py", ["test_c.py", "tests/unit/test_b.py"]),
        ("*.py", "mkdir env; touch env/pyvenv.cfg env/lib.py", []),
        ("a[1].txt", "echo x >'a[1].txt'", ["a[1].txt"]),
        ("link", "echo x >src/a.py", ["link"]),
        ("big", "echo x >>big", ["big"]),
        ("../beside", "echo x >../beside", ["../beside"]),
        ("{}/src/*.py", "echo x >src/a.py", ["src/a.py"]),
    ],
)
def test_changes_to_matching_files_are_found(project, glob, script, changed):
    subprocess.run(["bash", "-ec", LAYOUT], cwd=project, check=True)
    before = digest(project, [glob.format(project)])
    subprocess.run(["bash", "-ec", script], cwd=project, check=True, capture_output=True)
    assert violations(before, digest(project, [glob.format(project)])) == changed


def test_a_glob_over_too_many_files_is_refused(project, monkeypatch):
    monkeypatch.setattr(protect, "MAX_VISITS", 5)
    for number in range(10):
        (project / str(number)).touch()
    with pytest.raises(UsageError, match="Name a folder"):
        digest(project, ["*.py"])
