import sys

import pytest

from maxboot.utils import memory


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups exist only on Linux")
def test_get_available_memory_respects_limit_of_parent_cgroup(tmp_path, monkeypatch):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / "job" / "memory.max").write_text("1000\n")
    (tmp_path / "membership").write_text("0::/job/step\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    assert memory.get_available_memory() == 0
