"""An installed tree works from anywhere, after a move, with an empty environment."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from helpers.dumps import only, read_arrays
from helpers.pages import code_block


@pytest.fixture
def prefix(root, tmp_path):
    subprocess.run([root / "tools/dev", "install", "first place"], cwd=tmp_path, check=True)
    return (tmp_path / "first place").rename(tmp_path / "moved")


@pytest.fixture
def run(tmp_path):
    def run(*command, status=0, **variables):
        result = subprocess.run(command, cwd=tmp_path, env=variables, text=True, capture_output=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def test_both_commands_and_the_plugin(root, prefix, run, tmp_path):
    assert not list(prefix.rglob("libascend_hal*"))

    # The example of the manual: a user's kernel, built against the installed header.
    (tmp_path / "scale.c").write_text(code_block(root / "docs/plans.md", "c"))
    (tmp_path / "plan.json").write_text(code_block(root / "docs/plans.md", "json"))
    run("cc", "-shared", "-fPIC", f"-I{prefix}/include", "scale.c", "-o", "scale.so", PATH=os.environ["PATH"])
    np.save(tmp_path / "x.npy", np.ones((2, 3), np.float32))
    np.save(tmp_path / "factor.npy", np.float32(4))
    (tmp_path / "link").symlink_to(prefix / "bin/datadump")
    run(tmp_path / "link", "run", "plan.json", "-o", "dumps")
    assert read_arrays(only(tmp_path / "dumps", "0/model/0/Scale.*"))[1].tolist() == [[4] * 3] * 2

    run(prefix / "bin/datadump-gen", "generate", prefix / "share/datadump/schema/dump_info.yaml", "-o", "code")
    assert (tmp_path / "code/dump_info.hpp").read_text() == (root / "generated/dump_info.hpp").read_text()
    versions = [run(prefix / "bin" / command, "--version").split()[1] for command in ("datadump", "datadump-gen")]
    assert versions[0] == versions[1]


def test_the_python_package(prefix, run, tree):
    tree.add("op", outputs=[np.float32([1, 2])])
    script = "import datadump; print(datadump.open_run('run')[0].numpy().sum())"
    assert run(sys.executable, "-c", script, PYTHONPATH=str(prefix / "lib/datadump")) == "3.0\n"

    # Help needs no extra, and the job names the one that is missing.
    (tree.root / "onnxruntime.py").write_text("raise ImportError('absent')")
    python = {"DATADUMP_PYTHON": sys.executable, "PYTHONPATH": str(tree.root)}
    assert "Examples:" in run(prefix / "bin/datadump", "onnx", "--help", **python)
    assert "pip install" in run(prefix / "bin/datadump", "onnx", "m.onnx", "-o", "out", status=2, **python)
    assert "cannot start /absent" in run(prefix / "bin/datadump", "onnx", status=2, DATADUMP_PYTHON="/absent")


def test_an_outside_meson_project_links_the_library(root, prefix, run, tree, tmp_path):
    (tmp_path / "main.cpp").write_text(code_block(root / "docs/install.md", "cpp"))
    (tmp_path / "subscriber.cpp").write_text(code_block(root / "docs/subscriber.md", "cpp"))
    as_shared = "shared_library('executor', 'subscriber.cpp', dependencies: dependency('datadump'))"
    (tmp_path / "meson.build").write_text(code_block(root / "docs/install.md", "meson") + as_shared)
    tools = {"PATH": os.environ["PATH"], "CCACHE_DISABLE": "1"}
    run("meson", "setup", "build", "--buildtype=plain", "--pkg-config-path", prefix / "lib/pkgconfig", **tools)
    assert str(root) not in (tmp_path / "build/compile_commands.json").read_text()
    run("ninja", "-C", "build", **tools)
    tree.add("log", outputs=[np.float32([np.nan])])
    assert run(tmp_path / "build/first-nan", tree, status=1) == "First NaN or Inf: log (Op)\n"


@pytest.mark.parametrize("only_generator", [False, True])
def test_a_meson_project_takes_us_as_a_wrap(root, run, tmp_path, only_generator):
    tools = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    for name in run("git", "-C", root, "ls-files", "-co", "--exclude-standard", **tools).splitlines():
        if (root / name).is_file() and not name.startswith(("tests/", "docs/", "generated/")):
            (tmp_path / "origin" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, tmp_path / "origin" / name)
    commit = "git -c user.name=a -c user.email=a@example.org commit -qm all"
    run("sh", "-c", f"cd origin && git init -qb main && git add . && {commit}", **tools)

    (tmp_path / "subprojects").mkdir()
    wrap = code_block(root / "docs/install.md", "ini").replace("URL", (tmp_path / "origin").as_uri())
    (tmp_path / "subprojects/datadump.wrap").write_text(wrap)
    for name in "png.yaml", "png_copy.cpp":
        shutil.copy(root / "tests/codegen/png" / name, tmp_path)
    (tmp_path / "main.cpp").write_text(code_block(root / "docs/install.md", "cpp"))
    project, program = code_block(root / "docs/install.md", "meson").split("\n", 1)
    png = code_block(root / "docs/generator.md", "meson")
    (tmp_path / "meson.build").write_text("\n".join([project, png, program * (not only_generator)]))

    options = ["-Ddatadump:generator_only=true"] * only_generator
    assert ("fmt" in run("meson", "setup", "build", "--buildtype=plain", *options, **tools)) != only_generator
    if only_generator:
        run("ninja", "-C", "build", **tools)
        assert "needs 8 bytes" in run("sh", "-c", "build/png-copy </dev/null", status=1)
    else:  # compiling the library once more takes minutes
        run("ninja", "-C", "build", "first-nan.p/main.cpp.o", **tools)
        assert "/libdatadump.a" in run("ninja", "-C", "build", "-t", "commands", "first-nan", **tools).splitlines()[-1]


def test_an_outside_cmake_project_links_the_library_and_generates_code(root, prefix, run, tree, tmp_path):
    (tmp_path / "main.cpp").write_text(code_block(root / "docs/install.md", "cpp"))
    (tmp_path / "CMakeLists.txt").write_text(code_block(root / "docs/install.md", "cmake"))
    (tmp_path / "shapes.yaml").write_text("namespace: shapes\nimports: [common.yaml]\n")
    (tmp_path / "draw.cpp").write_text('#include "common.hpp"\nint main() { return common::kCorners; }')
    tools = {"PATH": os.environ["PATH"]}
    for corners in 3, 4:  # a change of an import needs nothing but a build
        (tmp_path / "common.yaml").write_text(f"namespace: common\nconstants:\n  corners: u8 = {corners}\n")
        if corners == 3:
            run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", **tools)
        run("ninja", "-C", "build", **tools)
        run(tmp_path / "build/draw", status=corners)
    tree.add("log", outputs=[np.float32([np.nan])])
    assert run(tmp_path / "build/first-nan", tree, status=1) == "First NaN or Inf: log (Op)\n"


def test_the_headers_for_hosts_and_schedulers(root, prefix, run, tmp_path):
    pages = [(root / "docs" / name).read_text() for name in ("plugin.md", "graph-engine.md", "trace.md", "replay.md")]
    headers = re.findall(r"(?:runtime|plugin)/[\w/]+\.hpp", "".join(pages))
    (tmp_path / "host.cpp").write_text(
        "".join(f'#include "{header}"\n' for header in headers)
        + "using namespace datadump;\n"
        + "using capture::Dumper, replay::Gate, replay::write_tdump, trace::Emitter, worker::get_plugin_api;\n"
    )
    run("c++", "-std=c++20", f"-I{prefix}/include/datadump", "-fsyntax-only", "host.cpp", PATH=os.environ["PATH"])


def test_the_other_string_abi_is_one_error_at_build_time(root, prefix, run, tmp_path):
    (tmp_path / "main.cpp").write_text(code_block(root / "docs/install.md", "cpp"))
    flags = "-std=c++20", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{prefix}/include", f"-I{prefix}/include/datadump"
    said = run("c++", *flags, "-fsyntax-only", "main.cpp", status=1, PATH=os.environ["PATH"])
    [line] = [line for line in said.splitlines() if "error:" in line]
    assert "libdatadump was built with -D_GLIBCXX_USE_CXX11_ABI=1" in line
