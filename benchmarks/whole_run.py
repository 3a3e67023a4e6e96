"""The scores, time and memory of one `hfmt train`: python benchmarks/whole_run.py [--out NEW_FOLDER] [its options]"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", help="a folder to keep the run in")
    own, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        out, started = Path(own.out or temporary), time.perf_counter()
        subprocess.run([sys.executable, "-m", "hfmt", "train", *options, "--out", str(out)], check=True)
        seconds, rows = time.perf_counter() - started, json.loads((out / "results.json").read_text(encoding="utf-8"))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\n{seconds:.0f} s, {peak / 1e9:.1f} GB, on {rows[0]['hardware']}")
    for row in rows:
        scores = f"BLEU {row['bleu']:.2f}, chrF {row['chrf']:.2f}"
        print(f"{row['recipe']} {row['direction']} {row['split']}: {scores}, {row['steps']:,} steps")


if __name__ == "__main__":
    main()
