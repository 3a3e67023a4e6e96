"""The commands that run recipes and look after their output."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from hfmt.cli.options import Bertscore, Columns, MaybePair, MonoSize, Out
from hfmt.errors import HfmtError
from hfmt.terminal import console, table


def train(
    recipe: Annotated[str, Option(help="Names from `hfmt recipes`, with commas, or file.py:function.")] = "best",
    data: Annotated[
        list[str] | None,
        Option(
            help="demo, ted, ted:gl+pt, a .toml data file, or a file of pairs with --pair. "
            "Repeat it for several low-resource languages in one model.  [default: demo]"
        ),
    ] = None,
    pair: MaybePair = None,
    columns: Columns = None,
    direction: Annotated[str | None, Option(help="Only these directions, such as az-en, or en-all.")] = None,
    preset: Annotated[str, Option(help="tuned or paper.")] = "tuned",
    minutes: Annotated[float | None, Option(help="Fit the whole run, or each seed's, into this time.")] = None,
    init: Annotated[
        str | None,
        Option(metavar="MODEL", help="Start from one of hfmt's models, or a pretrained one: OWNER/NAME[@REVISION]."),
    ] = None,
    teacher: Annotated[str | None, Option(metavar="MODEL", help="The model that --recipe distill learns from.")] = None,
    mono_size: MonoSize = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    seed: Annotated[str, Option(metavar="N[,N...]", help="Changes training, not the data. Several run in turn.")] = "1",
    bertscore: Bertscore = False,
    out: Annotated[Path, Option(help="The folder for results, the report and the cache.")] = Path("runs"),
    hub: Annotated[Path | None, Option(help="Where to publish.  [default: OUT/hub]")] = None,
    name: Annotated[str | None, Option(help="The published name.  [default: DATA-RECIPE]")] = None,
    replace: Annotated[bool, Option("--replace", help="Move the name even if it means a better model.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and stop.")] = False,
) -> None:
    """Train, score and publish. The same command again goes on from where it stopped."""
    started = time.monotonic()
    for assignment in assignments or []:
        if "=" not in assignment:
            raise HfmtError(f"--set takes KEY=VALUE, as in --set dropout=0.2, not {assignment!r}.")
    try:
        seeds = [int(one) for one in seed.split(",")]
    except ValueError:
        raise HfmtError(f"--seed takes whole numbers with commas, as in --seed 1,2,3, not {seed!r}.") from None
    from hfmt.model import hardware
    from hfmt.pipeline.run import run

    hardware.use_all_cores()
    run(
        recipe,
        data or "demo",
        pair=pair,
        columns=columns,
        direction=direction,
        preset=preset,
        settings=dict(assignment.split("=", 1) for assignment in assignments or []),
        mono_size=mono_size,
        minutes=minutes,
        init=init,
        teacher=teacher,
        seed=seeds,
        bertscore=bertscore,
        out=out,
        hub=hub,
        name=name,
        replace=replace,
        dry_run=dry_run,
        started=started,
    )
    hardware.finish()


def recipes() -> None:
    """List the recipes."""
    from hfmt.pipeline.catalogue import RECIPES, describe

    rows = [(name, describe(recipe)) for name, recipe in RECIPES.items()]
    console().print(table(["Recipe", "Trains on"], [*rows, ("paper", "The paper's twelve: bilingual to mbart_bt.")]))


def clean(
    out: Out = Path("runs"),
    unfinished: Annotated[bool, Option("--unfinished", help="Delete interrupted work too.")] = False,
) -> None:
    """Free the cache of a run's folder. Published models, results, the report and interrupted work stay."""
    from rich.filesize import decimal

    from hfmt.pipeline.graph import disk

    freed = disk.clean(out, unfinished=unfinished)
    console().print(f"Freed {decimal(freed)}. {out} now holds {decimal(disk.size(out))}.")
    if disk.cached(out):
        console().print("Interrupted work is kept, so that its command can go on. --unfinished deletes it too.")
