"""Finding a spaCy pipeline by name or path, and fetching it if it is missing."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from storywire.downloads import fetch_once, run_to_end
from storywire.errors import StorywireError

if TYPE_CHECKING:
    from spacy.language import Language

    from storywire.ner.network import Network

_UNUSED = ["tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer"]
_MOST_NEW_WORDS = 100_000


class Pipeline(NamedTuple):
    nlp: "Language"  # with only the components that entities need
    network: "Network | None"
    most_words: int


_loaded: dict[str, Pipeline] = {}


def load_pipeline(name: str) -> Pipeline:
    """spaCy keeps every word that it meets, so the pipeline is loaded afresh now and then.

    Its memory zones would free them too, but they turn off the tokenizer's cache.
    """
    if name not in _loaded or len(_loaded[name].nlp.vocab) > _loaded[name].most_words:
        from storywire.ner.network import Network

        nlp = load_stock(name, lean=True)
        if hasattr(nlp.tokenizer, "max_cache_size"):
            nlp.tokenizer.max_cache_size = _MOST_NEW_WORDS
        _loaded[name] = Pipeline(nlp, Network.of(nlp), len(nlp.vocab) + _MOST_NEW_WORDS)
    return _loaded[name]


def load_stock(name: str, lean: bool = False) -> "Language":
    """The pipeline as spaCy runs it, without the components that entities do not need."""
    import spacy

    location = locate(name)
    try:
        folder = location if isinstance(location, Path) else spacy.util.get_package_path(location)
        # spaCy's own pipelines list every word that they were trained on, in up to 300 MB.
        lean = lean and spacy.util.get_model_meta(folder).get("author") == "Explosion"
        nlp = spacy.load(location, exclude=_UNUSED + ["strings"] * lean)
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise StorywireError(f"{name} is not a spaCy pipeline that loads: {cause}") from error
    if "tok2vec" in nlp.pipe_names and "ner" in nlp.pipe_names:
        # spaCy's small recognisers have an encoder of their own, so the shared one is idle.
        idle = not nlp.get_pipe("tok2vec").listening_components  # type: ignore[attr-defined]
        if idle:
            nlp.remove_pipe("tok2vec")
    return nlp


def locate(name: str) -> str | Path:
    import spacy

    if Path(name).expanduser().exists():
        return Path(name).expanduser()
    if not name.isidentifier():
        raise StorywireError(f"There is no spaCy pipeline at {name}.")
    if spacy.util.is_package(name):
        return name
    series = spacy.util.get_minor_version(spacy.about.__version__)
    folder = fetch_once(
        f"{name}-{series}",
        lambda folder: run_to_end(_download(name, f"{series}.*", folder)),
        f"Check the name and the network, or install it: python -m spacy download {name}",
    )
    return next(folder.rglob("config.cfg")).parent


async def _download(name: str, version: str, folder: Path) -> None:
    # conda-forge has spaCy's pipelines with checksums, and mirrors that GitHub's releases lack.
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    print(f"Fetching the spaCy pipeline {name} (once)...", file=sys.stderr)
    wanted = f"spacy-model-{name.lower()} {version}"
    found = await Gateway().query(["conda-forge"], ["noarch"], [wanted], recursive=False)
    packages = [package for channel in found for package in channel]
    if not packages:
        raise LookupError("conda-forge has no such pipeline")
    newest = max(packages, key=lambda package: (package.version, package.build_number))
    await download_and_extract(Client(), newest.url, folder, newest.sha256)
