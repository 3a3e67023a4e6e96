"""What each part of `best` adds on dev: python benchmarks/parts_of_best.py DATA.toml [--set KEY=VALUE]...

The data file needs a related language and monolingual text. Each row adds one part to the row above, in a training of
the same length. The default size suits a CPU; give a GPU a larger one with --set.
"""

import argparse
import tempfile

import hfmt
from hfmt.pipeline.stages.corpus import Corpus
from hfmt.pipeline.study import Study, System

SMALL = {"width": 64, "layers": 2, "vocab_size": 4000, "batch_tokens": 1024, "steps": 3000, "upsample": 30}
DENOISING_SHARE, SECOND_ROUND = 0.25, 0.5


def with_fragments(study: Study, related: list[Corpus]) -> System:
    times = study.settings.upsample
    fragments = [corpus.repeated(corpus.repeat * times) for corpus in study.fragments()]
    sides = [text.repeated(DENOISING_SHARE * times) for text in study.pair_text()]
    return study.train(study.pairs() + related + fragments, denoise=sides)


def pair(study: Study) -> System:
    """The pair alone"""
    return study.train(study.pairs())


def fragments(study: Study) -> System:
    """Fragments and denoising"""
    return with_fragments(study, [])


def related(study: Study) -> System:
    """The related pairs"""
    return with_fragments(study, study.related())


def respelt(study: Study) -> System:
    """Respelling them"""
    return with_fragments(study, study.respelt())


def longer(study: Study) -> System:
    """A second round of half the length, on the same data"""
    first = respelt(study)
    return study.train(first.corpora, start=first, length=SECOND_ROUND)


def back_translated(study: Study) -> System:
    """Back-translated text in that round"""
    first = respelt(study)
    texts = [text for text in study.mono() if text.source_lang not in study.related_languages]
    synthetic = study.back_translate(first, texts, only=[study.low_resource], beam=1)
    return study.train(first.corpora + synthetic, start=first, length=SECOND_ROUND)


def penalty(study: Study) -> System:
    """The search settings chosen on dev"""
    return study.choose_length_penalty(back_translated(study))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--mono-size", type=int, default=30_000)
    parser.add_argument("--out", help="a folder to keep the runs in")
    options = parser.parse_args()
    settings = SMALL | dict(assignment.split("=", 1) for assignment in options.set)
    parts = [pair, fragments, related, respelt, longer, back_translated, penalty]
    with tempfile.TemporaryDirectory() as temporary:
        rows = hfmt.run(
            parts, options.data, settings=settings, mono_size=options.mono_size, out=options.out or temporary
        )
    for part in parts:
        dev = [row for row in rows if (row["recipe"], row["split"]) == (part.__name__, "dev")]
        bleu, chrf = (" / ".join(f"{row[metric]:.1f}" for row in dev) for metric in ("bleu", "chrf"))
        print(f"| {part.__doc__} | {bleu} | {chrf} |")


if __name__ == "__main__":
    main()
