"""A student beside the same model trained on the pairs alone, and beside its teacher: test chrF and speed.

    python benchmarks/distillation.py DATA.toml TEACHER --direction en-de

The data file's [mono] has the further text. Both small models have the same shape and take the same steps.
"""

import argparse
import time

import hfmt
from hfmt.data.datafile import load_joint
from hfmt.data.schema import reverse
from hfmt.model import hardware

SHAPE = {"width": 128, "layers": 3, "vocab_size": 3000, "batch_tokens": 2048, "rdrop": 0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("teacher")
    parser.add_argument("--direction", required=True)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--out", default="runs/distillation")
    options = parser.parse_args()

    given = {"direction": options.direction, "settings": SHAPE | {"steps": options.steps}, "out": options.out}
    rows = hfmt.run("bilingual,distill", options.data, teacher=options.teacher, **given)
    models = {row["recipe"]: row["model"] for row in rows} | {"teacher": options.teacher}
    joint = load_joint(options.data)
    (data,) = joint.members
    (direction,) = joint.directions(options.direction)
    pairs = getattr(data, options.split)
    pairs = (pairs if direction == data.pair else reverse(pairs))[:]

    print(f"\n{hardware.describe()}\n| Model | {options.split} chrF | BLEU | Sentences a second |\n|---|--:|--:|--:|")
    for name, model in models.items():
        translator = hfmt.Translator(model)
        translator.translate(pairs["source"][:8], *direction)
        started = time.monotonic()
        written = translator.translate(pairs["source"], *direction)
        rate, scores = (
            len(written) / (time.monotonic() - started),
            hfmt.score(written, pairs["target"], lang=direction.target),
        )
        print(f"| {name} | {scores['chrf']:.2f} | {scores['bleu']:.2f} | {rate:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
