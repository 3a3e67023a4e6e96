"""The demo's words, each in Azerbaijani, Turkish and English.

A word has one translation in each language. `kitap/kitab` gives a stem and the form that it takes before a vowel.
English nouns list an irregular plural, and verbs their past and -ing forms. A word marked `*` is rare: it occurs only
in the monolingual text.
"""

from typing import NamedTuple


class Phrase(NamedTuple):
    """One meaning in the three languages."""

    az: str
    tr: str
    en: str


class Words(NamedTuple):
    common: tuple[Phrase, ...]
    every: tuple[Phrase, ...]


def _words(table: str) -> Words:
    entries = [entry.strip() for entry in table.split(",")]
    every = tuple(Phrase(*entry.lstrip("*").split()) for entry in entries)
    return Words(tuple(word for word, entry in zip(every, entries, strict=True) if entry[0] != "*"), every)


PEOPLE = _words(
    """müəllim öğretmen teacher, həkim doktor doctor, tələbə öğrenci student, uşaq/uşağ çocuk/çocuğ child/children,
    qız kız girl, oğlan oğlan boy, qadın kadın woman/women, dost arkadaş friend, qonşu komşu neighbour,
    qardaş kardeş brother, sürücü şoför driver, qonaq/qonağ misafir guest,
    *mühəndis mühendis engineer, *yazıçı yazar writer, *əsgər asker soldier, *şair şair poet"""
)
PLACES = _words(
    """ev ev house, məktəb okul school, bağ bahçe garden, kənd köy village, otaq/otağ oda room, park park park,
    meşə orman forest, mətbəx mutfak/mutfağ kitchen, kitabxana kütüphane library/libraries, mağaza mağaza shop,
    *muzey müze museum, *saray saray palace, *zavod fabrika factory/factories, *qala kale castle"""
)
FOODS = _words(
    """alma elma apple, armud armut/armud pear, yumurta yumurta egg, pomidor domates tomato/tomatoes,
    xiyar salatalık/salatalığ cucumber, limon limon lemon, *nar nar pomegranate, *qarpız karpuz watermelon"""
)
TEXTS = _words(
    """kitab kitap/kitab book, məktub mektup/mektub letter, hekayə hikaye story/stories, şeir şiir poem,
    məqalə makale article, *roman roman novel, *hesabat rapor report"""
)
THINGS = _words(
    """maşın araba car, çanta çanta bag, stul sandalye chair, masa masa table, qutu kutu box/boxes,
    köynək/köynəy gömlek/gömleğ shirt, qapı kapı door, pəncərə pencere window, açar anahtar key,
    *xalça halı carpet, *güzgü ayna mirror, *velosiped bisiklet bicycle"""
)

OF_PEOPLE = _words(
    """gənc genç young, yorğun yorgun tired, xoşbəxt mutlu happy, ağıllı akıllı clever, xəstə hasta sick,
    *məşhur ünlü famous, *varlı zengin rich"""
)
OF_PLACES = _words("böyük büyük big, kiçik küçük small, gözəl güzel beautiful, köhnə eski old, *qaranlıq karanlık dark")
OF_FOODS = _words("böyük büyük big, kiçik küçük small, yaşıl yeşil green, təzə taze fresh, *dadlı lezzetli tasty")
OF_TEXTS = _words("yeni yeni new, köhnə eski old, uzun uzun long, qısa kısa short, *maraqlı ilginç interesting")
OF_THINGS = _words(
    """yeni yeni new, köhnə eski old, böyük büyük big, kiçik küçük small, qırmızı kırmızı red, ağ beyaz white,
    yaşıl yeşil green, *bahalı pahalı expensive, *ağır ağır heavy"""
)

WITH_PEOPLE = _words(
    """çağır çağır call/called/calling, izlə izle watch/watched/watching, oyat/oyad uyandır wake/woke/waking,
    *qoru koru protect/protected/protecting"""
)
WITH_FOODS = _words(
    """ye ye/yi eat/ate/eating, kəs kes cut/cut/cutting, al al buy/bought/buying, sat sat sell/sold/selling,
    *bişir pişir cook/cooked/cooking"""
)
WITH_TEXTS = _words(
    """oxu oku read/read/reading, yaz yaz write/wrote/writing, göndər gönder send/sent/sending,
    *seç seç choose/chose/choosing"""
)
WITH_THINGS = _words(
    """al al buy/bought/buying, sat sat sell/sold/selling, gətir getir bring/brought/bringing,
    təmizlə temizle clean/cleaned/cleaning, göstər göster show/showed/showing, *rənglə boya paint/painted/painting"""
)
MOVING = _words("get/ged git/gid go/went/going, gəl gel come/came/coming, qaç koş run/ran/running")
STAYING = _words(
    """işlə çalış work/worked/working, yat uyu sleep/slept/sleeping, oyna oyna play/played/playing,
    gözlə bekle wait/waited/waiting, otur otur sit/sat/sitting, *ağla ağla cry/cried/crying"""
)

TIMES = {
    "past": Phrase("dünən", "dün", "yesterday"),
    "present": Phrase("indi", "şimdi", "now"),
    "future": Phrase("sabah", "yarın", "tomorrow"),
}
# Turkic pronouns have no gender and English `you` has no number, so `she` and the plural `you` are left out.
PRONOUNS = {
    "1sg": Phrase("mən", "ben", "I"),
    "2sg": Phrase("sən", "sen", "you"),
    "3sg": Phrase("o", "o", "he"),
    "1pl": Phrase("biz", "biz", "we"),
    "3pl": Phrase("onlar", "onlar", "they"),
}
