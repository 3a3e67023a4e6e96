"""One dictionary of pieces, with a sentencepiece BPE for each language or one for all."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sentencepiece
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hfmt.data.arrays import normalize_chunk
from hfmt.data.text import NO_BREAK_SPACES
from hfmt.errors import HfmtError
from hfmt.files import write_json
from hfmt.model import sequences
from hfmt.model.folder import damaged, read_record
from hfmt.model.marks import MARKS
from hfmt.model.sequences import Sequences

# Since format 2, pieces may hold no-break spaces.
FORMAT = 2
FILE = "vocabulary.json"
LABELS_FOLDER = "labels"
SPECIALS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>", "<synthetic>")
BOS, PAD, EOS, UNK, MASK, SYNTHETIC = range(len(SPECIALS))
BYTES = tuple(f"<0x{byte:02X}>" for byte in range(256))
WORD_START = "▁"
_MARK_PIECES = (*MARKS, *(WORD_START + mark for mark in MARKS))
_LINES_AT_ONCE, _WORDS_AT_ONCE = 500_000, 500
_MOST_WORDS = 1_000_000

type Text = pa.Array | pa.ChunkedArray


class Vocabulary:
    """`ranked` gives each language's learnt pieces, most frequent first. With no entry, a language has no BPE."""

    def __init__(self, ranked: Mapping[str, Sequence[str]]) -> None:
        self.ranked = {lang: list(pieces) for lang, pieces in sorted(ranked.items())}
        self.languages = list(self.ranked)
        self.controls = [*SPECIALS, *(f"<2{lang}>" for lang in self.languages)]
        learnt = dict.fromkeys(piece for pieces in self.ranked.values() for piece in pieces)
        self.pieces = list(dict.fromkeys([*self.controls, *BYTES, *learnt]))
        # A multiple of 128 suits the GPU's matrix units and the beam search's two-level top-k.
        self._used = len(self.pieces)
        self.pieces += [f"<unused{index}>" for index in range(-self._used % 128)]
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        self._tokenizers: dict[str, Tokenizer] = {}

    @classmethod
    def learn(cls, texts: Mapping[str, Iterable[Text]], size: int, *, joint: bool, with_marks: bool = False) -> Self:
        """Learn at most `size` pieces for each language, or for all of them together. Marks come on top."""
        marks = list(_MARK_PIECES) if with_marks else []
        counts = {lang: _count_words(columns) for lang, columns in texts.items()}
        if not joint:
            return cls({lang: _learn_pieces(table, size) + marks for lang, table in counts.items()})
        # Weighted up, or a small language beside a large one would be spelt out letter by letter.
        totals = {lang: max(1, pc.sum(table["count"]).as_py() or 0) for lang, table in counts.items()}
        weighted = [
            table.set_column(
                1, "count", pc.multiply(table["count"], round((max(totals.values()) / totals[lang]) ** 0.6))
            )
            for lang, table in counts.items()
        ]
        return cls(dict.fromkeys(texts, _learn_pieces(_add_counts(weighted), size) + marks))

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = read_record(folder / FILE, FORMAT)
        try:
            return cls(record["ranked"])
        except (AttributeError, KeyError, TypeError) as error:
            raise damaged(folder / FILE) from error

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": FORMAT, "ranked": self.ranked})

    def __len__(self) -> int:
        return len(self.pieces)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.ranked).encode()).hexdigest()[:16]

    @cached_property
    def never_generated(self) -> list[int]:
        """Control ids, padding pieces, the bytes that would break a line, and marks, unless the source has them."""
        controls = [index for index in range(len(self.controls)) if index != EOS]
        return [*controls, *(self.ids[byte] for byte in BYTES[:32]), *range(self._used, len(self)), *self.marks]

    @cached_property
    def marks(self) -> dict[int, int]:
        """For the id of each piece that is a mark, which mark it is. Empty if the vocabulary was learnt without."""
        if not all(piece in self.ids for piece in _MARK_PIECES):
            return {}
        return {self.ids[piece]: MARKS.index(piece[-1]) for piece in _MARK_PIECES}

    @cached_property
    def starts_word(self) -> np.ndarray:
        return np.array([piece.startswith(WORD_START) for piece in self.pieces])

    @cached_property
    def no_break_spaces(self) -> str:
        """Those that its text had. Any other would mean nothing to the model, and reads as a plain space."""
        return "".join(space for space in NO_BREAK_SPACES if space in self.ids)

    def tag(self, lang: str) -> int:
        if lang not in self.ranked:
            raise HfmtError(f"The vocabulary has no language {lang!r}. It has {', '.join(self.languages)}.")
        return self.ids[f"<2{lang}>"]

    def first_with_same_bpe(self, lang: str) -> str:
        """Lets the languages of a joint vocabulary share what is built from its merges."""
        self.tag(lang)
        return next(other for other, pieces in self.ranked.items() if pieces == self.ranked[lang])

    def merges(self, lang: str) -> list[tuple[str, str]]:
        """Every way to make a piece from two others, in the order in which BPE tries them."""
        self.tag(lang)
        known = set(self.ranked[lang]).difference(self.controls, BYTES)
        return [
            (piece[:cut], piece[cut:])
            for piece in self.ranked[lang]
            for cut in range(1, len(piece))
            if piece in known and piece[:cut] in known and piece[cut:] in known
        ]

    def encode(self, text: Text, lang: str) -> Sequences:
        """Ids without tag or end mark. BPE never crosses a space, so each distinct word is encoded once."""
        tokenizer, encoded = self._plain_tokenizer(lang), [sequences.from_lists([])]
        for start in range(0, len(text), _LINES_AT_ONCE):
            lines = _words(text[start : start + _LINES_AT_ONCE])
            words = lines.flatten().dictionary_encode()
            by_word = _encode_words(tokenizer, words.dictionary.to_pylist()).take(words.indices)
            encoded.append(sequences.join(by_word, lines.offsets.to_numpy()))
        return pa.concat_arrays(encoded)

    def decode(self, ids: Sequences) -> list[str]:
        return self._plain_tokenizer(self.languages[0]).decode_batch(ids.to_pylist())

    def save_tokenizer(self, folder: str | Path, source: str, target: str) -> None:
        """Write what `AutoTokenizer` loads: the source's BPE, led by the target's tag.

        No stock class can lead `text=` with a tag and `text_target=` with none, so labels get their own tokenizer.
        """
        self._save_tokenizer(Path(folder), source, [self.tag(target)])
        self._save_tokenizer(Path(folder, LABELS_FOLDER), target, [])

    def _save_tokenizer(self, folder: Path, lang: str, tags: list[int]) -> None:
        tokenizer = self._new_tokenizer(lang)
        tokenizer.add_special_tokens(self.controls)
        tokenizer.post_processor = processors.TemplateProcessing(
            single=["tag", "$A", "end"],
            special_tokens=[
                {"id": name, "ids": ids, "tokens": [self.pieces[index] for index in ids]}
                for name, ids in (("tag", tags), ("end", [EOS]))
            ],
        )
        names = ("bos_token", "pad_token", "eos_token", "unk_token", "mask_token")
        config: dict[str, Any] = dict(zip(names, SPECIALS, strict=False)) | {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "additional_special_tokens": self.controls[len(names) :],
            "split_special_tokens": True,
            "clean_up_tokenization_spaces": False,
            "model_input_names": ["input_ids", "attention_mask"],
        }
        write_json(folder / "tokenizer_config.json", config)
        tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def _plain_tokenizer(self, lang: str) -> Tokenizer:
        lang = self.first_with_same_bpe(lang)
        if lang not in self._tokenizers:
            self._tokenizers[lang] = self._new_tokenizer(lang)
        return self._tokenizers[lang]

    def _new_tokenizer(self, lang: str) -> Tokenizer:
        """It knows no special tokens, so a literal `</s>` stays text."""
        tokenizer = Tokenizer(models.BPE(self.ids, self.merges(lang), unk_token=SPECIALS[UNK], byte_fallback=True))
        # Arrow, which splits the words for `encode`, counts the four separator codes as spaces too.
        spaces = Regex(rf"[\s\x1c-\x1f]{{2,}}|[\x1c-\x1f]|[^\S {self.no_break_spaces}]")
        edges = Regex(r"\A\s|\s\z")
        tokenizer.normalizer = normalizers.Sequence(
            [
                normalizers.NFC(),
                normalizers.Replace(spaces, " "),
                normalizers.Strip(),
                # A word that starts with the mark itself gets no second one, in a line as when alone.
                normalizers.Replace(f" {WORD_START}", WORD_START),
            ]
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(WORD_START, prepend_scheme="always")
        tokenizer.decoder = decoders.Sequence(
            [
                decoders.Replace(WORD_START, " "),
                decoders.ByteFallback(),
                decoders.Fuse(),
                decoders.Replace(spaces, " "),
                decoders.Replace(edges, ""),
            ]
        )
        return tokenizer


def _words(text: Text) -> pa.ListArray:
    whole = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if any(pc.match_substring_regex(whole, space).true_count for space in NO_BREAK_SPACES):
        return pc.split_pattern(normalize_chunk(whole), " ")
    return pc.utf8_split_whitespace(whole)


def _encode_words(tokenizer: Tokenizer, words: list[str]) -> Sequences:
    """In groups, since a Python object for each word would cost more than its BPE."""
    starts = range(0, len(words), _WORDS_AT_ONCE)
    groups = tokenizer.encode_batch([words[start : start + _WORDS_AT_ONCE] for start in starts], is_pretokenized=True)
    ids = sequences.parts(sequences.from_lists([group.ids for group in groups]))[0]
    within, offsets = sequences.parts(sequences.from_lists([group.word_ids for group in groups]))  # type: ignore[misc]
    owners = within + np.repeat(np.array(starts, np.int64), np.diff(offsets))
    return sequences.from_lengths(ids, np.bincount(owners, minlength=len(words)))


def _count_words(columns: Iterable[Text]) -> pa.Table:
    tables = [pa.table({"word": pa.array([], pa.string()), "count": pa.array([], pa.int64())})]
    for text in columns:
        for start in range(0, len(text), _LINES_AT_ONCE):
            counts = pc.value_counts(_words(text[start : start + _LINES_AT_ONCE]).flatten())
            tables.append(pa.table({"word": counts.field("values").cast(pa.string()), "count": counts.field("counts")}))
            if sum(map(len, tables)) > 4 * _MOST_WORDS:
                tables = [_add_counts(tables)]
    return _add_counts(tables)


def _add_counts(tables: Sequence[pa.Table]) -> pa.Table:
    summed = pa.concat_tables(tables).group_by("word").aggregate([("count", "sum")])
    table = pa.table({"word": summed["word"], "count": summed["count_sum"]})
    return table.sort_by([("count", "descending"), ("word", "ascending")])[:_MOST_WORDS]


def _learn_pieces(counts: pa.Table, size: int) -> list[str]:
    words = counts["word"].to_pylist()
    # Every character gets a piece, so a large script needs room for merges beyond its characters.
    size = max(size, len(set("".join(words))) * 5 // 4 + 2)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(
            f"{word}\t{count}" for word, count in zip(words, counts["count"].to_pylist(), strict=True) if word
        ),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(index) for index in range(len(processor)) if not processor.is_unknown(index)]
