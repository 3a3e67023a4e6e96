import itertools

import pytest

from hfmt.errors import HfmtError
from hfmt.presets import CAPS, resolve, size_for
from hfmt.settings import Settings, validate


def tuned(pairs, overrides=None, **options):
    return resolve(
        "tuned", overrides or {}, size_for(pairs), rows=2 * pairs, own_rows=2 * pairs, tokens=50 * pairs, **options
    )


def test_the_paper_preset_has_the_papers_numbers():
    alone = resolve("paper", {}, size_for(6000), rows=6000, own_rows=6000, tokens=1)
    joined = resolve("paper", {}, size_for(190_000), rows=190_000, own_rows=6000, tokens=1)
    assert (alone.epochs, alone.batch_tokens, joined.epochs, joined.batch_tokens) == (80, 4096, 40, 8192)
    for settings in (alone, joined):
        assert (settings.width, settings.layers, settings.ffn, settings.heads, settings.vocab_size) == (
            512,
            6,
            1024,
            4,
            8000,
        )
        assert (settings.learning_rate, settings.dropout, settings.warmup, settings.label_smoothing) == (
            2e-4,
            0.3,
            4000,
            0.1,
        )
        assert not settings.both_directions


def test_tuned_grows_and_relaxes_from_a_thousand_pairs_to_ten_million():
    ladder = [tuned(pairs) for pairs in (100, 1000, 3000, 6000, 30_000, 200_000, 10**6, 10**7, 10**8)]
    for smaller, larger in itertools.pairwise(ladder):
        assert smaller.width <= larger.width
        assert smaller.vocab_size <= larger.vocab_size
        assert smaller.steps <= larger.steps
        assert smaller.dropout >= larger.dropout
    assert ladder[1].rdrop > 0 == ladder[-2].rdrop


def test_a_shorter_training_is_regularised_less_and_costs_its_share():
    usual, short = tuned(6000), tuned(6000, length=0.02)
    assert short.dropout < usual.dropout
    assert short.rdrop == 0
    assert short.steps == 0.02 * 2 * usual.steps


def test_a_short_training_measures_dev_less_often():
    counts = [tuned(6000, length=length, dev_tokens=40_000).evaluations for length in (1, 0.1, 0.001)]
    assert counts == [10, 5, 2]
    assert tuned(6000, {"evaluations": 7}, length=0.001, dev_tokens=40_000).evaluations == 7


def test_caps_only_ever_shrink_the_model():
    sizes = [size_for(10**7, cap) for cap in range(len(CAPS))]
    assert all(tighter[key] <= looser[key] for looser, tighter in itertools.pairwise(sizes) for key in looser)


def test_given_settings_win_and_are_typed():
    settings = tuned(6000, {"steps": "7", "dropout": "0.5", "average": "false", "width": "96", "heads": "3"})
    assert (settings.steps, settings.dropout, settings.average, settings.width, settings.heads) == (
        7,
        0.5,
        False,
        96,
        3,
    )
    assert (tuned(6000, {"epochs": 3}).steps, tuned(6000, {"epochs": 3}).epochs) == (0, 3)
    assert tuned(6000, {"steps": 0}).steps > 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"dropuot": 0.1}, "Did you mean 'dropout'"),
        ({"dropout": "lots"}, "dropout=lots"),
        ({"dropout": "nan"}, "dropout=nan"),
        ({"heads": "many"}, "heads=many"),
        ({"architecture": "gpt"}, "'marian', 'bart' or 'mbart'"),
        ({"width": 30}, "multiple of heads"),
        ({"width": 30, "heads": 4}, "multiple of heads"),
    ],
)
def test_a_bad_setting_is_named(overrides, message):
    with pytest.raises(HfmtError, match=message):
        tuned(6000, validate(overrides))


def test_every_setting_is_documented(request):
    manual = (request.config.rootpath / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []


def test_every_size_that_tuned_chooses_has_heads_that_the_kernels_take():
    from hfmt.model.hardware import KERNEL_HEAD_WIDTHS

    for pairs, cap in itertools.product((round(10 ** (tenth / 10)) for tenth in range(10, 85)), range(len(CAPS))):
        settings = resolve("tuned", {}, size_for(pairs, cap), rows=pairs, own_rows=pairs, tokens=pairs)
        assert settings.width / settings.heads in KERNEL_HEAD_WIDTHS
