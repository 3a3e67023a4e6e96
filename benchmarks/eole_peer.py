"""eole, training the same model on the same tokens. It pins libraries of its own, so it runs as a command."""

import json
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from datasets import Dataset

from hfmt.model import hardware
from hfmt.settings import Settings


def training(command: str, rows: Dataset, vocab_size: int, tokens: int, steps: int, **options: object) -> float:
    """Real target tokens a second, by eole's own log of the second `steps` steps. `options` are its settings."""
    paper, on_gpu = Settings(), hardware.uses_gpu()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # Already tokenised, with ids for words. eole adds the end mark and four special tokens itself.
        for name, lines in rows[:].items():
            (folder / name).write_text("".join(" ".join(map(str, ids[:-1])) + "\n" for ids in lines))
        (folder / "vocabulary").write_text("".join(f"{word}\t1\n" for word in range(4, vocab_size)))
        config = {
            "data": {"train": {"path_src": "input_ids", "path_tgt": "labels"}},
            "src_vocab": "vocabulary",
            "share_vocab": True,
            "report_every": steps,
            "seed": 1,
            "model": {
                "architecture": "transformer",
                "layers": paper.layers,
                "heads": paper.heads,
                "hidden_size": paper.width,
                "transformer_ff": paper.ffn,
                "share_embeddings": True,
                "share_decoder_embeddings": True,
                "embeddings": {"word_vec_size": paper.width, "position_encoding_type": "SinusoidalInterleaved"},
            },
            "training": {
                "model_path": "model",
                "train_steps": 2 * steps,
                "save_checkpoint_steps": 0,
                "batch_type": "tokens",
                "normalization": "tokens",
                "batch_size": tokens,
                "bucket_size": 50_000,
                "num_workers": 2 if on_gpu else 0,
                "gpu_ranks": [0] * on_gpu,
                "compute_dtype": "bf16" if on_gpu else "fp32",
                "self_attn_backend": "pytorch",
                "log_attention_entropy": False,
                "param_init_method": "xavier_uniform",
                "optim": "adam",
                "learning_rate": paper.learning_rate,
                "max_grad_norm": 0,
                "dropout": [paper.dropout],
                "attention_dropout": [0],
                "label_smoothing": paper.label_smoothing,
                **options,
            },
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        arguments = [*shlex.split(command), "train", "-config", "config.yaml"]
        done = subprocess.run(arguments, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise SystemExit(f"eole failed:\n{done.stdout[-3000:]}")
    return float(re.findall(r"(\d+) tok/s", done.stdout)[-1])
