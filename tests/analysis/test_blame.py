"""Which operator `compare` names, and with which cause."""

import subprocess

import numpy as np
import pytest

from helpers.device import bf16, f16, f32, normal, softmax

pytestmark = pytest.mark.sanitized


def layers(d, store, count=12, fault=lambda name, y: y):
    """Products and activations, each of whose results is stored by `store`. `fault` may spoil any."""
    x = d.ran("x", [], store(normal(32, 64)))
    for i in range(count):
        weight = store(normal(64, 64, seed=i) / 6)
        y = d.ran(f"dense{i}", [x, weight], store(fault(f"dense{i}", f32(x) @ f32(weight))))
        x = d.ran(f"act{i}", [y], store(fault(f"act{i}", np.tanh(f32(y)))))


def scaled(**factors):
    return lambda name, y: y * np.float32(factors.get(name, 1))


@pytest.mark.parametrize("inputs", [True, False])
@pytest.mark.parametrize(("store", "factor"), [(f32, 1.00002), (f16, 1.005), (bf16, 1.04)])
def test_a_fault_within_the_tolerance_is_named_and_rounding_is_not(device, compare, store, factor, inputs):
    layers(device("golden"), f32)
    layers(device("sound", inputs=inputs), store)
    layers(device("run", inputs=inputs), store, fault=scaled(dense7=factor))
    assert compare("sound", "golden", status=0)["cause"] is None
    result = compare("run", "golden")
    assert (result["name"], result["cause"], result["culprit"]["verdict"]) == ("dense7", "made", "match")
    first, second = result["suspects"][:2]
    assert (first["op_name"], first["cause"], second["cause"]) == ("dense7", "made", None)
    assert first["output_error"] == pytest.approx(factor - 1, rel=0.2)
    assert first["score"] > 1 > second["score"]


def test_both_sides_may_have_only_outputs(device, compare):
    layers(device("golden", inputs=False), f32)
    layers(device("sound", inputs=False), f16)
    layers(device("run", inputs=False), f16, fault=scaled(dense7=1.1))
    compare("sound", "golden", status=0)
    assert compare("run", "golden")["name"] == "dense7"


def test_a_fault_is_not_blamed_on_its_amplifier(device, compare):
    for name, gain in ("golden", 1), ("run", 1 + 8e-5):
        d, x = device(name), 1000 + normal(64) / 100
        y = d.ran("faulty", [x], x * np.float32(gain))
        d.ran("innocent", [y], y - np.float32(999))
    assert compare("run", "golden")["name"] == "faulty"


def test_identical_inputs_allow_one_operators_rounding(device, compare):
    q, k, v = operands = [bf16(normal(12, n, 64, seed=i)) for i, n in enumerate((1, 256, 256))]
    for name, store, divisor in ("golden", f32, 8), ("sound", bf16, 8), ("run", bf16, 8.25):
        device(name).ran("attention", operands, store(softmax(q @ k.transpose(0, 2, 1) / divisor) @ v))
    compare("sound", "golden", status=0)
    assert compare("run", "golden")["name"] == "attention"


@pytest.mark.parametrize(("where", "move"), [(np.s_[:, 9], np.transpose), (np.s_[-1, -128:], np.asarray)])
def test_garbage_that_an_operator_was_given_is_not_its_own(device, compare, where, move):
    """A part that is all rounding is too small to count, until a sound operator scales it up."""
    is_small = np.zeros((256, 256), bool)
    is_small[where] = True
    for name, store in ("golden", f32), ("sound", bf16), ("run", bf16):
        d = device(name)
        y = d.ran("x", [], store(normal(256, 256) * np.where(is_small, 0.002, 1)))
        for i in range(8):
            noise = (store is bf16) * (i + 1) * normal(256, 256, seed=i + 1) / 600
            y = d.ran(f"op{i}", [y], store(y + noise * np.where(is_small, 0.1 * (name == "sound"), 1)))
        gain = np.where(is_small, -70 if name == "run" else 70, 1)
        d.ran("scale", [y], store(move(y * gain)))
    assert [each["cause"] for each in compare("sound", "golden", status=0)["suspects"] if each["cause"]] == []
    assert compare("run", "golden")["name"] == "scale"


