import pytest

from storywire import Settings, StorywireError


def test_flags_win_over_the_environment_and_that_over_the_file(tmp_path, monkeypatch):
    config = tmp_path / "settings.toml"
    config.write_text("seed = 1\nparticles = 2\ntopics = 3\n", "utf-8-sig")
    monkeypatch.setenv("STORYWIRE_PARTICLES", "20")
    monkeypatch.setenv("STORYWIRE_TOPICS", "30")
    monkeypatch.setenv("STORYWIRE_TOPIC_WINDOW", "[0.3, 0.7]")
    loaded = Settings.load(config, topics="300", prefix="2026", regroup="false")
    assert (loaded.seed, loaded.particles, loaded.topics) == (1, 20, 300)
    assert (loaded.topic_window, loaded.prefix, loaded.regroup) == ((0.3, 0.7), "2026", False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"particle": 3}, "no setting 'particle'. Did you mean 'particles'"),
        ({"particles": 0}, "Bad value for 'particles'"),
        ({"revival": "NaN"}, "Bad value for 'revival'"),
        ({"granularity": "coarse"}, "Bad value for 'granularity'"),
        ({"prefix": "a b"}, "Bad value for 'prefix'"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(StorywireError, match=message):
        Settings.load(**change)
