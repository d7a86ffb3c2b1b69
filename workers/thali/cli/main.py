"""The `thali` command: finds the subcommand and turns errors into messages and exit codes."""

import os
import sys
from pkgutil import resolve_name
from typing import Any

import click

from thali.domain.errors import ThaliError

# Command → "module:function". These modules import only click until their command runs.
COMMANDS = {
    "score": "score:score",
    "serve": "processes:serve",
    "api": "processes:api",
    "worker": "processes:worker",
    "migrate": "processes:migrate",
    "keys": "keys:keys",
    "schools": "schools:schools",
    "alerts": "alerts:alerts",
    "import": "remote:import_file",
    "results": "remote:results",
    "status": "remote:status",
    "report": "report:report",
    "evaluate": "score:evaluate",
    "train": "train:train",
    "finetune": "finetune:finetune",
    "models": "models:models",
    "link": "keys:link",
    "doctor": "doctor:doctor",
    "health": "doctor:health",
    "failed": "upkeep:failed",
    "audit": "upkeep:audit",
    "fetch": "upkeep:fetch",
}


class NothingDone(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = resolve_name(f"thali.cli.{COMMANDS[cmd_name]}")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            server_only = ctx.invoked_subcommand in ("api", "migrate", "keys", "schools", "alerts")
            extra = "server" if server_only else "all"
            raise NothingDone(
                f"this command needs the '{extra}' extra ({error.name} is not installed): "
                f"run pip install '.[{extra}]' in thali's folder"
            ) from error
        except BrokenPipeError:
            # The reader (head, less) has what it wants; keep Python's final flush quiet.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except Exception as error:
            from thali_client.errors import ClientError

            if isinstance(error, ThaliError | ClientError | OSError):
                raise NothingDone(str(error)) from error
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="thali")
def main() -> None:
    """Score school-meal complaints by severity, so that the gravest is read first."""
