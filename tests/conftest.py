import os
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["HF_EVALUATE_OFFLINE"] = "1"
# Two tests run at once, and threads that spin while they wait would take each other's cores.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
_VISIBLE_CARDS = os.environ.get("CUDA_VISIBLE_DEVICES")
# Tests compare exact results, which only the CPU gives.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
# Triton then runs the GPU kernels on the CPU.
os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

WORDS = "the a cat dog sat ran on under mat door, red blue. it's 3.5 Salam dünya yaxşı gün".split(" ")  # noqa: SIM905
TINY = {"vocab_size": 120, "width": 16, "layers": 1, "heads": 2, "ffn": 32, "max_length": 64, "batch_tokens": 256}


def pytest_configure(config):
    """`-m gpu` gets the card and the compiled kernels back. Nothing has looked for either yet."""
    if config.getoption("markexpr").split(" and ")[0].strip() != "gpu":
        return
    del os.environ["TRITON_INTERPRET"], os.environ["CUDA_VISIBLE_DEVICES"]
    if _VISIBLE_CARDS is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = _VISIBLE_CARDS


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from hfmt.model import hardware

        if not hardware.uses_gpu():
            pytest.skip(" ".join(["Needs a GPU and `pytest -m gpu`.", *hardware.notices()]))


@pytest.fixture
def tiny():
    """Settings for a training that only has to run."""
    return TINY | {"steps": 4, "evaluations": 1}


@pytest.fixture(scope="session")
def demo():
    from hfmt.data.datafile import load_data

    return load_data("demo")


@pytest.fixture(scope="session")
def vocabulary(demo):
    import hfmt

    return hfmt.learn_vocabulary(hfmt.mix([demo.train, demo.related["tr"]]), 200)


@pytest.fixture
def examples(vocabulary):
    from hfmt.training.encoding import CorpusEncoder
    from hfmt.training.examples import Pairs

    return lambda pairs, settings, repeat=1: [
        Pairs(part, vocabulary, settings, repeat) for part in CorpusEncoder(vocabulary).encode(pairs)
    ]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The rows of a demo run whose model really translates."""
    import hfmt

    return hfmt.run("multilingual", settings={"steps": 300}, out=tmp_path_factory.mktemp("trained"), quiet=True)


@pytest.fixture(scope="session")
def translator(trained):
    import hfmt

    return hfmt.Translator(trained[0]["model"])


@pytest.fixture(scope="session")
def bare(translator):
    """The same model with no safeguards, as plain transformers and synthetic data have it."""
    import hfmt

    return hfmt.Translator(translator.folder, safeguards=False)


@pytest.fixture(scope="session", params=["marian", "bart", "mbart"])
def half_trained(request, demo, tmp_path_factory):
    """A model of each architecture that is unsure enough for beams to differ."""
    import hfmt

    shape = TINY | {"architecture": request.param, "width": 32, "layers": 2, "batch_tokens": 512}
    schedule = {"steps": 100, "rdrop": 0, "dropout": 0, "evaluations": 1, "carry": 0, "safeguards": False}
    return hfmt.train(demo.train, demo.dev, settings=shape | schedule, out=tmp_path_factory.mktemp("half"), quiet=True)


@pytest.fixture(scope="session")
def corpus():
    """Make the same sentences each time, with a share of their words replaced."""

    def make(lines, noise=0.0, seed=0):
        clean, noisy = random.Random(0), random.Random(seed + 1)
        sentences = [clean.choices(WORDS, k=clean.randint(3, 12)) for _ in range(lines)]
        return [" ".join(noisy.choice(WORDS) if noisy.random() < noise else w for w in words) for words in sentences]

    return make


@pytest.fixture
def data_file(tmp_path, demo):
    """Write a small data file, with the corpora that are asked for, in made-up languages if wished."""

    def write(*, related=True, mono=("az", "en", "tr"), labels=None):
        names = {"az": "az", "en": "en", "tr": "tr"} | (labels or {})

        def save(name, lines):
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

        corpora = {"train": demo.train[:60], "dev": demo.dev[:6], "test": demo.test[:6], "rel": demo.related["tr"][:80]}
        for stem, rows in corpora.items():
            save(f"{stem}.{names[rows['source_lang'][0]]}", rows["source"])
            save(f"{stem}.{names['en']}", rows["target"])
        toml = f'pair = ["{names["az"]}", "{names["en"]}"]\ntrain = "train"\ndev = "dev"\ntest = "test"\n'
        toml += f'[related]\n{names["tr"]} = "rel"\n' if related else ""
        toml += "[mono]\n"
        for lang in mono:
            save(f"mono-{lang}.txt", demo.mono[lang][:30]["text"])
            toml += f'{names[lang]} = "mono-{lang}.txt"\n'
        (tmp_path / "data.toml").write_text(toml, encoding="utf-8")
        return tmp_path / "data.toml"

    return write


@pytest.fixture
def language_file(tmp_path, demo):
    """Write the data file of a made-up language with `en`, from ranges of the demo's distinct pairs."""
    pairs = list(dict(zip(demo.train[:400]["target"], demo.train[:400]["source"], strict=True)).items())

    def write(lang, more="", **splits):
        toml = f'pair = ["{lang}", "en"]\n'
        for split, rows in ({"train": range(20, 80), "dev": range(6), "test": range(6, 12)} | splits).items():
            if rows:
                sides = {lang: [f"{lang} {pairs[row][1]}" for row in rows], "en": [pairs[row][0] for row in rows]}
                for label, lines in sides.items():
                    (tmp_path / f"{lang}-{split}.{label}").write_text("\n".join([*lines, ""]), encoding="utf-8")
                toml += f'{split} = "{lang}-{split}"\n'
        (tmp_path / f"{lang}.toml").write_text(toml + more, encoding="utf-8")
        return tmp_path / f"{lang}.toml"

    return write


@pytest.fixture
def two_processes():
    """Run a script under accelerate with the project's own configuration for two CPU processes."""

    def launch(*command):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        launcher = [sys.executable, "-m", "accelerate.commands.launch", "--main_process_port", port]
        launcher += ["--config_file", Path(__file__).parents[1] / "accelerate_configs/multi_cpu.yaml"]
        done = subprocess.run(list(map(str, [*launcher, *command])), capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    return launch
