"""Programs that tests need, from conda-forge."""

from storywire.downloads import fetch_once, install_package

PACKAGES = {"weed": "seaweedfs 4.*", "docker-compose": "docker-compose"}


def program(name):
    folder = fetch_once(name, lambda to: install_package(PACKAGES[name], to), "Check the network.")
    return folder / "bin" / name
