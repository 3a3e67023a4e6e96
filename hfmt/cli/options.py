"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Pair = Annotated[tuple[str, str], Option(metavar="LANG LANG", help="The two languages, the low-resource one first.")]
MaybePair = Annotated[
    tuple[str, str] | None,
    Option(metavar="LANG LANG", help="The two languages of a file of pairs, the low-resource one first."),
]
Columns = Annotated[
    tuple[str, str] | None,
    Option(metavar="NAME NAME", help="The two columns, by heading or number, if they cannot be told."),
]
MonoSize = Annotated[int | None, Option(help="Use this many monolingual sentences of each language.")]
Model = Annotated[
    str, Argument(help="A name in the hub, NAME@REVISION, a folder, or owner/name on the Hugging Face Hub.")
]
Hub = Annotated[Path, Option(help="The local hub.")]
Out = Annotated[Path, Argument(help="A run's output folder.")]
Engine = Annotated[str, Option(help="torch, ctranslate2 or ctranslate2-int8.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Bertscore = Annotated[bool, Option("--bertscore", help="Add BERTScore, which downloads its model.")]
