"""How long the console's pages take with a million complaints in Postgres, beside ten thousand.

    python -m benchmarks.console [--complaints N]

The tables are filled by SQL: a year of complaints from 720 districts, 7,200 blocks, 3,600 kitchens
and 108,000 schools, with the corpus's texts and levels. Half are closed, and a tenth acknowledged.
Search, plots and incidents are derived in a timed upgrade. There are no photos or vectors.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path

import psutil
from sqlalchemy import Connection, text

from benchmarks import load
from tests.support.commands import ROOT
from tests.support.servers import Postgres, Redis
from tests.support.services import Cluster
from thali.domain.places import gazetteer
from thali.pipeline import upgrade
from thali.training.default_model.corpus import read_corpus

TARGET_MS, SMALL, REPEATS = 200, 10_000, 5
MONTH_AGO = date.today() - timedelta(days=30)
DISTRICTS = [each for state in gazetteer.states() for each in gazetteer.districts_of(state)][:720]
OWN = DISTRICTS[7]
PAGES = {
    "queue": "/",
    "queue, one band": "/?band=5",
    "queue, a late page": "/?band=5&progress=new&after={late}",
    "closed": "/?show=closed",
    "by district": f"/?district={OWN.name}",
    "by school": "/?school=99000000007&show=all",
    "by level": "/?level=high",
    "needs review": "/?review=true",
    "overdue": "/?overdue=true",
    "by date": f"/?since={MONTH_AGO}&until={MONTH_AGO}",
    "search, common word": "/?q=the",
    "search, two words": "/?q=lizard+hospital",
    "search, Hindi": "/?q=कीड़े",
    "search, no match": "/?q=zeppelin",
    "search, closed too": "/?q=hospital&show=all",
    "search, an ID": "/?q=C-7",
    "complaint": "/complaints/c-7",
    "incidents": "/incidents",
    "incident": "/incidents/{incident}",
    "overview": "/overview",
    "new complaint": "/new",
}
KEYS = {"country": (None, None), "state": (OWN.state, None), "district": tuple(OWN)}

FILL = """
CREATE TEMPORARY VIEW made AS
SELECT k, t.text, t.severity, school, school % 3600 AS kitchen,
       (:districts)[school % 720 + 1] AS district, (:states)[school % 720 + 1] AS state,
       'Block ' || school / 720 % 10 AS block,
       now() - interval '365 days' * (1 - k::float / :n) AS received_at,
       CASE WHEN k % 53 = 0 THEN 1 + k % 4 ELSE 0 END AS missed
FROM generate_series(1, :n) k
CROSS JOIN LATERAL (SELECT CASE WHEN k = 7 THEN 7 ELSE abs(hashint4(k) % 108000) END school) s
JOIN texts t ON t.n = abs(hashint4(-k) % :texts)
ORDER BY k;

INSERT INTO complaints (key, id, sender, received_at, text, metadata, state, district, school_id,
    kitchen_id, urgent, scored_version, revision, severity, needs_review, progress, label,
    judged_model, judged_severity)
SELECT k, 'c-' || k, 'helpline', received_at, text,
    json_build_object('state', state, 'district', district, 'block', block,
        'kitchen_id', 'K-' || kitchen, 'school_id', (99000000000 + school)::text,
        'days_without_meal', missed),
    lower(state), lower(district), 99000000000 + school, 'k-' || kitchen,
    severity = 3 OR k % 97 = 0, 1, 1, CASE WHEN k % 41 > 0 THEN severity END,
    k % 41 = 0 OR (severity > 0 AND k % 7 = 0),
    CASE WHEN k % 2 = 0 THEN 'closed' WHEN k % 10 = 1 THEN 'acknowledged' ELSE 'new' END,
    CASE WHEN k % 20 = 0 THEN (ARRAY['low', 'medium', 'high', 'critical'])[severity + 1] END,
    CASE WHEN k % 20 = 0 THEN :model END, CASE WHEN k % 20 = 0 THEN k / 20 % 4 END
FROM made;