def test_a_product_has_the_gains_of_both_factors(device, compare):
    """Rounding a constant gives a gain, and float32 arithmetic after it has no rounding of its own to hide that in."""
    q, k = normal(64, 64), normal(64, 64, seed=1)
    for name, store, fault in ("golden", f32, 1), ("sound", bf16, 1), ("run", bf16, 1.03):
        d, scale = device(name), store(np.float32([1.003]))
        left, right = (d.ran(f"scale{i}", [each, scale], each * f32(scale)) for i, each in enumerate((q, k)))
        d.ran("product", [left, right], left @ right * np.float32(fault))
    compare("sound", "golden", status=0)
    assert compare("run", "golden")["name"] == "product"


def test_independent_faults_are_all_listed_and_each_once(device, compare):
    for name, gain in ("golden", 1), ("run", 2):
        d, x = device(name), normal(64)
        for step in range(12):
            d.ran("left", [x], x * gain**3, under=f"0/net/1/{step}")
            d.ran("right", [x], x + gain * (step == 11), under=f"0/net/1/{step}")
    assert [(each["op_name"], each["cause"]) for each in compare("run", "golden")["suspects"]] == [
        ("left", "made"),
        ("right", "made"),
    ]


def test_other_inputs(device, compare):
    for name, seed in ("golden", 0), ("run", 1):
        d = device(name)
        x = d.ran("x", [], normal(64, seed=seed))
        d.ran("act", [x], np.tanh(x))
    result = compare("run", "golden")
    assert (result["cause"], result["name"], result["headline"]) == ("input", "x", "The runs already differ at x (Op)")


def test_a_weight_within_the_tolerance(device, compare):
    for name, store, gain in ("golden", f32, 1), ("run", f16, 1.01):
        d, weight = device(name), store(normal(64, 64) * gain)
        x = d.ran("x", [], store(normal(8, 64)))
        d.ran("dense", [x, weight], store(f32(x) @ f32(weight)))
    result = compare("run", "golden")
    assert (result["cause"], result["name"], result["culprit"]["slot"]) == ("weight", "dense", "input.1")


def test_the_cosine_of_a_large_angle_needs_precision(device, compare):
    position, frequency = np.arange(2048, dtype="f4")[:, None], (1e4 ** -np.linspace(0, 1, 16, dtype="f4"))[None]
    for name, store in ("golden", f32), ("run", bf16):
        d = device(name)
        angle = d.ran("angles", [position, frequency], store(position @ frequency))
        d.ran("cos", [angle], store(np.cos(angle)))
    result = compare("run", "golden")
    assert (result["cause"], result["name"]) == ("precision", None)
    assert "Keep output.0 of angles in float32" in result["explanation"]


def test_a_guard_that_underflows_needs_precision(device, compare):
    x = normal(16, 32)
    x[3] *= 1e-5
    for name, store in ("golden", f32), ("run", f16):
        d, h = device(name), store(x)
        squares = d.ran("squares", [h], store((f32(h) ** 2).mean(-1, keepdims=True) + 1e-12))
        d.ran("normalise", [h, squares], store(f32(h) / np.sqrt(f32(squares))))
    result = compare("run", "golden")
    assert (result["cause"], result["name"]) == ("precision", None)
    assert "of squares in float32" in result["explanation"]


def chaos(d, store, count):
    """Each step about doubles the error that it is given."""
    x = d.ran("x", [], store(np.abs(np.tanh(normal(1024)))))
    for i in range(count):
        x = d.ran(f"step{i}", [x], store(4 * f32(x) * (1 - f32(x))))
    return x


def test_rounding_that_adds_up(device, compare):
    for name, store in ("golden", f32), ("run", f16):
        chaos(device(name), store, 9)
    result = compare("run", "golden")
    assert (result["cause"], result["name"], result["ok"]) == ("accumulated", None, False)
    assert "The most is added by step8" in result["explanation"]


def test_a_tensor_that_strays_in_mid_run_is_no_finding(device, compare):
    for name, store in ("golden", f32), ("run", f16):
        d = device(name)
        x = chaos(d, store, 9)
        d.ran("shift", [x], store(f32(x) + 100))
    result = compare("run", "golden", status=0)
    assert result["counts"]["mismatch"] > 0
    assert (result["cause"], result["first_mismatch"]) == (None, None)
    assert compare("run", "golden", "--rtol", 0.01)["cause"] == "accumulated"


