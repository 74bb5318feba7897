"""The generator as other people get it: installed with pip, and run by their own Meson project on PNG."""

import os
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from datadump_gen import MessageError, decode, encode

PNGSUITE = Path(__file__).resolve().parents[3] / "shared" / "vectors" / "public" / "pngsuite"


def chunk(tag, value):
    return struct.pack(">I", len(value)) + tag + value + struct.pack(">I", zlib.crc32(tag + value))


def image(*extra_chunks, colour=0):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 3, 2, 8, colour, 0, 0, 0))
    pixels = zlib.compress(b"\0\0\1\0" * 2)
    data = chunk(b"IDAT", pixels[:5]) + chunk(b"IDAT", pixels[5:])
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(extra_chunks) + data + chunk(b"IEND", b"")


def pngsuite():
    """By name; those that start with x are corrupt. Empty if the suite is not there."""
    return {path.name: path.read_bytes() for path in sorted(PNGSUITE.glob("*.png"))}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_meson_project_builds_with_the_installed_generator_and_follows_its_schema(root, tmp_path):
    package = shutil.copytree(root / "codegen", tmp_path / "package")
    project = shutil.copytree(Path(__file__).parent / "png", tmp_path / "their project")
    venv, build = tmp_path / "venv", tmp_path / "build"
    environment = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    offline = ("--no-build-isolation", "--no-deps", "--no-index")
    run(venv / "bin" / "python", "-m", "pip", "install", *offline, package, env=environment)
    shutil.rmtree(package)
    run("meson", "setup", "--buildtype=plain", build, project, env=environment)
    run("ninja", "-j1", "-C", build, env=environment)

    def copy(data):
        result = subprocess.run([build / "png-copy"], input=data, capture_output=True)
        return result.stdout, result.stderr.decode().strip()

    for data in (image(), image(chunk(b"tEXt", b"a\0b"), chunk(b"PLTE", bytes(6)), colour=3)):
        assert copy(data) == (data, "3x2")
    assert copy(image(colour=3)) == (b"", "palette at byte 8: a required tag is missing")
    assert copy(image()[:-1] + b"\0")[1].startswith("frame[3].crc at byte ")

    for name, data in pngsuite().items():
        assert copy(data)[0] == (b"" if name.startswith("x") else data), name

    assert "no work to do" in run("ninja", "-C", build, env=environment)
    schema = project / "png.yaml"
    schema.write_text(schema.read_text().replace("width: u32 in 1..0x7FFFFFFF", "width: u32 in 1..2"))
    run("ninja", "-j1", "-C", build, env=environment)
    assert copy(image()) == (b"", "header.width at byte 16: 3 is not in 1..2")


@pytest.mark.skipif(not PNGSUITE.is_dir(), reason="PngSuite is not beside the checkout")
def test_the_python_codec_rewrites_pngsuite_and_refuses_its_corrupt_files(png):
    assert pngsuite()
    for name, data in pngsuite().items():
        if name.startswith("x"):
            with pytest.raises(MessageError):
                decode(png, data)
        else:
            assert encode(png, decode(png, data)) == data, name
