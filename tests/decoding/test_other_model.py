import io
import json
import shutil
from types import SimpleNamespace

import pytest
import sentencepiece
import torch
import transformers
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

import hfmt
from hfmt import HfmtError
from hfmt.decoding.loops import has_loop
from hfmt.model.pretrained.codes import code_for
from hfmt.model.pretrained.families import OpusMt

# The model's class, and its own codes for az (tr in the first mBART, which lacks az) and en.
KINDS = {
    "marian": ("MarianMTModel", None, None),
    "marian-tags": ("MarianMTModel", None, ">>eng<<"),
    "mbart50": ("MBartForConditionalGeneration", "az_AZ", "en_XX"),
    "mbart25": ("MBartForConditionalGeneration", "tr_TR", "en_XX"),
    "m2m100": ("M2M100ForConditionalGeneration", "az", "en"),
    "nllb": ("M2M100ForConditionalGeneration", "azj_Latn", "eng_Latn"),
}


def make_tokenizer(kind, text, folder):
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text), model_writer=proto, vocab_size=150, hard_vocab_limit=False, minloglevel=2
    )
    spm, processor = folder / "pieces.model", sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    spm.write_bytes(proto.getvalue())
    scored = [(processor.id_to_piece(index), processor.get_score(index)) for index in range(len(processor))]
    tags = [">>eng<<", ">>tur<<", ">>aze_Latn<<"] if kind == "marian-tags" else []
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *(piece for piece, _ in scored[3:]), *tags]
    ids = {piece: index for index, piece in enumerate(pieces)}
    vocab = folder / "ids.json"
    vocab.write_text(json.dumps(ids))
    if kind.startswith("marian"):
        languages = (
            {"source_lang": "trk", "target_lang": "mul"} if tags else {"source_lang": "aze", "target_lang": "en"}
        )
        return transformers.MarianTokenizer(str(spm), str(spm), str(vocab), **languages)
    if kind == "m2m100":
        return transformers.M2M100Tokenizer(str(vocab), str(spm))
    if kind == "nllb":
        return transformers.NllbTokenizer(vocab=ids, merges=[])
    if kind == "mbart25":
        return transformers.MBartTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    return transformers.MBart50Tokenizer(vocab=scored)


