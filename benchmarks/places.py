"""How many spellings of districts the gazetteer resolves, how often wrongly, and how fast.

    python -m benchmarks.places DATA [--show]

DATA is the folder that holds `district_names.csv` and `schools-saran-dahod.csv`. The matching was
tuned on districts with an even LGD code, so the odd ones are reported apart, and `--show` lists
only the even ones' mistakes.
"""

import csv
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest.mock import patch

import click

from thali.domain.places import gazetteer
from thali.domain.places.gazetteer import District, districts_named
from thali.domain.places.name_index import NameIndex

COLUMNS = ("source_english", "hi", "bn", "mr", "ta", "te", "gu", "kn", "ml", "or", "pa")
NO_DISTRICTS = """North, South, East, West, Central, District 1, District, Unknown, NA, N/A, None,
    null, nil, Other, Others, test, Testing, demo, sample, All, Rural, Urban, City, Village, Block,
    School, Select, Not known, abc, xyz, India, पता नहीं, अन्य, जिला, गांव"""
# Blocks and towns that are not a district's headquarters.
TOWNS = """Mashrakh, Amnour, Marhaura, Dighwara, Sonpur, Ekma, Manjhi, Parsa, Taraiya, Baniapur,
    Jalalpur, Garkha, Madhuban, Bagaha, Raxaul, Danapur, Barh, Mokama, Dehri, Jamalpur, Forbesganj,
    Rajgir, Jhanjharpur, Dumraon, Limkheda, Jhalod, Garbada, Fatepura, Dhanpur, Halol, Kalol, Vapi,
    Deesa, Gondal, Ankleshwar, Baramati, Malegaon, Bhiwandi, Kalyan, Karad, Panvel, Hosur, Pollachi,
    Karaikudi, Tambaram, Sivakasi, Tenali, Proddatur, Adoni, Hindupur, Kharagpur, Haldia, Durgapur,
    Barrackpore, Roorkee, Haldwani, Rishikesh, Kashipur, Modinagar, Khurja, Deoband, Tanda, Bhilai,
    Itarsi, Nagda, Pithampur, Kishangarh, Makrana, Bhiwadi, Khanna, Phagwara, Abohar, Bahadurgarh,
    Gokak, Bhadravati, Thalassery, Aluva, Berhampur, Talcher, Sopore, Ramnagar, Shahpur, Rajnagar"""
_LOAD = """
import time
from thali.domain.places.gazetteer import *
start = time.process_time()
districts_named("Sarann", state_named("Bihar")), districts_of_code("10170100101")
print(time.process_time() - start)
"""
Spelling = tuple[str, str, District]  # its column, itself, and what it names


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def spellings(rows: Iterable[dict[str, str]]) -> list[Spelling]:
    return [
        (column, row[column], District(row["state"], row["district"]))
        for row in rows
        for column in COLUMNS
        if row[column]
    ]


def outcome(found: tuple[District, ...], meant: District | None) -> str:
    if len(found) == 1:
        return "right" if found[0] == meant else "wrong"
    return "several" if found else "unknown"


def resolved(cases: list[Spelling], with_state: bool) -> Iterator[tuple[District, ...]]:
    return (districts_named(text, meant.state if with_state else None) for _, text, meant in cases)


def resolved_without_itself(
    cases: list[Spelling], with_state: bool
) -> Iterator[tuple[District, ...]]:
    """As if each district had been created after the gazetteer was written."""
    exactly, near = NameIndex.exactly, NameIndex.near
    with (
        patch.object(NameIndex, "exactly", lambda *a: [p for p in exactly(*a) if p != meant]),
        patch.object(NameIndex, "near", lambda *a: [n for n in near(*a) if n.place != meant]),
    ):
        for _, text, meant in cases:
            gazetteer._districts_named.cache_clear()
            found = districts_named(text, meant.state if with_state else None)
            # The caller sees that another state's district disagrees.
            yield tuple(d for d in found if not with_state or d.state == meant.state)
    gazetteer._districts_named.cache_clear()


def report(
    title: str, cases: list[Spelling], results: Iterable[tuple[District, ...]], show: str
) -> None:
    counts: Counter[str] = Counter()
    right: Counter[str] = Counter()
    shown = []
    for (column, text, meant), found in zip(cases, results, strict=True):
        counts[kind := outcome(found, meant)] += 1
        right[column] += kind == "right"
        if kind in show:
            shown.append(f"{meant.name}: {text} > {'/'.join(d.name for d in found)}")
    kinds = ("right", "several", "unknown", "wrong")
    shares = ", ".join(f"{counts[kind] / len(cases):.2%} {kind}" for kind in kinds)
    print(f"{title} ({len(cases)}): {shares} ({counts['wrong']})")
    if counts["right"]:
        total = Counter(column for column, _, _ in cases)
        print("   ", ", ".join(f"{column} {right[column] / total[column]:.0%}" for column in total))
    if shown:
        print("   ", "; ".join(shown))


def report_others(title: str, names: set[tuple[str, str | None]]) -> None:
    taken = {
        f"{name} > {found[0].name}"
        for name, state in names
        if len(found := districts_named(name, state)) == 1 and state in (None, found[0].state)
    }
    print(f"{title}: {len(taken)} of {len(names)} taken for a district: {'; '.join(sorted(taken))}")


def report_speed(names: Iterable[str]) -> None:
    loads = [float(subprocess.check_output([sys.executable, "-c", _LOAD])) for _ in range(5)]
    print(f"loading: {statistics.median(loads) * 1000:.0f} ms")
    gazetteer._districts_named.cache_clear()
    times = []
    for name in names:
        start = time.process_time()
        districts_named(name, "Bihar")
        times.append((time.process_time() - start) * 1000)
    slowest = statistics.quantiles(times, n=100)[-1]
    print(f"a new name: {statistics.mean(times):.2f} ms on average, 99% within {slowest:.2f} ms")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--show", is_flag=True, help="List the even districts' mistakes.")
def main(data: Path, show: bool) -> None:
    rows = read(data / "district_names.csv")
    for half, rest in (("even", 0), ("odd", 1)):
        cases = spellings(row for row in rows if int(row["district_lgd"]) % 2 == rest)
        shown = "wrong" if show and half == "even" else ""
        for with_state in (True, False):
            title = f"{half}, {'with' if with_state else 'no'} state"
            report(title, cases, resolved(cases, with_state), shown)
            results = resolved_without_itself(cases, with_state)
            report(f"{title}, itself removed", cases, results, shown)

    schools = read(data / "schools-saran-dahod.csv")
    villages = {(school["village"], school["state"]) for school in schools}
    report_others("villages, with state", {*villages})
    report_others("villages, no state", {(village, None) for village, _ in villages})
    everywhere = [None, *gazetteer.states()]
    for title, names in (
        ("towns", [name.strip() for name in TOWNS.split(",")]),
        ("other words", [name.strip() for name in NO_DISTRICTS.split(",")]),
        ("states", gazetteer.states()),
    ):
        report_others(f"{title}, under every state", {(n, s) for n in names for s in everywhere})
    report_speed(sorted({village for village, _ in villages}))


if __name__ == "__main__":
    main()
