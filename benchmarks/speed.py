"""hfmt beside its peers, on the same model and text: python benchmarks/speed.py DATA.toml [--model FOLDER]

The data file needs monolingual text of its second language. Without --model, a model is trained for the decoding.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ["TRANSFORMERS_VERBOSITY"] = "error"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"

import eole_peer
import numpy as np
import peers
import torch
from transformers import AutoTokenizer

import hfmt
from hfmt.data.arrays import spread_rows
from hfmt.data.data import Data
from hfmt.data.datafile import load_data
from hfmt.data.schema import column, select
from hfmt.files import write_text
from hfmt.model import hardware
from hfmt.model.vocabulary import Vocabulary

ON_GPU = peers.ON_GPU
# Tokens a step, hfmt's steps, and the peer's.
TRAININGS = [(4096, 1000, 80), (16384, 400, 50)] if ON_GPU else [(4096, 8, 4)]
# Its torch_compile setting fails on a GPU under torch 2.11.
EOLE_VARIANTS = {"mixed precision": {}, "pure bfloat16": {"use_amp": False}} if ON_GPU else {"float32": {}}


def show(name: str, rate: float, unit: str, ours: float | None = None, note: str = "") -> None:
    ratio = f"hfmt is {ours / rate:.2f}x" if ours else ""
    print(f"  {name:52} {rate:>10,.{int(rate < 1000)}f} {unit:12} {ratio:15} {note}", flush=True)


def hfmt_train(path: str, out: Path, *options: object, quiet: bool = True) -> list[dict]:
    command = [sys.executable, "-m", "hfmt", "train", "--data", path, "--out", out, *options]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL if quiet else None)
    return json.loads((out / "results.json").read_text())


def with_few_dev_lines(data: Data, folder: Path) -> str:
    """Beside the few steps that a CPU has time for, the whole of dev would weigh as it does in no real run."""
    few = data.dev.select(range(min(10, len(data.dev))))
    corpora = {"train": data.train, "few": few} | {f"related-{lang}": rows for lang, rows in data.related.items()}
    for name, rows in corpora.items():
        for side in ("source", "target"):
            write_text(folder / f"{name}.{rows[0][f'{side}_lang']}", "\n".join(column(rows, side).to_pylist()))
    lines = [f"pair = {list(data.pair)}", "train = 'train'", "dev = 'few'", "test = 'few'", "[related]"]
    write_text(folder / "data.toml", "\n".join(lines + [f"{lang} = 'related-{lang}'" for lang in data.related]))
    return str(folder / "data.toml")


def training(path: str, data: Data, scratch: Path, eole: str | None) -> None:
    """The paper's model. hfmt's figure is its own log of the second half of a run, dev evaluation included."""
    path = path if ON_GPU else with_few_dev_lines(data, scratch)
    for tokens, steps, peer_steps in TRAININGS:
        print(f"Training, {tokens:,} tokens a step")
        recipe = "multilingual" if data.related else "bilingual"
        options = ["--recipe", recipe, "--preset", "paper", "--direction", "-".join(data.pair)]
        options += [f"--set={s}" for s in (f"batch_tokens={tokens}", f"steps={steps}", "evaluations=2", "beam=1")]
        result = hfmt_train(path, scratch / f"train-{tokens}", *options)[0]
        ours, folder = result["curve"][-1]["tokens_per_second"], Path(result["model"])
        show("hfmt train", ours, "tokens/s")
        vocabulary, tokenizer = Vocabulary.load(folder), AutoTokenizer.from_pretrained(folder)
        rows = hfmt.tokenize(hfmt.mix([data.train, *data.related.values()]), vocabulary)
        stock = {"token batches by length": (tokens, peer_steps)} | ({} if ON_GPU else {"its defaults": (None, 80)})
        for name, (size, count) in stock.items():
            rate = peers.stock_training(hfmt.build_model(vocabulary), tokenizer, rows, size, max(1, count // 6), count)
            show(f"Seq2SeqTrainer, {name}", rate, "tokens/s", ours)
        release_memory()
        for name, settings in EOLE_VARIANTS.items() if eole else ():
            rate = eole_peer.training(eole, rows, len(vocabulary), tokens, peer_steps, **settings)
            show(f"eole, {name}", rate, "tokens/s", ours)


def decoding(folder: Path, data: Data, scratch: Path) -> None:
    """hfmt goes from text to shards on disk, loading included. The peers go from text to text, already loaded."""
    (target, source), text = data.pair, data.mono[data.pair[1]]
    text = select(text, spread_rows(len(text), 300_000 if ON_GPU else 1500))
    print(f"Beam 5, {source} to {target}, {len(text):,} sentences")

    def to_shards(engine: str) -> tuple[float, dict[str, str]]:
        translator = hfmt.Translator(folder, engine=engine)
        options = {"filter": False, "out": scratch, "quiet": True}
        hfmt.back_translate(translator, text.select(range(40)), target, **options)
        started = time.perf_counter()
        pairs = hfmt.back_translate(translator, text, target, **options)
        seconds = time.perf_counter() - started
        release_memory()
        return len(text) / seconds, dict(
            zip(*(column(pairs, side).to_pylist() for side in ("target", "source")), strict=True)
        )

    ours, made = to_shards("torch")
    show("hfmt", ours, "sentences/s")
    direction = (source, target)
    sizes = (40_000,) if ON_GPU else (1000, 3000)
    rivals = [
        (f"generate, {size:,} tokens", 6000 if ON_GPU else 500, partial(peers.stock_generate, folder, direction, size))
        for size in sizes
    ]
    settings = [("float16", 4, 10_000), ("float16", 4, 40_000)] if ON_GPU else [("float32", 2, 1000), ("int8", 2, 1000)]
    for kind, workers, size in settings:
        make = partial(peers.ctranslate2, folder, direction, size, kind, workers)
        rivals.append((f"CTranslate2 {kind}, {workers} workers, {size:,} tokens", 40_000, make))
    for name, count, make in rivals:
        lines, translate = column(select(text, spread_rows(len(text), count)), "text").to_pylist(), make()
        translate(lines[:40])
        started = time.perf_counter()
        theirs = translate(lines)
        rate = len(lines) / (time.perf_counter() - started)
        same = np.mean([made.get(line) == translation for line, translation in zip(lines, theirs, strict=True)])
        show(name, rate, "sentences/s", ours, f"{same:.1%} the same text")
        del translate
        release_memory()
    for engine in () if ON_GPU else ("ctranslate2", "ctranslate2-int8"):
        rate, theirs = to_shards(engine)
        show(
            f"hfmt --engine {engine}",
            rate,
            "sentences/s",
            note=f"{np.mean([theirs.get(k) == v for k, v in made.items()]):.1%} the same text",
        )

    variants = [{"precision": "float32"}] + (
        [{"precision": "bfloat16"}] if ON_GPU else [{"engine": "ctranslate2-int8"}]
    )
    for variant in variants:
        found = hfmt.Translator(folder, **variant).translate(data.dev["target"], source, target)
        print(f"  dev BLEU with {variant}: {hfmt.score(found, data.dev['source'], lang=target)['bleu']:.2f}")


def idle(path: str, out: Path, minutes: float) -> None:
    """The share of a whole command, from its start to its exit, in which nvidia-smi sees no kernel running."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--id=0", "--loop-ms=200"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as sampler:
        started = time.perf_counter()
        try:
            hfmt_train(path, out, "--minutes", minutes, quiet=False)
        finally:
            sampler.terminate()
        busy = np.mean([float(line) for line in sampler.communicate()[0].split()])
    print(f"GPU idle in a run of {time.perf_counter() - started:.0f} s: {100 - busy:.1f}%")


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", type=Path, help="a trained model, to measure decoding with")
    parser.add_argument("--eole", metavar="COMMAND", help="the eole program, from an environment of its own")
    parser.add_argument("--minutes", type=float, default=8, help="of the run whose idle time is measured")
    parser.add_argument("--out", type=Path, help="a new folder to keep that run in")
    parser.add_argument("--only", choices=["training", "decoding", "idle"])
    arguments = parser.parse_args()
    data, wanted = load_data(arguments.data), [arguments.only] if arguments.only else ["training", "decoding", "idle"]
    print(hardware.describe(), f"torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if "training" in wanted:
            training(arguments.data, data, scratch, arguments.eole)
        if "decoding" in wanted:
            recipe = ["--recipe", "multilingual" if data.related else "bilingual", "--minutes", 2 if ON_GPU else 10]
            model = arguments.model or hfmt_train(arguments.data, scratch / "model", *recipe)[0]["model"]
            decoding(hfmt.Translator(model).folder, data, scratch)
        if "idle" in wanted and ON_GPU:
            idle(arguments.data, arguments.out or scratch / "idle", arguments.minutes)


if __name__ == "__main__":
    main()
