"""When to save, which checkpoint is whole, and stopping before a broken model can replace a good one."""

import math
import time
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import TrainerCallback

from hfmt.errors import HfmtError
from hfmt.files import checksums, commit, is_intact, read_json, remove, write_json
from hfmt.model import hardware
from hfmt.training.length import Length
from hfmt.training.stream import Position

# Written last, once every process has saved its part. The Trainer's own saves are not atomic.
_WHOLE = "position.json"


def _is_undamaged(marker: Path) -> bool:
    try:
        return is_intact(marker.parent, read_json(marker)["files"])
    except HfmtError:
        return False


class Checkpoints(TrainerCallback):
    """`weights` are watched for values that are not finite."""

    def __init__(self, folder: Path, weights: Tensor, length: Length, seconds: float) -> None:
        self.folder, self.weights, self.length, self.seconds = folder, weights, length, seconds
        self.position = Position()
        self._saved_at = time.monotonic()

    def resume(self) -> str | None:
        """The last whole checkpoint, if any. `position` moves to where it stopped in the stream."""
        whole = [marker.parent for marker in self.folder.glob(f"checkpoint-*/{_WHOLE}") if _is_undamaged(marker)]
        last = hardware.as_main_sees(max(whole, key=lambda path: int(path.name.split("-")[1]), default=None))
        if last is None:
            return None
        record = read_json(last / _WHOLE)
        self.position = Position(*record["position"])
        self.length.resume(*record["length"])
        return str(last)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if control.should_log and not control.should_training_stop:
            control.should_save = hardware.as_main_sees(time.monotonic() - self._saved_at >= self.seconds)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" in logs and not math.isfinite(logs["loss"] + float(self.weights.detach().sum())):
            raise HfmtError(
                f"The loss is not finite at step {state.global_step}, so training stopped. Any earlier checkpoint "
                f"is kept in {self.folder}. A lower learning_rate usually cures this."
            )

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        processes, saved = hardware.processes(), self.folder / f"checkpoint-{state.global_step}"
        processes.wait_for_everyone()
        if processes.is_main_process:
            remove(saved / _WHOLE)
            commit(saved, saved)
            record = {"position": self.position, "length": self.length.so_far(), "files": checksums(saved)}
            write_json(saved / _WHOLE, record)
            for older in set(self.folder.glob("checkpoint-*")) - {saved}:
                remove(older / _WHOLE)
                remove(older)
        processes.wait_for_everyone()
        self._saved_at = time.monotonic()