INSERT INTO results
SELECT key, key, 1, 3, format(:document, id,
    coalesce((ARRAY['"low"', '"medium"', '"high"', '"critical"'])[severity + 1], 'null'))
FROM complaints;

UPDATE deployment SET summarised_to = 0;

UPDATE feed SET head = :n
"""
DOCUMENT = (
    '{"complaint_id": "%s", "revision": 1, "status": "complete", "severity": %s, "label": null, '
    '"probabilities": {"low": 0.1, "medium": 0.2, "high": 0.6, "critical": 0.1}, "urgent": false, '
    '"needs_review": false, "reasons": ["the text says: “…”"], "model": "default-2", '
    '"modalities": {"text": {"state": "done", "influence": 1}}, "scored_at": "2027-01-01T00:00Z"}'
)


def fill(connection: Connection, count: int) -> None:
    corpus = read_corpus(ROOT / "workers" / "corpus")
    texts, ranks = zip(*((sample.text, sample.rank) for sample in corpus), strict=True)
    connection.execute(
        text(
            "CREATE TEMPORARY TABLE texts AS SELECT text, severity, n - 1 AS n "
            "FROM unnest(:texts, :ranks) WITH ORDINALITY t(text, severity, n)"
        ),
        {"texts": list(texts), "ranks": list(ranks)},
    )
    connection.execute(text("SET LOCAL work_mem = '400MB'"))
    model = connection.scalar(text("SELECT model FROM deployment"))
    values = {"n": count, "texts": len(texts), "model": model, "document": DOCUMENT}
    states, districts = map(list, zip(*DISTRICTS, strict=True))
    connection.execute(text(FILL), values | {"states": states, "districts": districts})


@contextmanager
def installation(postgres: Postgres, redis: Redis, count: int) -> Iterator[Cluster]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(Path(folder), postgres.new_database(), redis.url) as cluster,
    ):
        with closing(cluster.store()) as store:
            with store.write() as connection:
                fill(connection, count)
            started = time.monotonic()
            upgrade.migrate(store)
            print(f"Upgrading {count:,} complaints took {time.monotonic() - started:.0f} s.")
            with store.read() as connection:
                connection.execute(text("VACUUM ANALYZE"))
        cluster.start_api()
        yield cluster


def time_pages(cluster: Cluster, count: int, place: tuple[str | None, ...]) -> dict[str, float]:
    """The median, in milliseconds, after one request that warms the caches."""
    with load.signed_in(cluster, *place) as browser:
        medians = {}
        incident = re.findall(r'href="/incidents/(\w+)"', browser.get("/incidents").text)[0]
        values = {"late": count * 9 // 10, "incident": incident}
        for name, path in PAGES.items():
            replies = [browser.get(path.format(**values)) for _ in range(1 + REPEATS)]
            seconds = [reply.raise_for_status().elapsed.total_seconds() for reply in replies[1:]]
            medians[name] = 1000 * statistics.median(seconds)
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--complaints", type=int, default=1_000_000)
    count, started = parser.parse_args().complaints, time.monotonic()
    with Postgres() as postgres, Redis() as redis:
        with installation(postgres, redis, SMALL) as cluster:
            small = time_pages(cluster, SMALL, KEYS["country"])
        with installation(postgres, redis, count) as cluster:
            large = {name: time_pages(cluster, count, place) for name, place in KEYS.items()}
            megabytes = psutil.Process(cluster.api.pid).memory_info().rss / 2**20
    print(f"Milliseconds with {count:,} complaints, by what the key sees; ratio to {SMALL:,}\n")
    print(f"{'page':<22}" + "".join(f"{name:>10}" for name in (*KEYS, "ratio")))
    for page in PAGES:
        times = "".join(f"{large[name][page]:>10.0f}" for name in KEYS)
        print(f"{page:<22}{times}{large['country'][page] / small[page]:>10.1f}")
    slowest = max(max(times.values()) for times in large.values())
    print(f"\nSlowest: {slowest:.0f} ms (target: under {TARGET_MS}). API: {megabytes:.0f} MB.")
    print(f"The run took {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
