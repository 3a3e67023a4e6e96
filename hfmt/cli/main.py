"""The `hfmt` program. Commands import what they need when they run, so that the light ones start at once."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from hfmt.cli import data, models, scoring, training, translating
from hfmt.cli.interrupts import insistent_interrupts
from hfmt.errors import HfmtError

app = typer.Typer(
    help="Train the best translation model that a few thousand sentences allow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    training.train,
    translating.translate,
    scoring.score,
    scoring.evaluate,
    data.check,
    data.pairs,
    data.fetch,
    training.recipes,
    models.models,
    scoring.report,
    scoring.add,
    models.export,
    training.clean,
):
    app.command()(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"hfmt {version('hfmt')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    _quiet_libraries()
    # Importing torch and transformers makes a million objects, which frequent collections take a second to search.
    gc.set_threshold(200_000)
    try:
        with insistent_interrupts():
            app(arguments, prog_name="hfmt")
    except HfmtError as error:
        sys.exit(f"hfmt: {error}")
    except OSError as error:
        sys.exit(f"hfmt: {error}. Nothing that was finished is lost: put this right and run the same command again.")


def _quiet_libraries() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())
    own = logging.getLogger("hfmt")
    own.handlers = [logging.StreamHandler()]
