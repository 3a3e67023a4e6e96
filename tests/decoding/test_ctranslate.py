import re
import sys
from pathlib import Path

import pytest

import hfmt
from hfmt import HfmtError
from hfmt.decoding import ctranslate

ctranslate2 = pytest.importorskip("ctranslate2")


def documented_translate(monkeypatch, folder):
    """The manual's snippet, with neither hfmt nor transformers to import."""
    manual = (Path(__file__).parents[2] / "docs/translating.md").read_text(encoding="utf-8")
    names = {}
    with monkeypatch.context() as patch:
        patch.chdir(folder.parent)
        for package in ("hfmt", "transformers", "torch"):
            patch.setitem(sys.modules, package, None)
        exec(re.search(r"```python\n(import ctranslate2.*?)```", manual, re.S)[1], names)
    return names["translate"]


def test_the_engine_and_the_export_give_the_torch_engine_s_text(half_trained, lines, command, tmp_path, monkeypatch):
    expected = half_trained.n_best(lines, 2)
    found = hfmt.Translator(half_trained.folder, engine="ctranslate2").n_best(lines, 2)
    # So unsure a model has near ties, which rounding may decide either way.
    same = [pair for pair in zip(expected, found, strict=True) if len({tuple(c.text for c in n) for n in pair}) == 1]
    assert len(same) >= len(lines) - 1
    for ours, theirs in same:
        assert [one.score for one in theirs] == pytest.approx([one.score for one in ours], abs=0.01)
    command("export", half_trained.folder, tmp_path / "exported")
    # The snippet has one length limit for all sentences, and these models often ramble past their own.
    monkeypatch.setattr(half_trained.engine, "length_ratio", 100)
    best = {line: found for line, (found,) in zip(lines, half_trained.n_best(lines, 1), strict=True)}
    ended = {line: found.text for line, found in best.items() if found.tokens < half_trained.engine.max_output}
    assert len(ended) > 5
    exported = documented_translate(monkeypatch, tmp_path / "exported")(list(ended))
    assert sum(text != own for text, own in zip(exported, ended.values(), strict=True)) <= 1


def test_int8_is_smaller_and_translates_alike(translator, lines, command, tmp_path, monkeypatch):
    (tmp_path / "full").mkdir()
    command("export", translator.folder, tmp_path / "full")
    command("export", translator.folder, tmp_path / "exported", "--int8")
    assert (tmp_path / "exported/model.bin").stat().st_size < (tmp_path / "full/model.bin").stat().st_size / 2
    with pytest.raises(HfmtError, match="is a CTranslate2 export"):
        hfmt.Translator(tmp_path / "exported")
    for found in (
        documented_translate(monkeypatch, tmp_path / "exported")(lines),
        hfmt.Translator(translator.folder, engine="ctranslate2-int8").translate(lines),
    ):
        assert hfmt.score(found, translator.translate(lines), lang="en")["chrf"] > 80


def test_translate_and_back_translation_take_the_engine(translator, bare, lines, text_file, command, tmp_path):
    expected = translator.translate(lines)
    assert command("translate", translator.folder, text_file, "--engine", "ctranslate2") == expected
    fast = hfmt.Translator(translator.folder, engine="ctranslate2")
    mono = hfmt.load_monolingual(text_file, "az")
    assert hfmt.back_translate(fast, mono, "en", filter=False, out=tmp_path, quiet=True)[:]["source"] == bare.translate(
        lines
    )
    marked = [f"{line[:-1]} %s 1999." for line in lines[:4]]
    assert fast.translate(marked) == translator.translate(marked)
    assert fast.translate(["", " "]) == ["", ""]
    assert fast.translate(lines[:2], temperature=1) == translator.translate(lines[:2], temperature=1)


def test_a_sentence_at_its_length_limit_ends_as_in_the_torch_engine(translator, lines, monkeypatch):
    fast = hfmt.Translator(translator.folder, engine="ctranslate2")
    whole = translator.translate(lines)
    for engine in (fast.engine, translator.engine):
        monkeypatch.setattr(engine, "max_output", 3)
    assert fast.translate(lines) == translator.translate(lines) != whole


def test_an_unfaithful_conversion_fails_and_leaves_nothing(translator, tmp_path, monkeypatch):
    loader = ctranslate2.converters.transformers.BartLoader
    real = loader.get_model_spec

    def unscaled(self, model):
        specification = real(self, model)
        specification.decoder.scale_embeddings = 1.0
        return specification

    for change, cause in ((unscaled, "differs by"), (None, "TypeError")):
        monkeypatch.setattr(loader, "get_model_spec", change)
        with pytest.raises(HfmtError, match=f"faithfully.*{cause}"):
            ctranslate.export(translator.folder, tmp_path / "exported")
    assert not list(tmp_path.iterdir())


def test_export_replaces_nothing(translator, command, text_file):
    for taken in (text_file, text_file.parent):
        with pytest.raises(SystemExit, match="already exists"):
            command("export", translator.folder, taken)


def test_a_precision_that_the_library_lacks_is_refused(translator, monkeypatch):
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda _: {"float32"})
    with pytest.raises(HfmtError, match="no bfloat16"):
        hfmt.Translator(translator.folder, engine="ctranslate2", precision="bfloat16").translate(["ev"])


def test_without_the_library_the_error_says_how_to_get_it(translator, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(HfmtError, match="pip install"):
        ctranslate.export(translator.folder, tmp_path / "exported")
