"""The default model on the behavioural texts: `python -m benchmarks.behaviour [--errors]`."""

import click

from tests.support.behaviour import (
    KINDS,
    buried,
    is_named,
    is_quoted,
    is_right,
    reaches,
    samples,
    share,
    verdicts,
)
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.registry.bundled import default_file, default_spec
from thali.training.data.embedding import Embedder


@click.command()
@click.option("--errors", is_flag=True, help="List each text that gets a wrong level.")
def main(errors: bool) -> None:
    spec = default_spec()
    model = Embedder(spec.encoders, default_file, pick_device()), load_scorer(spec, default_file)
    for kind in KINDS:
        pairs = list(zip(samples(kind), verdicts(*model, samples(kind)), strict=True))
        wrong = [(case, verdict) for case, verdict in pairs if not is_right(case, verdict)]
        unseen = sum(case.rank == 3 and not verdict.doubtful for case, verdict in wrong)
        print(f"{kind}: {len(pairs) - len(wrong)} of {len(pairs)} right;", end=" ")
        print(f"{unseen} critical ones missed, where the model asks for no review")
        for case, verdict in wrong if errors else ():
            print(f"    {verdict.severity}: {case.text}")

    cases, defects = zip(*buried(times=4), strict=True)
    found = verdicts(*model, cases)
    critical = (reaches(c, v) for c, v in zip(cases, found, strict=True) if c.rank == 3)
    print(
        f"{len(cases)} defects inside harmless words: {share(map(reaches, cases, found)):.1%} reach"
        f" their level ({share(critical):.1%} of the critical ones),"
        f" {share(map(is_right, cases, found)):.1%} get exactly it,"
        f" {share(map(is_named, cases, found)):.1%} their category,"
        f" {share(map(is_quoted, found, defects)):.1%} their quote"
    )


if __name__ == "__main__":
    main()
