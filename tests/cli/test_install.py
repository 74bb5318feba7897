"""An installed tree works from anywhere, after a move, with an empty environment."""

import re
import subprocess

import numpy as np

from support.dumps import only, read_arrays


def code_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)[1]


def test_both_commands_and_the_plugin_work_when_installed(root, tmp_path):
    subprocess.run([root / "tools/dev", "install", "first place"], cwd=tmp_path, check=True)
    prefix = (tmp_path / "first place").rename(tmp_path / "moved")
    assert not list(prefix.rglob("libascend_hal*"))

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env={}, text=True)

    # The example of the manual: a user's kernel, built against the installed header.
    (tmp_path / "scale.c").write_text(code_block(root / "docs/plans.md", "c"))
    (tmp_path / "plan.json").write_text(code_block(root / "docs/plans.md", "json"))
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{prefix}/include", "scale.c", "-o", "scale.so"], cwd=tmp_path, check=True
    )
    np.save(tmp_path / "x.npy", np.ones((2, 3), np.float32))
    np.save(tmp_path / "factor.npy", np.float32(4))
    (tmp_path / "link").symlink_to(prefix / "bin/datadump")
    run(tmp_path / "link", "run", "plan.json", "-o", "dumps")
    assert read_arrays(only(tmp_path / "dumps", "0/model/0/Scale.*"))[1].tolist() == [[4] * 3] * 2

    run(prefix / "bin/datadump-gen", "generate", prefix / "share/datadump/schema/dump_info.yaml", "-o", "code")
    assert (tmp_path / "code/dump_info.hpp").read_text() == (root / "generated/dump_info.hpp").read_text()
    versions = [run(prefix / "bin" / command, "--version").split()[1] for command in ("datadump", "datadump-gen")]
    assert versions[0] == versions[1]
