import random

import pytest

WORDS = "the a cat dog sat ran on under mat door, red blue. it's 3.5 Salam dünya yaxşı gün".split(" ")  # noqa: SIM905


@pytest.fixture(scope="session")
def corpus():
    """Make the same sentences each time, with a share of their words replaced."""

    def make(lines, noise=0.0, seed=0):
        clean, noisy = random.Random(0), random.Random(seed + 1)
        sentences = [clean.choices(WORDS, k=clean.randint(3, 12)) for _ in range(lines)]
        return [" ".join(noisy.choice(WORDS) if noisy.random() < noise else w for w in words) for words in sentences]

    return make


@pytest.fixture(scope="session")
def encoders(tmp_path_factory, corpus):
    """Folders with a tiny BERT and a tiny RoBERTa of three layers."""
    import torch
    import transformers

    folders = {}
    for name in ("Bert", "Roberta"):
        tokenizer = getattr(transformers, f"{name}Tokenizer")().train_new_from_iterator(corpus(50), vocab_size=330)
        tokenizer.model_max_length = 64
        config = getattr(transformers, f"{name}Config")(
            vocab_size=len(tokenizer),
            hidden_size=32,
            intermediate_size=32,
            num_hidden_layers=3,
            num_attention_heads=2,
            max_position_embeddings=66,
            pad_token_id=tokenizer.pad_token_id,
            initializer_range=0.3,
        )
        torch.manual_seed(0)
        folder = folders[name.lower()] = tmp_path_factory.mktemp(name)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return folders
