"""What a finished plan leaves: published models, rows in results.json, and the closing summary."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from hfmt.data.arrays import spread_rows
from hfmt.files import read_json, write_text
from hfmt.model.folder import ModelInfo
from hfmt.model.hub import DEFAULT
from hfmt.pipeline import card, disk
from hfmt.pipeline.decoding_stages import training_of
from hfmt.pipeline.display import Display
from hfmt.pipeline.graph import digest
from hfmt.pipeline.plan import Cell, Plan
from hfmt.pipeline.scoring_stages import TEXTS, scores_of
from hfmt.terminal import printable, table

Row = dict[str, Any]


def publish_results(plan: Plan, hub: Path, names: Mapping[str, str], about: Row) -> list[Row]:
    """Publish each model under its recipe's entry in `names`, and return a row for each score."""
    by_model: dict[tuple[str, str], list[Cell]] = {}
    for cell in plan.cells:
        by_model.setdefault((cell.recipe, cell.scored.model.key), []).append(cell)
    results = []
    for (recipe, _), cells in by_model.items():
        model = cells[0].scored.model
        name = names[recipe]
        if not model.settings.both_directions and not name.endswith(cells[0].direction):
            name += f"-{cells[0].direction}"
        rows = [row | about for cell in cells for row in _rows(cell)]
        folder = card.publish(model.model_folder, hub, name, rows)
        results += [row | {"model": str(folder.absolute()), "name": name} for row in rows]
    return results


def _rows(cell: Cell) -> list[Row]:
    scored = cell.scored
    training = training_of(scored.model)
    makers = {(corpus.origin, corpus.source_lang, corpus.target_lang): corpus.made_by for corpus in training.corpora}
    mix = ModelInfo.load(training.model_folder).mix
    shared = {
        "recipe": cell.recipe,
        "direction": cell.direction,
        "source_lang": scored.source,
        "target_lang": scored.target,
        "hardware": training.record()["hardware"],
        "mix": [row | {"made_by": makers.get((row["origin"], row["source_lang"], row["target_lang"]))} for row in mix],
        "curve": read_json(training.folder / "curve.json"),
        "stages": [
            {
                "key": stage.key,
                "kind": stage.kind,
                "label": stage.label,
                "size": stage.size,
                "seconds": stage.record()["seconds"],
            }
            for stage in cell.stages
        ],
    }
    bertscores = scores_of(cell.bertscore) if cell.bertscore else {}
    return [
        {"split": split, **scores, **bertscores.get(split, {}), **shared}
        | {name: _keep_text(scored.out, scored.lines(split, name)) for name in TEXTS}
        for split, scores in scores_of(scored).items()
    ]


def _keep_text(out: Path, lines: Sequence[str]) -> str:
    """Outside the cache of stages, so that the report outlives `hfmt clean`."""
    path = Path("translations", f"{digest(lines)}.txt")
    if not (out / path).exists():
        write_text(out / path, "".join(f"{line}\n" for line in lines))
    return path.as_posix()


def summarise(plan: Plan, results: Sequence[Row], hub: Path, report: Path, display: Display) -> None:
    out, by_cell = plan.study.out, {(row["recipe"], row["direction"], row["split"]): row for row in results}
    for synthetic in plan.study.material.synthetic_reports.values():
        if synthetic.dropped:
            display.say(f"{synthetic.name}: kept {synthetic.kept:,}; dropped {synthetic.describe_drops()}", "dim")
    metrics = {"bleu": "BLEU", "chrf": "chrF"} | ({"bertscore": "BERTScore"} if "bertscore" in results[0] else {})
    rows = [
        [cell.recipe, cell.direction, f"{by_cell[cell.recipe, cell.direction, 'dev']['bleu']:.2f}"]
        + [f"{by_cell[cell.recipe, cell.direction, 'test'][metric]:.2f}" for metric in metrics]
        for cell in plan.cells
    ]
    display.say()
    headings = ["Recipe", "Direction", "dev BLEU", *(f"test {name}" for name in metrics.values())]
    display.console.print(table(headings, rows, range(2, len(headings))))

    commands = []
    for direction in dict.fromkeys(cell.direction for cell in plan.cells):
        cells = [cell for cell in plan.cells if cell.direction == direction]
        best = max(cells, key=lambda cell: by_cell[cell.recipe, direction, "dev"]["bleu"])
        display.say(f"\n{best.recipe}, {direction}, on dev:", "bold")
        sources, references, hypotheses = (best.scored.lines("dev", name) for name in TEXTS)
        for line in spread_rows(len(sources), 4)[1:3] if len(sources) > 3 else [0]:
            display.say(f"  {printable(sources[line])}", "dim")
            display.say(f"    model:     {printable(hypotheses[line])}\n    reference: {printable(references[line])}")
        words = [
            "hfmt",
            "translate",
            by_cell[best.recipe, direction, "dev"]["name"],
            "--from",
            best.scored.source,
            "--to",
            best.scored.target,
        ]
        commands.append(shlex.join(words + (["--hub", str(hub)] if hub != Path(DEFAULT) else [])))

    display.say(f"\nReport: {report}")
    held, cache = (decimal(disk.size(folder)) for folder in (out, out / disk.STAGES))
    display.say(f"Disk: {out} holds {held}. `hfmt clean {shlex.quote(str(out))}` frees its cache, {cache}.")
    display.say("Translate a file, or lines that you type, with:")
    for command in commands:
        display.say(f"  {command}", "bold")
