"""Miniatures of each family's real classes, which learn the demo's Turkish and have never seen its Azerbaijani."""

import io
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from datasets import Dataset

import hfmt
from hfmt.model.quiet import quiet_transformers

# The family's own codes for Turkish and English, and for a third language that its miniature never learns.
CODES = {
    "nllb": {"tr": "tur_Latn", "en": "eng_Latn", "fr": "fra_Latn"},
    "m2m100": {"tr": "tr", "en": "en"},
    "mbart50": {"tr": "tr_TR", "en": "en_XX"},
    "opus": {"tr": "tur", "en": "eng", "fr": "fra"},
    "t5": {"tr": "Turkish", "en": "English"},
    "madlad": {"tr": "tr", "en": "en", "fr": "fr"},
}
WIDTH, STEPS, SENTENCES = 32, 80, 16


@dataclass
class Miniature:
    family: str
    folder: Path
    tokenizer: transformers.PreTrainedTokenizerBase

    def batch(self, sources, targets, source, target):
        """As the family's own documentation makes one."""
        source, target = CODES[self.family][source], CODES[self.family][target]
        prefixes = {"opus": f">>{target}<< ", "t5": f"translate {source} to {target}: ", "madlad": f"<2{target}> "}
        if self.family not in prefixes:
            self.tokenizer.src_lang, self.tokenizer.tgt_lang = source, target
        sources = [prefixes.get(self.family, "") + line for line in sources]
        batch = self.tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == self.tokenizer.pad_token_id] = -100
        return batch


def make_tokenizer(family, text, folder):
    proto, kind = io.BytesIO(), "bpe" if family in ("nllb", "m2m100") else "unigram"
    options = {"vocab_size": 200, "model_type": kind, "hard_vocab_limit": False, "character_coverage": 1}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(text), model_writer=proto, minloglevel=2, **options)
    spm, processor = folder / "pieces.model", sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    spm.write_bytes(proto.getvalue())
    scored = [(processor.id_to_piece(index), processor.get_score(index)) for index in range(len(processor))]
    pieces, codes = [piece for piece, _ in scored[3:]], list(CODES[family].values())
    if family in ("t5", "madlad"):
        tags = [(f"<2{code}>", 0.0) for code in codes if family == "madlad"]
        return transformers.T5Tokenizer([("<pad>", 0), ("</s>", 0), ("<unk>", 0), *tags, *scored[3:]], extra_ids=2)
    if family == "mbart50":
        return transformers.MBart50Tokenizer(vocab=scored)
    if family == "opus":
        pieces = ["</s>", "<unk>", *pieces, *(f">>{code}<<" for code in codes), "<pad>"]
    else:
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    ids = {piece: index for index, piece in enumerate(pieces)}
    (folder / "ids.json").write_text(json.dumps(ids))
    if family == "opus":
        return transformers.MarianTokenizer(str(spm), str(spm), str(folder / "ids.json"), None, "mul", "mul")
    if family == "m2m100":
        tags = [f"__{code}__" for code in transformers.M2M100Tokenizer(folder / "ids.json", str(spm)).lang_code_to_id]
        return transformers.M2M100Tokenizer(folder / "ids.json", str(spm), additional_special_tokens=tags)
    merges = [(one[:cut], one[cut:]) for one in pieces[4:] for cut in range(1, len(one))]
    merges = [(left, right) for left, right in merges if left in ids and right in ids]
    return transformers.NllbTokenizer(vocab=ids, merges=merges, extra_special_tokens=codes)


def make_model(family, tokenizer):
    # Real ones have spare rows too.
    rows = len(tokenizer) + (0 if family in ("opus", "mbart50") else 4)
    ids = {"vocab_size": rows, "pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    starts_with_pad = family in ("opus", "t5", "madlad")
    ids["decoder_start_token_id"] = ids["pad_token_id" if starts_with_pad else "eos_token_id"]
    if family in ("t5", "madlad"):
        shape = {"d_model": WIDTH, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
        own = {"task_specific_params": {"translation_tr_to_en": {}, "translation_en_to_tr": {}}}
        untied = {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}
        model = transformers.T5ForConditionalGeneration(
            transformers.T5Config(**ids, **shape, **(own if family == "t5" else untied))
        )
        if family == "madlad":
            model.lm_head.weight = torch.nn.Parameter(torch.randn(rows, WIDTH) * WIDTH**-0.5)
        return model
    names = {"opus": "MarianMTModel", "mbart50": "MBartForConditionalGeneration"}
    model_class = getattr(transformers, names.get(family, "M2M100ForConditionalGeneration"))
    shape = {"layers": 1, "attention_heads": 2, "ffn_dim": 64, "layerdrop": 0.0}
    sizes = {f"{stack}_{name}": value for stack in ("encoder", "decoder") for name, value in shape.items()}
    others = {"scale_embedding": True, "init_std": 0.12, "dropout": 0.0, "attention_dropout": 0.0}
    config = model_class.config_class(d_model=WIDTH, max_position_embeddings=128, **ids, **sizes, **others)
    return model_class(config)


def shortest(pairs, count):
    """In their own order."""
    return pairs[sorted(np.argsort([len(line) for line in pairs[:]["source"]], kind="stable")[:count])]


@pytest.fixture(scope="session")
def pairs(demo):
    """The demo's Azerbaijani, under a label that no family has."""

    def relabelled(rows):
        return hfmt.load_parallel(Dataset.from_dict({"qaz": rows["source"], "en": rows["target"]}), "qaz", "en")

    return SimpleNamespace(train=relabelled(shortest(demo.train, 300)), dev=relabelled(shortest(demo.dev, 20)))


@pytest.fixture(scope="module", autouse=True)
def without_collecting():
    """Each training collects garbage twice, which takes longer than a miniature does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gc.collect", lambda: 0)
        yield


@pytest.fixture(scope="session")
def miniatures(demo, tmp_path_factory):
    pairs = shortest(demo.related["tr"], STEPS * SENTENCES)
    sides = {"tr": pairs["source"], "en": pairs["target"]}

    @cache
    def make(family):
        # T5 must be able to read its task.
        text = [*sides["tr"][:300], *sides["en"][:300], *["translate English to Turkish:"] * 50]
        tokenizer = make_tokenizer(family, text, tmp_path_factory.mktemp("pieces"))
        made = Miniature(family, tmp_path_factory.mktemp(family) / f"mini-{family}", tokenizer)
        torch.manual_seed(0)
        model = make_model(family, tokenizer)
        optimizer = torch.optim.AdamW(model.parameters(), 0.01, fused=True)
        for step in range(STEPS):
            way = ("tr", "en") if step % 2 else ("en", "tr")
            lines = (sides[lang][step * SENTENCES : (step + 1) * SENTENCES] for lang in way)
            model(**made.batch(*lines, *way)).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        with quiet_transformers():
            model.save_pretrained(made.folder)
        tokenizer.save_pretrained(made.folder)
        # Real ones, saved long ago, keep their search settings here.
        config = json.loads((made.folder / "config.json").read_text()) | {"max_length": 5, "num_beams": 4}
        (made.folder / "config.json").write_text(json.dumps(config))
        return made

    return make


@pytest.fixture(scope="session", params=CODES)
def miniature(request, miniatures):
    return miniatures(request.param)


@pytest.fixture(scope="session")
def quick():
    """Settings for a fine-tuning that only has to run."""
    return {"steps": 4, "batch_tokens": 256, "evaluations": 1, "beam": 1, "precision": "float32"}
