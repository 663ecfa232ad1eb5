import os
import subprocess
import sys

MODULE = """
from likelymap.kernels.compiling import kernel
print(kernel(lambda number: number + 1)(1))
"""


def test_kernels_run_with_nowhere_to_keep_them(tmp_path):
    """Files stand where the cache's folders would go, which stops even an administrator."""
    (tmp_path / "module.py").write_text(MODULE)
    (tmp_path / "__pycache__").touch()
    homes = ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    blocked = os.environ | dict.fromkeys(homes, str(tmp_path / "__pycache__"))
    line = [sys.executable, tmp_path / "module.py"]
    assert subprocess.check_output(line, env=blocked, text=True) == "2\n"