@pytest.fixture(scope="module", params=KINDS)
def other(request, demo, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("other")
    text = demo.train[:200]["source"] + demo.train[:200]["target"]
    tokenizer = make_tokenizer(kind, text, tmp_path_factory.mktemp("pieces"))
    model_class = getattr(transformers, KINDS[kind][0])
    shape = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = model_class.config_class(
        vocab_size=max(len(tokenizer), *(index + 1 for index in getattr(tokenizer, "id_to_lang_token", [0]))),
        d_model=16,
        max_position_embeddings=128,
        init_std=0.5,
        pad_token_id=1,
        eos_token_id=2,
        decoder_start_token_id=2,
        forced_eos_token_id=None,
        **{f"{stack}_{name}": value for stack in ("encoder", "decoder") for name, value in shape.items()},
    )
    torch.manual_seed(0)
    model = model_class(config).eval()
    # The saved limit must not cut hfmt's output.
    model.generation_config.max_new_tokens = 3
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return SimpleNamespace(
        kind=kind, lang="tr" if kind == "mbart25" else "az", folder=folder, model=model, tokenizer=tokenizer
    )


@pytest.fixture
def copy(other, tmp_path):
    return shutil.copytree(other.folder, tmp_path / "copy")


def stock_translation(other, line, backwards=False):
    tokenizer, options = other.tokenizer, {}
    source, target = KINDS[other.kind][:0:-1] if backwards else KINDS[other.kind][1:]
    if other.kind == "marian-tags":
        line = f"{'>>aze_Latn<<' if backwards else target} {line}"
    elif source:
        tokenizer.src_lang = source
        find = tokenizer.get_lang_id if other.kind == "m2m100" else tokenizer.convert_tokens_to_ids
        options["decoder_start_token_id" if other.kind == "mbart25" else "forced_bos_token_id"] = find(target)
    inputs = tokenizer(line, return_tensors="pt")
    limit, every = 3 * inputs.input_ids.shape[1] + 10, list(range(other.model.config.vocab_size))
    output = other.model.generate(
        **inputs,
        num_beams=2,
        early_stopping=True,
        max_new_tokens=limit + 1,
        prefix_allowed_tokens_fn=lambda _, so_far: every if len(so_far) < limit else [2],
        **options,
    )
    tags = tokenizer.convert_tokens_to_ids(getattr(tokenizer, "supported_language_codes", []))
    codes = [*getattr(tokenizer, "id_to_lang_token", {}), *tags]
    kept = [token for token in output[0].tolist() if token not in codes]
    return " ".join(tokenizer.decode(kept, skip_special_tokens=True).split())


def test_spans_and_numbers_survive_any_model_and_loops_do_not(other):
    (output,) = hfmt.Translator(other.folder).translate(["ev <b>%s</b> su 1999 {n}"], other.lang, "en", beam=2)
    assert all(output.count(kept) == 1 for kept in ("<b>", "%s", "</b>", "1999", "{n}"))
    assert not has_loop(output)


def test_the_output_equals_stock_generate(other, command, tmp_path):
    (tmp_path / "in").write_text("ev\n\nbir su\n")
    options = ("--from", other.lang, "--to", "en", "--beam", 2, "--no-safeguards")
    output = command("translate", other.folder, tmp_path / "in", *options)
    assert output == [stock_translation(other, "ev"), "", stock_translation(other, "bir su")]
    assert output[0]
    if other.kind != "marian":
        backwards = hfmt.Translator(other.folder, safeguards=False).translate(["ev"], "en", other.lang, beam=2)
        assert backwards == [stock_translation(other, "ev", backwards=True)]


def test_n_best_and_sampling_work(other):
    translator = hfmt.Translator(other.folder)
    ((best, second),) = translator.n_best(["ev"], 2, other.lang, "en", beam=2)
    assert 0 > best.score >= second.score
    samples = [translator.translate(["ev"], other.lang, "en", temperature=1, seed=seed) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_a_language_that_the_model_lacks_is_refused(other):
    translator = hfmt.Translator(other.folder)
    with pytest.raises(HfmtError, match="no language 'qaa'"):
        translator.direction(other.lang, "qaa")
    if other.kind == "marian":
        assert translator.direction() == ("aze", "en")
        with pytest.raises(HfmtError, match="no language 'tr'"):
            translator.direction("tr", "en")
    else:
        with pytest.raises(HfmtError, match="--to"):
            translator.direction(other.lang, None)


def test_it_makes_synthetic_pairs(other, tmp_path):
    (tmp_path / "mono").write_text("ev\nbir su\n")
    mono = hfmt.load_monolingual(tmp_path / "mono", other.lang)
    options = {"beam": 2, "filter": False, "out": tmp_path / "runs", "quiet": True}
    forwards = hfmt.self_train(other.folder, mono, target="en", **options)[:]
    backwards = hfmt.back_translate(other.folder, mono, source="en", **options)[:]
    assert forwards["source"] == backwards["target"] == ["ev", "bir su"]
    assert forwards["target"] == backwards["source"] == [stock_translation(other, line) for line in ("ev", "bir su")]
    assert backwards["source_lang"] == ["en", "en"]


class Payload:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return open, (str(self.mark), "w")


@pytest.mark.parametrize("named_by", [None, "config", "index"])
def test_a_pickle_that_holds_more_than_tensors_is_refused_and_not_run(other, copy, named_by):
    weights = other.model.state_dict() | {"more": Payload(copy / "ran")}
    torch.save(weights, copy / ("adapter_model.bin" if named_by else "pytorch_model.bin"))
    (copy / "model.safetensors").unlink()
    if named_by == "config":
        config = json.loads((copy / "config.json").read_text()) | {"transformers_weights": "adapter_model.bin"}
        (copy / "config.json").write_text(json.dumps(config))
    elif named_by == "index":
        index = {"metadata": {}, "weight_map": dict.fromkeys(other.model.state_dict(), "adapter_model.bin")}
        (copy / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(HfmtError, match="Cannot load"):
        hfmt.Translator(copy).translate(["ev"], "az", "en")
    assert not (copy / "ran").exists()


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json"])
def test_a_model_s_own_code_is_refused(copy, name):
    (copy / "own.py").write_text("raise SystemExit('ran')")
    classes = {"AutoModelForSeq2SeqLM": "own.Model", "AutoTokenizer": ["own.Tokenizer", None]}
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | {"auto_map": classes}))
    with pytest.raises(HfmtError, match="runs no code"):
        hfmt.Translator(copy).translate(["ev"], "az", "en")


@pytest.mark.parametrize("names", [["tokenizer_config.json"], ["tokenizer.json", "vocab.json"]])
def test_missing_tokenizer_files_are_caught(copy, names):
    for name in names:
        (copy / name).unlink(missing_ok=True)
    with pytest.raises(HfmtError, match=r"tokenizer files|no tokenizer_config"):
        hfmt.Translator(copy).translate(["ev"], "az", "en")


@pytest.mark.parametrize(
    "pair",
    [
        *["az azj_Latn", "AZE azj_Latn", "azb azb_Arab", "en-US eng_Latn", "zh zho_Hans"],
        *["zh-TW zho_Hant", "ar arb_Arab", "fa pes_Arab", "prs prs_Arab", "twi twi_Latn", "no nob_Latn"],
        *["ps pbt_Arab", "tl tgl_Latn", "ko kor_Hang", "ja jpn_Jpan", "sw swh_Latn"],
        *["az-Arab azb_Arab", "crh crh_Latn", "tzm tzm_Tfng", "sat sat_Beng", "tw twi_Latn", "ak aka_Latn"],
        *["ff fuv_Latn", "qu quy_Latn", "ks kas_Arab", "ks-Deva kas_Deva", "fa-AF prs_Arab", "Khmer khm_Khmr"],
    ],
)
def test_a_label_finds_its_nllb_code(pair):
    label, code = pair.split()
    assert code_for(label, NLLB_CODES, "") == code


@pytest.mark.parametrize(
    ("label", "code"), [("az", "azb_Arab"), ("az-Cyrl", "az_AZ"), ("se", "sv_SE"), ("ms", "id_ID"), ("-", "az")]
)
def test_a_label_never_finds_another_language_or_script(label, code):
    with pytest.raises(HfmtError, match="no language"):
        code_for(label, [code], "")


@pytest.mark.parametrize("code", NLLB_CODES[::7])
def test_nllb_s_codes_find_themselves_in_another_spelling(code):
    assert code_for(code.lower().replace("_", "-"), NLLB_CODES, "") == code


@pytest.mark.parametrize(
    ("own", "taken", "refused"),
    [("sh", ["hr", "bos", "sr", "sr-Latn"], ["sl"]), ("zho", ["zh", "zh-TW", "yue"], ["ja", "zh-Latn"])],
)
def test_a_marian_source_covers_its_members(own, taken, refused):
    family = OpusMt(SimpleNamespace(source_lang=own, target_lang="eng", supported_language_codes=[]), None)
    for label in taken:
        assert family.direction(label, "en") == (label, "en")
    for label in refused:
        with pytest.raises(HfmtError, match="no language"):
            family.direction(label, "en")