def test_a_quantised_model_says_where_most_error_is_added(device, compare):
    for name in "golden", "run":
        d = device(name)
        x = d.ran("x", [], normal(32, 64))
        for i, levels in enumerate((40, 8, 40)):
            if name == "run":
                q = d.ran(f"quant{i}", [x], np.rint(x * levels).clip(-128, 127).astype("i1"), type="AscendQuant")
            x = d.ran(f"dense{i}", [q], f32(q) / levels) if name == "run" else d.ran(f"dense{i}", [x], x + 0)
    result = compare("run", "golden", "--allow-unpaired", status=0)
    assert (result["name"], result["suspects"][0]["op_name"]) == (None, "dense1")
    assert "Quantisation adds the most error at dense1" in result["explanation"]


def test_statistics_alone(tree, golden, compare):
    header = "Input/Output,Index,Data Size,Data Type,Format,Shape,Count,Max Value,Min Value,Avg Value\n"
    for side, maxima in (golden, (3, 4, 5, 6)), (tree, (3.001, 4.002, 10, 12)):
        for i, top in enumerate(maxima):
            side.put(side.file_name(f"op{i}") + ".csv", f"{header}Output,0,128,DT_FLOAT16,ND,64,64,{top},{-top},0\n")
    assert compare("run", "golden")["name"] == "op2"


def test_filters_change_no_verdict(device, compare):
    for name, store in ("golden", f32), ("run", f16):
        d, x = device(name), normal(256)
        half = d.ran("down", [x], store(x))
        wide = d.ran("up", [half], f32(half))
        d.ran("double", [wide], wide * 2)
    assert len(compare("run", "golden", "--side", "output", status=0)["tensors"]) == 3
    assert len(compare("run", "golden", "--op", "double", status=0)["tensors"]) == 2


def test_an_excluded_operator_is_neither_shown_nor_blamed(device, compare):
    layers(device("golden"), f32)
    layers(device("run"), f32, fault=scaled(dense2=1.001, dense9=1.1))
    assert compare("run", "golden")["name"] == "dense2"
    result = compare("run", "golden", "--exclude", "dense[0-4]", "--exclude", "act0")
    assert result["name"] == "dense9"
    assert not {"dense2", "act0"} & {each["op_name"] for each in result["tensors"] + result["suspects"]}


def test_the_terminal_shows_the_evidence_and_a_command_that_works(device, cli, tmp_path):
    for name, gain in ("golden", 1), ("my run", 1.5):
        d = device(name)
        x = d.ran("编码器/输入", [], normal(64))
        y = d.ran("it's $HOME", [x], x * np.float32(gain))
        d.ran("注意力", [y], y + 1)
    lines = cli("compare", "my run", "golden", "--all", status=1, cwd=tmp_path).stdout.splitlines()
    assert "The tensor is 1.5 times the golden one" in lines[2]
    fed_by = next(i for i, line in enumerate(lines) if "FED BY" in line)
    assert lines[fed_by + 1].split() == ["编码器/输入", "Op", "output.0", "float32", "0"]
    # Each Chinese character takes two columns.
    assert len({len(line[: line.index(" Op ")].encode("gb18030")) for line in lines[-5:]}) == 1

    command = next(line for line in lines if line.startswith("Next")).split(": ", 1)[1]
    subprocess.run(f"{cli.program.parent}/{command}", shell=True, check=True, cwd=tmp_path, capture_output=True)
    assert len(list((tmp_path / "suspect").rglob("*.npy"))) == 2


@pytest.mark.parametrize("spoilt", [False, True])
def test_a_gate_that_flips_near_zero_is_sound_but_another_wrong_element_is_not(device, compare, spoilt):
    x, gradient = normal(64, 64), 1 + normal(64, 64, seed=1) / 10
    x[0, 0] = 1e-4
    for name, store, shift in ("golden", f32, 0), ("run", bf16, 2e-4):
        d = device(name)
        gate, given = d.ran("gate", [], store(x - shift)), d.ran("given", [], store(gradient))
        y = np.where(f32(gate) > 0, f32(given), 0)
        y[9, 9] += spoilt and name == "run"
        d.ran("gated", [given, gate], store(y))
    assert compare("run", "golden", status=None)["name"] == ("gated" if spoilt else None)
