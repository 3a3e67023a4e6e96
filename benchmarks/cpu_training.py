"""Target tokens a second in `hfmt train` at the sizes that a CPU trains: python benchmarks/cpu_training.py DATA.toml

Other options go to `hfmt train`, such as --set precision=float32. Each figure is the log of a training's second half.
"""

import argparse
import tempfile
from pathlib import Path

from speed import hfmt_train, with_few_dev_lines

from hfmt.data.datafile import load_data
from hfmt.model import hardware

# Width, layers, pieces, tokens a step, and steps.
SIZES = [(64, 2, 2000, 1024, 200), (128, 3, 3000, 2048, 80), (256, 4, 6000, 4096, 16)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data")
    own, options = parser.parse_known_args()
    print(hardware.describe())
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        path = with_few_dev_lines(load_data(own.data, with_mono=False), scratch)
        for size in SIZES:
            settings = dict(zip(("width", "layers", "vocab_size", "batch_tokens", "steps"), size, strict=True))
            settings |= {"rdrop": 0, "dropout": 0.1, "evaluations": 2, "beam": 1}
            given = [f"--set={name}={value}" for name, value in settings.items()]
            result = hfmt_train(path, scratch / str(size[0]), "--recipe", "bilingual", *given, *options)[0]
            print(f"  width {size[0]}: {result['curve'][-1]['tokens_per_second']:,} tokens/s", flush=True)


if __name__ == "__main__":
    main()
