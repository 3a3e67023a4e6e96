"""Telling the user when a pretrained model already has their languages."""

import shlex
from collections.abc import Sequence

from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

from hfmt.data.joint import JointData
from hfmt.model.folder import Base
from hfmt.model.pretrained.codes import find_code
from hfmt.model.pretrained.families import Nllb

_NLLB = Base("facebook/nllb-200-distilled-600M", "main", Nllb.name, Nllb.licence)


def about_nllb(data: JointData, data_options: Sequence[str]) -> str | None:
    """`data_options` are those that name this data to `hfmt train`."""
    if data.builtin == "demo" or not find_code(data.partner, NLLB_CODES):
        return None
    own, related = (
        [f"{lang} (as {code})" for lang in languages if (code := find_code(lang, NLLB_CODES))]
        for languages in (data.languages, data.related)
    )
    if not own and not related:
        return None
    known = ", ".join(own) if own else f"the related {', '.join(related)}"
    command = shlex.join(["hfmt", "train", *data_options, "--init", _NLLB.name, "--recipe", "best,scratch"])
    return (
        f"NLLB knows {known}, so fine-tuning it may do far better than random weights. It wants a GPU, and has the "
        f"{_NLLB.terms}. To try both:\n  {command}"
    )
