"""Fetches the spaCy pipelines and compiles every kernel that the agents call."""

from importlib.resources import files

from storywire import Settings, Tracker
from storywire.ner.pipelines import load_pipeline
from storywire.records.article import parse_article

load_pipeline(Settings().multilingual_pipeline)
sample = (files("storywire") / "data/sample.jsonl").read_bytes().splitlines()
tracker = Tracker(horizon_articles=100)  # short, so that it also forgets
last = tracker.add_many(map(parse_article, sample))
tracker.withdraw(next(event.article_id for event in reversed(last) if event.article_id))
list(tracker._storylines.gauges())
