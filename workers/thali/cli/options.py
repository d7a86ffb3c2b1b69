"""Options that several commands take."""

import click

device_option = click.option(
    "--device",
    default="auto",
    envvar="THALI_DEVICE",
    metavar="D",
    help="cpu, cuda or cuda:N. By default a GPU if there is one.",
)
