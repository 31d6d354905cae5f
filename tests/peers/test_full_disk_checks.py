"""`checks` and `report` on a disk that is really full."""

import json
from pathlib import Path

from support.git import commit_files
from support.process import Finished, clean_environment, run

EVENT = {
    "repository": {"full_name": "acme/shop"},
    "pull_request": {"number": 1, "head": {"sha": "0123abc"}},
}

# The mount is private to this shell, so what the test needs of it is copied out.
ON_A_SMALL_DISK = """
mkdir disk && mount -t tmpfs -o size=64k tmpfs disk || exit 99
fill() { cat /dev/zero >disk/filler 2>/dev/null; }
eval "$1"
code=$?
rm -f disk/filler
cp -r disk kept
exit $code
"""


def on_a_small_disk(script: str, binary: Path, folder: Path) -> Finished:
    command = ["unshare", "--map-root-user", "--mount", "bash", "-c", ON_A_SMALL_DISK, "-", script]
    return run(command, cwd=folder, env=clean_environment(folder, {"SKFLOW": binary}))


def test_a_log_that_does_not_fit_fails_its_check(skflow_bin: Path, tmp_path: Path) -> None:
    script = "$SKFLOW checks --out disk 'Long: seq 100000 || true' >/dev/null"

    finished = on_a_small_disk(script, skflow_bin, tmp_path).expect(1)

    assert "Long: cannot write the log: No space left" in finished.stderr
    assert (tmp_path / "kept/results.txt").read_text() == "Long|failure|disk/Long.log\n"


def test_results_that_do_not_fit_are_no_success(skflow_bin: Path, tmp_path: Path) -> None:
    script = "$SKFLOW checks --out disk 'Fill: cat /dev/zero >disk/filler 2>&- || true'"

    finished = on_a_small_disk(script, skflow_bin, tmp_path).expect(1)

    assert "cannot write the results to disk" in finished.stderr
    assert (tmp_path / "kept/results.txt").read_text() == "Fill|failure|disk/Fill.log\n"
    assert json.loads((tmp_path / "kept/run.json").read_text())["milliseconds"] == {}


def test_no_check_starts_on_a_full_disk(skflow_bin: Path, tmp_path: Path) -> None:
    script = (
        "$SKFLOW checks --out disk 'Old: echo old'; fill; "
        "$SKFLOW checks --out disk 'New: touch ran'"
    )

    finished = on_a_small_disk(script, skflow_bin, tmp_path).expect(1)

    assert "No space left" in finished.stderr
    assert not (tmp_path / "ran").exists()
    kept = {path.name: path.read_text() for path in (tmp_path / "kept").iterdir()}
    assert kept.keys() == {"Old.log", "results.txt", "run.json"}
    assert kept["results.txt"] == "Old|success|disk/Old.log\n"


def test_a_report_fails_without_its_summary(skflow_bin: Path, tmp_path: Path) -> None:
    commit_files(tmp_path, {"event.json": json.dumps(EVENT)})
    script = (
        "fill; GITHUB_STEP_SUMMARY=disk/summary "
        "$SKFLOW report --results none --job-result failure --event event.json --dry-run"
    )

    finished = on_a_small_disk(script, skflow_bin, tmp_path).expect(1)

    assert "cannot write GITHUB_STEP_SUMMARY: No space left" in finished.stderr
