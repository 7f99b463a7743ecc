import msgspec
import numpy as np
import pytest
import spacy

from storywire import Tracker
from storywire.ner import pipelines
from storywire.ner.boilerplate import Boilerplate
from storywire.ner.languages import language_of
from storywire.ner.lexicon import Lexicon
from storywire.ner.names import gather
from storywire.ner.recogniser import recognise
from storywire.ner.terms import extract_terms
from storywire.ner.vocabulary import vocabulary_of
from storywire.records.internal import NUMBER, PLACE_WORD, TERM_LAYOUT, WHOLE_NAME, WORD, Input
from storywire.settings import Settings
from storywire.stages.entities import EntityStage, EntityState
from tests.news import SAMPLE, corpus, made_up_words


def gathered(*mentions):
    names = gather((start, *mention) for start, mention in enumerate(mentions))
    return [(name.text, name.label, name.count) for name in names]


def entities_of(articles, **settings):
    inputs = [Input(None, msgspec.json.encode(article), 0.0) for article in articles]
    outputs = EntityStage.start(Settings(**settings).model).process(inputs)
    return [{entity.text for entity in output.value.entities} for output in outputs]


def test_spellings_of_one_name_count_together():
    assert gathered(
        ("Obama", "ORG"),
        ("Barack Obama", "PERSON"),
        ("Obama’s", "PERSON"),
        ("President Barack Obama", "PERSON"),
        ("the U.S.", "GPE"),
        ("US", "GPE"),
        ("Ford Motor Co", "ORG"),
        ("Ford", "ORG"),
        ("Monday", "DATE"),
    ) == [("Barack Obama", "PERSON", 4), ("U.S.", "GPE", 2), ("Ford Motor Co", "ORG", 2)]


def test_a_short_form_that_could_be_something_else_stays_apart():
    obamas = [("Barack Obama", "PERSON"), ("Michelle Obama", "PERSON"), ("Obama", "PERSON")]
    assert len(gathered(*obamas)) == 3
    assert len(gathered(("Texas Instruments", "ORG"), ("Texas", "GPE"))) == 2


def test_terms_are_stemmed_counted_and_typed():
    names = gather([(0, "the U.S.", "GPE")])
    terms = extract_terms("Floods in the U.S. flooded 200 of us. US", names, vocabulary_of("en"))
    rows = np.frombuffer(terms.rows, TERM_LAYOUT)[["count", "position", "kind"]].tolist()
    assert sorted(zip(terms.spellings.split("\n"), rows, strict=True)) == [
        ("200", (1, 3, NUMBER)),
        ("Floods", (2, 0, WORD)),
        ("U.S.", (1, 1, WHOLE_NAME)),
        ("U.S.", (2, 1, PLACE_WORD)),
    ]


def test_a_sources_footer_is_dropped_but_another_sources_is_not():
    boilerplate, footer = Boilerplate(), "Subscribe to the Courier today"
    news = [
        f"Item {n} is about something else again, and it goes on at some length about it"
        for n in range(4)
    ]
    texts = [boilerplate.strip("courier", f"{item}. {footer}", 0) for item in news]
    assert [footer in text for text in texts] == [True, True, False, False]
    assert news[3] in texts[3]
    assert footer in boilerplate.strip("ledger", f"{news[0]}. {footer}", 0)


