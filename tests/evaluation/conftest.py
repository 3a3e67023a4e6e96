import pytest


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
