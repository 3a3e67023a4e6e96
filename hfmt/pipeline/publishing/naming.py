"""What a run's models are called, and whether a name that is in use moves to one of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from statistics import fmean

from hfmt.data.direction import Direction
from hfmt.data.history import History
from hfmt.data.joining import joint_name
from hfmt.data.joint import JointData
from hfmt.data.kinds import Kind
from hfmt.decoding.translator import Translator
from hfmt.errors import HfmtError, NewerFormatError
from hfmt.evaluation.names import TITLES, UNTUNED, key_of
from hfmt.evaluation.scoring import score
from hfmt.evaluation.texts import Texts
from hfmt.model import hub as local_hub
from hfmt.model.folder import ModelInfo
from hfmt.pipeline.plan import Cell, Plan
from hfmt.pipeline.stages.models import ModelStage
from hfmt.settings import Metric


@dataclass(frozen=True)
class Publication:
    """One model of one recipe, with the directions that it is scored in."""

    name: str
    cells: list[Cell]

    @property
    def model(self) -> ModelStage:
        return self.cells[0].scored.model


@dataclass(frozen=True)
class Naming:
    """`given` is the user's name, and `replace` their word that it moves whatever it means now."""

    hub: Path
    given: str | None
    replace: bool

    def publications(self, plan: Plan) -> list[Publication]:
        by_model: dict[tuple[str, str], list[Cell]] = {}
        for cell in (cell for cell in plan.cells if cell.recipe != UNTUNED):
            by_model.setdefault((cell.recipe, cell.scored.model.key), []).append(cell)
        return [Publication(self._name(plan, cells), cells) for cells in by_model.values()]

    def check(self, plan: Plan) -> None:
        for publication in self.publications(plan):
            local_hub.check_writable(self.hub, publication.name)
            if not self.replace and self._is_of_other_languages(publication.name, publication.cells):
                raise HfmtError(
                    f"{publication.name} in {self.hub} is a model of other languages. Give another --name, "
                    "or --replace to take this one over."
                )

    def verdict(self, publication: Publication, metric: Metric) -> tuple[bool, str]:
        """Whether the model takes its name, and what the user must be told of that."""
        name = publication.name
        current = local_hub.current_revision(self.hub / name)
        if current in (None, local_hub.revision_of(publication.model.model_folder)):
            return True, ""
        holder = f"{name}@{current}"
        moved = f"{name} now means the new model. The one before it is {holder}"
        if self.replace:
            return True, f"{moved}."
        if self._is_of_other_languages(name, publication.cells):
            return False, f"{name} stays with {holder}, a model of other languages."
        try:
            new, old = _dev_scores(publication, Translator(str(self.hub / holder)), key_of(metric))
        except NewerFormatError as error:
            return False, f"{name} stays with {holder}, which cannot be compared: {error}"
        except HfmtError as error:
            return True, f"{moved}, which cannot be used: {error}"
        scores = f"{TITLES[key_of(metric)]} {new:.2f} against {old:.2f}"
        if new >= old:
            return True, f"{moved} (dev {scores})."
        return False, (
            f"{name} stays with {holder}, since the new model is worse on dev ({scores}). "
            "To move it all the same, run this again with --replace."
        )

    def _name(self, plan: Plan, cells: list[Cell]) -> str:
        study, recipe = plan.study, cells[0].recipe
        if self.given is not None:
            return _told_apart(f"{self.given}-{recipe}" if len(plan.recipes) > 1 else self.given, study.data, cells)
        pretrained = cells[0].scored.model.pretrained
        method = [recipe, pretrained.base.short_name] if pretrained else [recipe]
        if study.preset == "paper":
            method.append("paper")
        if study.seed != 1:
            method.append(f"seed{study.seed}")
        data = study.data
        usual = _told_apart(_safe([data.name, *method]), data, cells)
        if self._is_of_other_languages(usual, cells):
            return _told_apart(_safe([data.name, joint_name(data.languages), data.partner, *method]), data, cells)
        return usual

    def _is_of_other_languages(self, name: str, cells: list[Cell]) -> bool:
        """Also if the name would lose a language that its model was trained for."""
        home, known = self.hub / name, {lang for dev in cells[0].scored.model.dev for lang in dev.direction}
        return is_of_other_languages(home, [cell.direction for cell in cells]) or not _own_languages(home) <= known


def is_of_other_languages(home: Path, directions: Sequence[Direction]) -> bool:
    """Whether the name means a model that has none of these directions."""
    info = _info_of(home)
    return info is not None and set(directions).isdisjoint(info.directions)


def _own_languages(home: Path) -> set[str]:
    """Those of the real pairs that the name's model last trained on, which leaves out related ones."""
    mix = info.mix if (info := _info_of(home)) else []
    return {row[side] for row in mix if row.get("kind") == Kind.REAL for side in ("source_lang", "target_lang")}


def _info_of(home: Path) -> ModelInfo | None:
    """That of the model which the name means. A damaged model is of no language."""
    revision = local_hub.current_revision(home)
    try:
        return None if revision is None else ModelInfo.load(home / revision)
    except HfmtError:
        return None


def _safe(parts: list[str]) -> str:
    return re.sub(r"[^\w.+-]+", "-", "-".join(parts)).lstrip("-_.+")


def _told_apart(name: str, data: JointData, cells: list[Cell]) -> str:
    """The name, with what the model serves if that is only one way, or only some of the run's languages."""
    local_hub.check_name(name)
    model = cells[0].scored.model
    served = [dev.direction for dev in model.dev]
    languages = list(dict.fromkeys(data.member(direction).pair[0] for direction in served))
    endings = [] if model.settings.both_directions else [data.label_for(served)]
    if languages != data.languages and len(served) > 1:
        endings.insert(0, joint_name(languages))
    ending = _safe(endings)
    is_clear = not ending or (name.endswith(ending) and not data.is_several)
    return name if is_clear else local_hub.check_name(f"{name}-{ending}")


def _dev_scores(publication: Publication, holder: Translator, key: str) -> tuple[float, float]:
    """The new model's score and the holder's, on this run's dev, over the directions that both translate."""
    history, new, old = History(), [], []
    # The holder is no worse for a damaged history.
    with suppress(HfmtError):
        history = History.of_model(holder.folder)
    for cell in publication.cells:
        if holder.info and cell.direction in holder.info.directions:
            texts, is_fair = (
                cell.scored.texts("dev").scored(),
                ~history.trained.matches(cell.scored.splits["dev"].scored.load()),
            )
            # Too few unseen rows would decide by luck. All of them favour the holder, which is the safe side.
            if is_fair.mean() >= 1 / 2:
                texts = Texts(*(list(compress(lines, is_fair)) for lines in texts))
            theirs = holder.translate(texts.sources, *cell.direction)
            new.append(score(texts.hypotheses, texts.references, lang=cell.direction.target)[key])
            old.append(score(theirs, texts.references, lang=cell.direction.target)[key])
    return fmean(new), fmean(old)
