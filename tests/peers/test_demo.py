"""The README's first command with a real sandbox, held against the README's picture."""

import os
import re
from pathlib import Path

from support.locations import CHECKOUT
from support.machine import BWRAP
from support.process import run


def without_times(text: str) -> str:
    return re.sub(r"\| \d+ s \|", "| … |", text)


def test_it_prints_what_the_picture_was_made_from(skflow_bin: Path, tmp_path: Path) -> None:
    env = os.environ | {"PATH": f"{BWRAP.parent}:{os.environ['PATH']}"}

    demo = run([CHECKOUT / "examples/demo.sh", skflow_bin], cwd=tmp_path, env=env).expect(0)

    _, rest = demo.stdout.split("Would open a draft pull request: ")
    printed = "# " + rest.split("\nWould ")[0]
    pictured = (CHECKOUT / "examples/shop-pull-request.md").read_text()
    assert "fails before, passes after" in printed
    assert without_times(printed) == without_times(pictured), "run scripts/picture.sh"
