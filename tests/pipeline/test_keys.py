"""What changes a stage's key, and what must not."""

import sys
from pathlib import Path
from types import ModuleType

import pytest
from pydantic import create_model

from hfmt import settings
from hfmt.augment import alignment
from hfmt.augment.fragments import fragments
from hfmt.data.direction import Direction
from hfmt.data.joint import JointData
from hfmt.pipeline import catalogue
from hfmt.pipeline.plan import Plan
from hfmt.pipeline.stages.fingerprints import Fingerprints
from hfmt.pipeline.study import Study

NOTEBOOK = """
import functools, re, threading
LIMIT, PATTERN, LOCK, UNUSED = 5, re.compile("a+"), threading.Lock(), 0

@functools.cache
def helper(text):
    return len(PATTERN.sub("", text))

class Keep:
    scale = 2
    def __init__(self, margin):
        self.margin = margin
    def __call__(self, rows):
        with LOCK:
            return rows.filter(lambda row: helper(row["text"]) <= self.scale * LIMIT + helpers.extra(), num_proc=1)

transform = Keep(3)
"""


def fingerprint(source, monkeypatch, extra="1"):
    helpers = ModuleType("helpers")
    monkeypatch.setitem(sys.modules, "helpers", helpers)
    exec(f"def extra():\n    return {extra}", vars(helpers))
    names = {"__name__": "notebook", "helpers": helpers}
    exec(source, names)
    return Fingerprints().of(names["transform"], {})


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("= 5,", "= 6,", True),
        ('"a+"', '"b+"', True),
        ("return len(", "return 1 + len(", True),
        ("<=", ">=", True),
        ("scale = 2", "scale = 3", True),
        ("Keep(3)", "Keep(4)", True),
        ("num_proc=", "batch_size=", True),
        ("Lock(), 0", "Lock(), 1", False),
        ("class Keep:", '# Why.\n\n\nclass Keep:\n    """What."""', False),
        ("def helper(text):", 'def helper(text):\n    """What."""\n    # Why.', False),
    ],
)
def test_a_transforms_key_follows_what_its_code_can_reach(monkeypatch, old, new, matters):
    assert old in NOTEBOOK
    assert (fingerprint(NOTEBOOK.replace(old, new), monkeypatch) != fingerprint(NOTEBOOK, monkeypatch)) == matters


def test_a_transforms_key_follows_other_modules(monkeypatch):
    assert fingerprint(NOTEBOOK, monkeypatch, extra="2") != fingerprint(NOTEBOOK, monkeypatch)
    before = Fingerprints().of(fragments, {})
    monkeypatch.setattr(alignment, "_ROUNDS", 3)
    assert Fingerprints().of(fragments, {}) != before


def test_a_transform_that_changes_its_own_state_keeps_its_key_for_the_run():
    calls, fingerprints = [], Fingerprints()

    def counted():
        return lambda rows: calls.append(1) or rows

    before = fingerprints.of(counted(), {})
    counted()(None)
    assert fingerprints.of(counted(), {}) == before


def keys(demo, **overrides):
    study = Study(JointData([demo], demo.name, {}), Path("unused"), "tuned", overrides, 1, [Direction("az", "en")])
    return [stage.key for stage in Plan(study, catalogue.find(["best", "bt_train"]), bertscore=False).stages]


@pytest.mark.parametrize("group", [settings.DecodingSettings, settings.TrainingSettings])
def test_a_new_setting_changes_no_key_until_it_is_used(demo, monkeypatch, group):
    before = keys(demo, beam=3)
    monkeypatch.setattr(settings, "Settings", create_model("Later", __base__=settings.Settings, novelty=(float, 0.5)))
    monkeypatch.setitem(group.model_fields, "novelty", settings.Settings.model_fields["novelty"])
    assert keys(demo, beam=3) == before
    assert keys(demo, beam=3, novelty=0.7) != before
