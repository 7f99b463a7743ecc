import shutil
import subprocess
import sys
from importlib.resources import files


def test_a_cached_kernel_is_compiled_again_when_one_that_it_calls_changes(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(str(files("storywire")), tmp_path / "storywire", ignore=ignored)
    models, header = tmp_path / "storywire/models", "from storywire.models.kernel import kernel\n"
    (models / "outer.py").write_text(
        f"{header}from storywire.models.inner import inner\n@kernel\ndef outer(): return inner()\n"
    )
    program = (
        "from storywire.models.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    )
    printed = []
    for value in (1, 1, 22):
        (models / "inner.py").write_text(f"{header}@kernel\ndef inner(): return {value}\n")
        printed += subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split()
    assert printed == [b"1", b"0", b"1", b"1", b"22", b"0"]


def test_a_new_process_compiles_nothing():
    program = """
import gc, numba
from storywire import Tracker
from tests.news import SAMPLE
Tracker().add_many(SAMPLE)
kernels = [one for one in gc.get_objects() if isinstance(one, numba.core.dispatcher.Dispatcher)]
print(sum(len(one.stats.cache_misses) for one in kernels))
print(any(one.stats.cache_hits for one in kernels))
"""
    printed = [subprocess.check_output([sys.executable, "-c", program]) for _ in range(2)]
    assert printed[1].split() == [b"0", b"True"]