def test_a_pipeline_of_the_users_own_is_loaded_by_path_and_reads_everything(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DISEASE", "pattern": "measles"}])
    nlp.to_disk(tmp_path)
    assert entities_of([{"text": "Cases of measles rose."}], pipeline=str(tmp_path)) == [
        {"measles"}
    ]


def excerpts_read(articles):
    read = []
    stage = EntityStage(
        EntityState(Settings().model),
        lambda pipeline, texts: read.extend(texts) or recognise(pipeline, texts),
    )
    outputs = stage.process([Input(None, msgspec.json.encode(one), 0.0) for one in articles])
    return read, [{entity.text for entity in output.value.entities} for output in outputs]


def test_known_names_are_looked_up_and_only_now_and_then_read_again():
    read, found = excerpts_read([{"text": "Talks with Angela Merkel ended."}] * 3000)
    assert all(names == {"Angela Merkel"} for names in found)
    assert len(read) == 2


def test_reprints_and_ordinary_openers_give_spacy_nothing_to_read():
    read, found = excerpts_read(SAMPLE[:20])
    assert excerpts_read(SAMPLE[:20] * 2) == (read, found * 2)
    assert not excerpts_read([{"text": "Flooding goes on. The water rose. Water is scarce."}])[0]


def test_the_lexicon_is_bounded_and_keeps_what_recurs(monkeypatch):
    monkeypatch.setattr("storywire.ner.lexicon._MOST_RUNS", 10)
    lexicon = Lexicon()
    for block in range(200):
        lexicon.seen += ["Paris", f"Name{block}"]
        lexicon.learn(block, 0)
    assert len(lexicon.entries) == 10
    assert lexicon.entries["Paris"].articles == 200


@pytest.mark.parametrize("horizon", [{"horizon_days": 8}, {"horizon_articles": 200}])
def test_the_horizon_bounds_what_the_entity_stage_has_learned(horizon):
    stage, sizes = EntityStage.start(Settings(**horizon).model), []
    for hour, name in enumerate(made_up_words("names", 2560)):
        text = f"They met {name.title()} there, and talked with {name} for hours and hours on end."
        article = {"text": text, "source": "courier", "published_at": 1.7e9 + 3600 * hour}
        stage.process([Input(None, msgspec.json.encode(article), 0.0)])
        lexicon, boilerplate = stage.state.lexicons["en"], stage.state.boilerplate
        sizes.append(max(len(lexicon.entries), len(boilerplate.sentences)))
    assert 190 <= max(sizes[:400]) == max(sizes) <= 320


def test_spacys_vocabulary_does_not_grow_for_ever(monkeypatch):
    monkeypatch.setattr(pipelines, "_loaded", {})
    monkeypatch.setattr(pipelines, "_MOST_NEW_WORDS", 200)
    fresh = len(pipelines.load_pipeline("en_core_web_sm").nlp.vocab)
    entities_of({"text": f"They met Name{number} there."} for number in range(600))
    assert len(pipelines.load_pipeline("en_core_web_sm").nlp.vocab) <= fresh + 200


def test_skimming_agrees_with_a_full_read():
    articles = corpus("politics")[:120]
    pairs = list(zip(entities_of(articles), entities_of(articles, full_read=True), strict=True))
    agreement = sum(2 * len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
    assert agreement > 0.92


NEWS = {
    "de": [
        "Nach tagelangem Regen ist die Elbe in Dresden über die Ufer getreten. Die "
        "Feuerwehr räumt wegen des Hochwassers die Altstadt.",
        "Die Lokführer streiken ab Montag für höhere Löhne. Die Deutsche Bahn nennt den "
        "Streik der Gewerkschaft unnötig.",
        "Das Hochwasser der Elbe steigt in Dresden weiter. Die Feuerwehr schützt die "
        "Altstadt mit Sandsäcken vor dem Regen.",
        "Der Streik der Lokführer legt die Deutsche Bahn lahm. Die Gewerkschaft verlangt "
        "weiter höhere Löhne.",
    ],
    "zh": [
        "连日暴雨导致长江武汉段水位超过警戒线，防汛部门紧急转移沿江居民。",
        "中国人民银行宣布下调存款准备金率，向市场释放长期资金一万亿元。",
        "武汉长江水位继续上涨，暴雨中已有三万名沿江居民被防汛部门转移。",
        "存款准备金率今日正式下调，人民银行表示释放的长期资金将支持企业。",
    ],
    "ar": [
        "ضرب زلزال قوي مدينة أغادير في المغرب فجر اليوم وانهارت عشرات المنازل وتبحث فرق "
        "الإنقاذ عن ناجين",
        "قررت منظمة أوبك خفض إنتاج النفط مليون برميل يوميا لدعم الأسعار في الأسواق",
        "تواصل فرق الإنقاذ في أغادير البحث عن ناجين تحت المنازل بعد زلزال المغرب",
        "ارتفعت أسعار النفط بعد قرار أوبك خفض الإنتاج مليون برميل يوميا",
    ],
}


@pytest.mark.parametrize("language", NEWS)
def test_other_languages_are_recognised_and_tracked(language):
    assert {language_of("", text, "en") for text in NEWS[language]} == {language}
    tracker = Tracker()
    tracker.add_many({"id": str(index), "text": text} for index, text in enumerate(NEWS[language]))
    assert [tracker.story_of(name) for name in "0123"] == ["default-1", "default-2"] * 2


def test_a_declared_language_wins_and_a_few_words_are_no_evidence():
    assert language_of("pt-BR", "The river rose over the weekend.", "en") == "pt"
    assert language_of("", "Los Angeles fire", "en") == "en"
