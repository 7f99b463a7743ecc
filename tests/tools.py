"""Programs that tests need, from conda-forge."""

from storywire.downloads import fetch_once, install_package

PACKAGES = {"weed": "seaweedfs 4.*", "docker-compose": "docker-compose"}


def program(name):
    folder = fetch_once(name, lambda to: install_package(PACKAGES[name], to), "Check the network.")
    return folder / "bin" / name


if __name__ == "__main__":  # everything that the tests download, for a run with no network
    from storywire import Settings
    from storywire.ner.pipelines import locate
    from storywire.streams.kafka_install import java, kafka_jars

    java(), kafka_jars(), locate(Settings().pipeline), locate(Settings().multilingual_pipeline)
    for name in PACKAGES:
        program(name)
