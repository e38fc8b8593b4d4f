import subprocess
import sys

from numba.core.caching import IndexDataCacheFile

from maxboot.utils.jit import compile_kernel

HEADER = "from maxboot.utils.jit import compile_kernel\n"


def test_compile_kernel_recompiles_caller_of_edited_kernel(tmp_path):
    caller = "from callee import get_value\n@compile_kernel\ndef call(): return get_value()"
    (tmp_path / "caller.py").write_text(HEADER + caller)
    for value in "1", "22":
        callee = f"@compile_kernel\ndef get_value(): return {value}"
        (tmp_path / "callee.py").write_text(HEADER + callee)
        command = [sys.executable, "-c", "import caller; print(caller.call())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value


def test_compile_kernel_survives_failed_cache_write(monkeypatch):
    def raise_disk_full(*_):
        raise OSError("No space left on device")

    def add_one(value):
        return value + 1

    monkeypatch.setattr(IndexDataCacheFile, "save", raise_disk_full)
    assert compile_kernel(add_one)(1) == 2
