"""Peak memory of `thali import` on a file, and on one ten times as long.

The files have no ID column, and every tenth row is a repeat. A stand-in server acknowledges each
batch, so only the importing process is measured. Exits with 1 if its memory grows by over 5%.

    python -m benchmarks.import_memory [--rows 50000] [csv] [jsonl] [xlsx]
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain
from pathlib import Path

from tests.support.workbooks import write_workbook

HEADERS = ["text", "school_id", "meal_date", "children_ill"]


def complaints(count: int) -> Iterator[list[str]]:
    for row in range(count):
        n = row - 1 if row % 10 == 9 else row
        text = f"दाल पतली थी and the rice was cold, report {n}"
        yield [text, str(9_150_100_000 + n), f"{n % 28 + 1}/03/2026", str(n % 3)]


def write(path: Path, count: int) -> None:
    table = chain([HEADERS], complaints(count))
    if path.suffix == ".xlsx":
        width = len(HEADERS)
        rows = (
            "".join(f'<c t="s"><v>{n}</v></c>' for n in range(start, start + width))
            for start in range(0, (count + 1) * width, width)
        )
        write_workbook(path, (f"<t>{cell}</t>" for row in table for cell in row), rows)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows(table)
        else:
            objects = (dict(zip(HEADERS, row, strict=True)) for row in complaints(count))
            file.writelines(json.dumps(each) + "\n" for each in objects)


class Acknowledger(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()

    def do_POST(self) -> None:
        batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        outcomes = [{"id": each["id"], "outcome": "created"} for each in batch["complaints"]]
        self.do_GET()
        self.wfile.write(json.dumps({"outcomes": outcomes}).encode())

    def log_message(self, *_: object) -> None:
        pass


def measure(path: Path, count: int, url: str) -> tuple[float, float]:
    """Peak resident megabytes, and seconds of CPU."""
    write(path, count)
    command = [str(Path(sys.executable).with_name("thali")), "import", str(path)]
    env = os.environ | {"THALI_URL": url, "THALI_API_KEY": "unused"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as importer:
        assert importer.stderr
        said = importer.stderr.read()
        _, status, usage = os.wait4(importer.pid, 0)
    if status or f"{count:,} new" not in said:
        sys.exit(f"the import failed:\n{said}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_maxrss / unit, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=["csv", "jsonl", "xlsx"])
    parser.add_argument("--rows", type=int, default=50_000, help="of the shorter file")
    given = parser.parse_args()
    server = HTTPServer(("127.0.0.1", 0), Acknowledger)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, rows, ratios = f"http://127.0.0.1:{server.server_port}", given.rows, []
    with tempfile.TemporaryDirectory() as folder:
        for suffix in given.formats:
            path = Path(folder, f"complaints.{suffix}")
            (short, _), (long, seconds) = measure(path, rows, url), measure(path, 10 * rows, url)
            ratios.append(long / short)
            print(
                f"{suffix:<6}{rows:,} rows {short:.1f} MB, {10 * rows:,} rows {long:.1f} MB, "
                f"ratio {long / short:.2f}; {10 * rows / seconds:,.0f} rows per CPU second",
                flush=True,
            )
    sys.exit(max(ratios) > 1.05)


if __name__ == "__main__":
    main()
