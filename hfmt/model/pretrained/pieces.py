"""Giving a tokenizer the tags and characters that it lacks.

They go into its own model, since an added token would cut a word in two and leave a space in it.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2
from transformers import AddedToken

from hfmt.files import read_json, write_json
from hfmt.model.pretrained.codec import Codec, load_tokenizer
from hfmt.model.pretrained.families import Family
from hfmt.model.vocabulary import WORD_START


def extended(codec: Codec, lines: Sequence[str], tags: Sequence[str], folder: Path) -> Family:
    """The family with a tokenizer, kept in `folder`, that has these tags and reads all of `lines`."""
    tokenizer, characters = codec.tokenizer, sorted(set(chain.from_iterable(lines)))
    tokenizer.save_pretrained(folder)
    if tokenizer.is_fast:
        normalizer = tokenizer.backend_tokenizer.normalizer
        text = " ".join(characters)
        _extend_json(folder / "tokenizer.json", normalizer.normalize_str(text) if normalizer else text, tags)
    else:
        models = [_extend_model(path, characters) for path in (*folder.glob("*.spm"), *folder.glob("*.model"))]
        used = {piece for model in models for line in model.encode(lines, out_type=str) for piece in line}
        _extend_ids(folder, [*sorted(used), *tags])
    tokenizer = load_tokenizer(folder, codec.config)
    if codec.family.names_the_source:
        # Translations start with these, and plain transformers must know to leave them out.
        tokenizer.add_tokens([AddedToken(tag, special=True, normalized=False) for tag in tags], special_tokens=True)
    return type(codec.family)(tokenizer, codec.config)


def _extend_json(path: Path, text: str, tags: Sequence[str]) -> None:
    """For the `tokenizers` library, whose BPE holds a mapping and whose unigram model a list with scores."""
    stored = read_json(path)
    vocabulary: Any = stored["model"]["vocab"]
    is_bpe = isinstance(vocabulary, dict)
    known = set(vocabulary) if is_bpe else {piece for piece, _ in vocabulary}
    # Added tokens are numbered from the model's end, so they join it first to keep their ids.
    added = [token["content"] for token in sorted(stored["added_tokens"], key=lambda token: token["id"])]
    characters = sorted({WORD_START, *text.replace(" ", "")})
    rarest = 0 if is_bpe else min(score for _, score in vocabulary)
    for piece in dict.fromkeys(piece for piece in (*added, *characters, *tags) if piece not in known):
        if is_bpe:
            vocabulary[piece] = len(vocabulary)
        else:
            vocabulary.append([piece, rarest if len(piece) == 1 else 0.0])
    write_json(path, stored)


def _extend_model(path: Path, characters: Sequence[str]) -> SentencePieceProcessor:
    model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())  # type: ignore[attr-defined]
    normalised = SentencePieceProcessor(model_proto=path.read_bytes()).normalize(" ".join(characters))
    rarest = min(piece.score for piece in model.pieces)
    for character in sorted(set(normalised) - {piece.piece for piece in model.pieces}):
        model.pieces.add(piece=character, score=rarest)
    path.write_bytes(model.SerializeToString())
    return SentencePieceProcessor(model_proto=path.read_bytes())


def _extend_ids(folder: Path, pieces: Sequence[str]) -> None:
    """Marian's and M2M100's ids are in a file of their own. M2M100's tags follow its end, and so move along."""
    ids = read_json(folder / "vocab.json")
    size, new = len(ids), list(dict.fromkeys(piece for piece in pieces if piece not in ids))
    write_json(folder / "vocab.json", ids | {piece: size + place for place, piece in enumerate(new)})
    config = read_json(folder / "tokenizer_config.json")
    added = {int(index): token for index, token in config.get("added_tokens_decoder", {}).items()}
    moved = {index + len(new) * (index >= size): token for index, token in added.items()}
    write_json(folder / "tokenizer_config.json", config | {"added_tokens_decoder": moved})
    (folder / "added_tokens.json").unlink(missing_ok=True)
