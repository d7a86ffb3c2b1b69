"""`thali doctor` and `thali health`."""

import click

from thali.cli.options import POOL, device_option
from thali.cli.output import printable
from thali_schema.words import Pool


@click.command()
@device_option
def doctor(device: str | None) -> None:
    """Check this machine's settings against the database, broker, photo store, GPU and workers.

    It changes nothing, and exits with 1 if something needs fixing.
    """
    from thali.pools.doctor import run_checks

    sound = True
    for check in run_checks(device):
        click.echo(printable(f"{'FAIL' if check.cure else 'ok':<6}{check.subject}: {check.says}"))
        if check.cure:
            click.echo(printable(f"      cure: {check.cure}"))
            sound = False
    if not sound:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("pool", required=False, type=POOL)
@click.option("--live", is_flag=True, help="Fail only if a restart would help.")
def health(pool: str | None, live: bool) -> None:
    """Exit with 0 if this container's worker has its model and can work, else with 1.

    With --live, one that is loading or waits for the database or the broker passes too.
    """
    from thali.pools import probe
    from thali_schema.home import ClientSettings

    home = ClientSettings().home
    files = {each: probe.file_for(home, each) for each in ([pool] if pool else Pool)}
    found = {each: probe.read(file) for each, file in files.items() if file.exists()}
    for each, state in found.items():
        click.echo(printable(f"{each}: {state.says}"))
    if not found:
        click.echo(f"no worker reports in {home}: is one running, and may it write there?")
    if not (found and all(state.live if live else state.ready for state in found.values())):
        raise click.exceptions.Exit(1)
