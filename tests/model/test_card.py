import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from huggingface_hub import ModelCard

import hfmt
from hfmt.model.folder import Steering

RUN_THE_CARDS = """
import json, os, re, sys

sys.modules["hfmt"] = None
folders, lines = json.load(sys.stdin)
results = []
for folder in folders:
    os.chdir(folder)
    names = {}
    exec(re.search(r"```python\\n(.*?)```", open("README.md", encoding="utf-8").read(), re.S)[1], names)
    results.append([names["translate"](line) for line in lines])
print(json.dumps(results))
"""


def test_the_snippet_gives_the_translator_s_text_without_hfmt(translator, save_model, demo, tmp_path):
    endless = [save_model("beam", length_penalty=1.4), save_model("greedy", beam=1, architecture="mbart")]
    steered = shutil.copytree(translator.folder, tmp_path / "steered")
    replace(translator.info, steering={"az-en": Steering(-8.0, 1.4)}).save(steered)
    folders = [translator.folder, *(hfmt.publish(one, tmp_path / "hub", one.name) for one in [steered, *endless])]
    lines = [*sorted(demo.dev[:20]["source"], key=len)[:4], "ev </s> 😀"]
    given = json.dumps([list(map(str, folders)), lines])
    done = subprocess.run([sys.executable, "-c", RUN_THE_CARDS], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [hfmt.Translator(folder, safeguards=False).translate(lines) for folder in folders]
    assert json.loads(done.stdout)[1] != json.loads(done.stdout)[0]
    for folder in endless:
        ((longest,),) = hfmt.Translator(folder).n_best(["a"], 1)
        assert longest.tokens >= int(1.5 * 3) + 10


def test_the_card_has_scores_and_metadata_but_no_path_or_sentence(trained, demo):
    folder = Path(trained[0]["model"])
    text = (folder / "README.md").read_text(encoding="utf-8")
    assert ModelCard(text).data.pipeline_tag == "translation"
    assert ModelCard(text).data.language == ["az", "en", "tr"]
    for row in trained:
        assert f"| {row['direction']} | {row['split']} | {row['chrf']:.2f} | {row['bleu']:.2f} |" in text
    assert str(folder.parents[2]) not in text
    assert not any(line in text for line in demo.train[:]["source"])
