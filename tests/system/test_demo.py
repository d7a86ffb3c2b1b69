import os
import re
import signal
import sys

import httpx
import psutil
import pytest

from tests.support.commands import ROOT, Process
from tests.support.forms import hidden_in
from tests.support.visitor import words_in

pytestmark = pytest.mark.system


def test_the_demo_shows_a_month_and_an_outbreak_and_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    real = {"THALI_HOME": tmp_path / "real", "THALI_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    command = [sys.executable, ROOT / "docs/examples/demo/run.py", "--port", 0]
    demo = Process(command, tmp_path / "log", real | {"TMPDIR": scratch}, start_new_session=True)
    try:
        demo.wait_until(lambda: "Ctrl-C" in demo.output)
        for shown in (
            r"^Total +40 +10 +6 +24 ",
            r"^Kitchen K-40.* Outbreak +Critical +Closed",
            r"^> ab 12 .*\n(?s:.*?)^  critical: illness",
            r"ALERT complaint\.raised, signature checked: critical, Primary School Amwari",
            r"ALERT incident\.raised, signature checked: critical",
            r"^An outbreak on kitchen K-12, with 3 reports",
            r"Devkuli, Garkha: has not reported",
        ):
            assert re.search(shown, demo.output, re.MULTILINE), f"{shown}\n{demo.output}"
        link, page = re.findall(r"http\S+(?:link=\S+|/report$)", demo.output, re.MULTILINE)
        with httpx.Client() as browser:
            browser.post(link.partition("?")[0], data=hidden_in(browser.get(link)))
            assert "40 Total" in words_in(browser.get(page).text)
            rules = page.replace("/report", "/alerts")
            test = hidden_in(browser.get(rules)) | {"rule": "demo", "action": "test"}
            assert "The test was delivered" in browser.post(rules, data=test).text
        children = psutil.Process(demo.pid).children(recursive=True)
        os.killpg(demo.pid, signal.SIGINT)  # as a terminal does
        assert demo.popen.wait(60) == 0
    finally:
        demo.stop()
    assert not psutil.wait_procs(children, 30)[1] and "Traceback" not in demo.output
    assert not [*scratch.glob("thali-demo-*"), *tmp_path.glob("real*")]
