import pytest
import torch

from hfmt.model import stock
from hfmt.model.folder import ModelInfo
from hfmt.settings import Settings


@pytest.fixture
def save_model(tmp_path, vocabulary):
    """Save an untrained model, which writes until it reaches its length limit."""

    def save(name="model", seed=0, **settings):
        shape = Settings(width=16, layers=1, heads=2, ffn=32, max_length=32, **settings)
        torch.manual_seed(seed)
        info = ModelInfo([("az", "en"), ("en", "az")], shape.model_dump(), length_ratio=1.5, longest_source=32)
        stock.save(stock.build(vocabulary, shape), vocabulary, info, tmp_path / name)
        return tmp_path / name

    return save
