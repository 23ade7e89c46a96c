import subprocess
import sys

HELPER = """
from games.compiling import inlined

@inlined
def helper():
    return {}
"""
CALLER = """
from games.compiling import compiled
from helping import helper

@compiled
def caller():
    return helper()

print(caller(), len(caller.stats.cache_hits))
"""


def test_machine_code_is_kept_until_a_helper_in_another_file_changes(tmp_path):
    (tmp_path / "calling.py").write_text(CALLER)

    def run(answer):
        (tmp_path / "helping.py").write_text(HELPER.format(answer))
        command = [sys.executable, "calling.py"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(22)] == [["1", "0"], ["1", "1"], ["22", "0"]]
