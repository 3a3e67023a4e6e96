"""Runs a recipe alone, and again with kills at random moments: killed_runs.py DATA FOLDER SETTINGS

Each try is forked from this process, so that it spends its life in hfmt's code and not in imports.
"""

import json
import multiprocessing
import random
import sys
import time
from pathlib import Path

import hfmt.decoding.cpu_attention
import hfmt.decoding.own_model
import hfmt.report.page
import hfmt.training.fit
from hfmt.augment import shards
from hfmt.model import stock
from hfmt.pipeline.run import run

KILLS = 20


def start(name):
    options = {"settings": json.loads(sys.argv[3]), "out": Path(sys.argv[2], name), "quiet": True}
    process = multiprocessing.get_context("fork").Process(target=run, args=("st_mono", sys.argv[1]), kwargs=options)
    process.start()
    return process


def finish(process):
    process.join()
    assert process.exitcode == 0


def files(name):
    """Grows and changes as a run goes on."""
    try:
        return set(Path(sys.argv[2], name).rglob("*"))
    except FileNotFoundError:
        return set()


if __name__ == "__main__":
    assert getattr(stock.transformers, stock.CLASSES["mbart"]) and hfmt
    shards._SHARD_ROWS["cpu"] = 16
    finish(start("alone"))
    moments, kills = random.Random(0), 0
    while kills < KILLS:
        # Timed by the run's own writes, not by the clock, so that kills spread over it on any machine.
        process, seen, changes = start("killed"), files("killed"), moments.randint(1, 9)
        while changes and process.is_alive():
            now = files("killed")
            seen, changes = now, changes - (now != seen)
        time.sleep(moments.random() * 0.02)
        process.kill()
        process.join()
        if process.exitcode >= 0:
            break
        kills += 1
    assert process.exitcode <= 0
    finish(start("killed"))
    print(kills)
