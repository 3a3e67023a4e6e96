"""What a language label (`az`, `zh-CN`, `zho_Hans`, `qaa-x-foo`) means for scoring."""

import re

ENGLISH = {"en", "eng", "english"}
TOKENIZER_BY_LANGUAGE = {
    **dict.fromkeys(["zh", "zho", "chi", "cmn", "yue", "wuu", "lzh", "chinese"], "zh"),
    **dict.fromkeys(["ja", "jpn", "japanese"], "ja-mecab"),
    **dict.fromkeys(["ko", "kor", "korean"], "ko-mecab"),
}
TOKENIZER_BY_SCRIPT = {"hans": "zh", "hant": "zh", "jpan": "ja-mecab", "kore": "ko-mecab", "latn": "13a"}


def subtags(lang: str) -> list[str]:
    return re.split("[-_]", lang.casefold())


def is_english(lang: str) -> bool:
    return subtags(lang)[0] in ENGLISH


def bleu_tokenizer(lang: str) -> str:
    """The name of sacreBLEU's tokenizer for a label. A script, where given, decides: pinyin is not split as Chinese."""
    language, *rest = subtags(lang)
    if rest and rest[0] in TOKENIZER_BY_SCRIPT:
        return TOKENIZER_BY_SCRIPT[rest[0]]
    return TOKENIZER_BY_LANGUAGE.get(language, "13a")
