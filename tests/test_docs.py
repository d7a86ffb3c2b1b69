"""Runs the marked examples of the README and the docs against a real server.

A comment on the line above a fenced block marks it:

    <!-- test -->           run this python or sh block
    <!-- test: exit 1 -->   run this sh block, which must end with that status
    <!-- file: NAME -->     save this block under that name
    <!-- output -->         the block that ran last printed these lines; … stands for any text

A page's blocks run in order, in one folder that holds `meal.jpg`, with `THALI_URL` and
`THALI_API_KEY` set. Its python blocks share their variables.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from tests.support.commands import ROOT, THALI, environment

MARK = r"^<!-- (test|file|output)(?:: (.+?))? -->\n"
EXAMPLE = re.compile(MARK + r"+```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if re.search(MARK, page.read_text(encoding="utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_as_written(page, service, tmp_path, monkeypatch, capsys):
    settings = {
        "THALI_HOME": str(tmp_path / "home"),
        "THALI_URL": service.url,
        "THALI_API_KEY": service.key,
        "PATH": f"{Path(THALI).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (320, 240), "goldenrod").save("meal.jpg")

    text = page.read_text(encoding="utf-8")
    examples = EXAMPLE.findall(text)
    assert len(examples) == len(re.findall(MARK, text, re.MULTILINE)), "a mark has no block"
    variables, printed = {"__name__": "__main__"}, ""
    for mark, argument, language, block in examples:
        if mark == "file":
            Path(argument).write_text(block, encoding="utf-8")
        elif mark == "output":
            for line in block.splitlines():
                pattern = ".*".join(map(re.escape, line.split("…")))
                assert re.search(f"^{pattern}$", printed, re.MULTILINE), f"{line}\nin\n{printed}"
        elif language == "python":
            exec(compile(block, f"an example of {page.name}", "exec"), variables)
            printed = capsys.readouterr().out
        else:
            printed = run_shell(block, settings, int(argument.removeprefix("exit ") or 0))


def run_shell(block, settings, status):
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", block],
        env=environment(settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, f"{block}\n{done.stdout}"
    return done.stdout
