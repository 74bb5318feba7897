"""Libraries that are newer than Debian's, and a compiler that is too old."""

import os
import subprocess
import sys


def errors_of(*command, **variables):
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode != 0
    return [line for line in (result.stdout + result.stderr).splitlines() if "error" in line.lower()]


def test_an_old_compiler_gets_one_line(root, gcc_7, tmp_path):
    compiler = gcc_7 / "bin/x86_64-conda-linux-gnu-g++"
    [line] = errors_of("meson", "setup", tmp_path, root, CXX=str(compiler))
    assert "gcc 7.5.0 is too old: datadump needs gcc 11" in line
    [line] = errors_of(
        compiler,
        "-fsyntax-only",
        "-fno-diagnostics-show-caret",
        "-xc++",
        "-w",
        root / "runtime/include/datadump/datadump.hpp",
    )
    assert "datadump needs -std=c++20, and gcc 11" in line


def test_the_newest_fmt_cli11_and_meson(root, conda, tmp_path):
    prefix = conda("newest", "--no-deps", "fmt>=12", "cli11>=2.7")
    # Header-only, since conda-forge's libfmt needs a newer libstdc++ than Debian's.
    for name, flags in ("fmt", "-DFMT_HEADER_ONLY"), ("CLI11", ""):
        (tmp_path / f"{name}.pc").write_text(
            f"Name: {name}\nDescription:\nVersion: 0\nCflags: -I{prefix}/include {flags}\n"
        )
    options = [
        "-Doptimization=0",
        "-Dtests=false",
        "-Dbenchmarks=false",
        "-Dpython=disabled",
        f"--pkg-config-path={tmp_path}",
    ]
    subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "-q", "--ignore-installed", "meson"], check=True)
    subprocess.run([tmp_path / "venv/bin/meson", "setup", tmp_path / "build", root, *options], check=True)
    subprocess.run(["ninja", "-C", tmp_path / "build", "product"], check=True)

    def datadump(*words):
        return subprocess.run([tmp_path / "build/tools/cli/datadump", *words], capture_output=True, text=True)

    assert "--exclude" in datadump("compare", "--help").stdout
    assert datadump("compare", "only_one").returncode == 2
    file = next((root / "tests/vectors/writer").glob("*/expected.bin"))
    assert datadump("compare", file, file, "--rtol", "0.1").stdout.startswith("The runs agree")
