"""What trimming the vocabulary costs: two fine-tunings of equal steps, one on all the model's pieces.

    python benchmarks/trimming.py DATA.toml OTHER --init google-t5/t5-small --direction en-de

OTHER is pairs from another domain, as `hfmt pairs` reads them.
"""

import argparse
import tempfile
from unittest import mock

import hfmt
from hfmt.data.arrays import spread_rows
from hfmt.data.datafile import load_joint
from hfmt.data.schema import reverse, select
from hfmt.training.pretrained import trimming


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("other")
    parser.add_argument("--init", required=True)
    parser.add_argument("--direction", required=True)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--lines", type=int, default=600, help="the most that are scored of each set")
    parser.add_argument("--beam", type=int, default=5)
    options = parser.parse_args()

    joint = load_joint(options.data)
    (data,) = joint.members
    (direction,) = joint.directions(options.direction)
    sets = [data.train, data.dev, getattr(data, options.split), hfmt.load_parallel(options.other, *data.pair)]
    train, dev, *scored = (rows if direction == data.pair else reverse(rows) for rows in sets)
    scored = [select(rows, spread_rows(len(rows), options.lines))[:] for rows in scored]

    def show(name: str, translator: hfmt.Translator) -> None:
        written = (translator.translate(rows["source"], *direction, beam=options.beam) for rows in scored)
        found = (
            hfmt.score(lines, rows["target"], lang=direction.target)
            for lines, rows in zip(written, scored, strict=True)
        )
        print(f"| {name} |", *(f"{scores['chrf']:.2f} |" for scores in found), flush=True)

    def tuned() -> hfmt.Translator:
        settings = {"steps": options.steps, "both_directions": False}
        return hfmt.train(train, dev, init=options.init, settings=settings, out=tempfile.mkdtemp(dir=out), quiet=True)

    print(f"| chrF | {options.split} | Another domain |\n|---|--:|--:|")
    show("As it was", hfmt.Translator(options.init))
    with tempfile.TemporaryDirectory() as out:
        show("Trimmed", tuned())
        # Every piece stays, and every row learns, as in a stock Trainer.
        with mock.patch.object(trimming, "RIVALS", 2**31), mock.patch.object(trimming, "trim", lambda *_: lambda: None):
            show("Whole", tuned())


if __name__ == "__main__":
    main()
