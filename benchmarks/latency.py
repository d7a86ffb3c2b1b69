"""How long one complaint takes on an idle system, and how long commands take to start.

python -m benchmarks.latency
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from statistics import median

from benchmarks import load
from tests.support.commands import thali
from tests.support.rig import shared_encoder
from tests.support.services import Cluster, Embedded, Installation
from thali.domain.evidence import Content
from thali.registry.bundled import default_spec

_PLAIN_SCRIPT = """
import sys
from transformers import AutoModel, AutoTokenizer
tokens = AutoTokenizer.from_pretrained(sys.argv[1])("The dal was cold", return_tensors="pt")
print(AutoModel.from_pretrained(sys.argv[1])(**tokens).last_hidden_state[0, 0, 0])
"""


def median_ms(run: Callable[[object], object], inputs: Iterable[object]) -> float:
    times = []
    for each in inputs:
        time.sleep(0.05)
        started = time.perf_counter()
        run(each)
        times.append(1000 * (time.perf_counter() - started))
    return median(times[1:])


def post_to_result(service: Installation, texts: list[str]) -> float:
    with service.http() as api:

        def post(text: str) -> None:
            reply = api.post("/v1/complaints?wait=60", json={"text": text})
            assert reply.json()["result"]["status"] == "complete"

        return median_ms(post, texts)


def main() -> None:
    texts, spec = load.real_texts(196), default_spec().encoders["text"]
    encoder = shared_encoder(spec)
    times = {"the bare text encoder": median_ms(lambda t: encoder.encode([Content(t)]), texts)}
    with load.servers() as (folder, postgres, redis):
        with Cluster(folder, postgres.new_database(), redis.url) as cluster:
            times["POST to result: Postgres, Redis"] = post_to_result(cluster.start(), texts)
        with Embedded(folder) as embedded:
            times["POST to result: thali serve"] = post_to_result(embedded.start(), texts)
        (folder / "one.csv").write_text("text\nThe dal was cold\n")
        plain = [sys.executable, "-c", _PLAIN_SCRIPT, spec.source]
        commands = {
            "thali --help": lambda _: thali("--help", check=True),
            "thali score, one text": lambda _: thali("score", folder / "one.csv", check=True),
            "a plain transformers script": lambda _: subprocess.run(
                plain, check=True, capture_output=True
            ),
        }
        times |= {name: median_ms(run, range(3)) for name, run in commands.items()}
    for name, milliseconds in times.items():
        print(f"{name:<36}{milliseconds:>9.0f} ms")


if __name__ == "__main__":
    main()
