"""`datadump scan`."""

import struct

import numpy as np
import pytest

from helpers.craft import TIME, Tensor, classic, fractal_nz, nc1hwc0

pytestmark = pytest.mark.sanitized

CLEAN = np.ones((2, 3), np.float32)
BAD = np.float32([[1, 1, 1], [np.nan, 1, np.inf]])


def at(array, address):
    return Tensor(array, address=address)


def test_it_names_the_maker_with_counts_and_coordinates(cli, tree):
    tree.add("fine", [CLEAN], [at(CLEAN, 64)])
    assert cli("scan", tree).stdout == "No NaN or Inf in 2 tensors of 1 operator.\n"
    tree.add("a/div", [at(CLEAN, 64)], [at(BAD, 128)], type="Div")
    tree.add("next", [at(BAD, 128)], [BAD])
    assert cli("scan", tree, status=1).stdout.splitlines()[:3] == [
        "First NaN or Inf: a/div (Div)",
        "  It made them: its inputs are finite.",
        "  output.0 float32 [2,3]: 1 NaN and 1 +Inf of 6, first at [1,0] [1,2]",
    ]
    later = cli.json("scan", tree, status=1)["non_finite"][1]
    assert (later["cause"], later["producer"]["op_name"]) == ("inherited", "a/div")


@pytest.mark.parametrize(
    ("written", "inputs", "output_address", "cause"),
    [
        (at(CLEAN, 64), [at(BAD, 64)], 512, "overwritten"),
        (at(np.ones(100, np.float32), 32), [at(BAD, 64)], 512, "overwritten"),  # a part of the producer's output
        (at(CLEAN, 64), [at(BAD, 128)], 512, "inherited"),
        (at(CLEAN, 0), [at(BAD, 0)], 0, "inherited"),  # no addresses were recorded
        (at(CLEAN.astype(np.int32), 64), [at(BAD, 64)], 512, "inherited"),  # an earlier use of the same memory
        (at(CLEAN, 64), [at(BAD, 64)], 64, "made"),  # in place, and dumped after it ran
        (at(CLEAN, 64), [], 512, "unknown"),
    ],
)
def test_causes(cli, tree, written, inputs, output_address, cause):
    tree.add("writer", outputs=[written])
    tree.add("reader", inputs, [at(BAD, output_address)])
    first = cli.json("scan", tree, status=1)["first"]
    assert (first["op_name"], first["cause"]) == ("reader", cause)
    if cause == "overwritten":
        assert "It read memory that was clean when writer wrote it" in cli("scan", tree, status=1).stdout


def test_run_order_is_by_step_on_a_device_and_by_time_between_devices(cli, tree):
    tree.add("step_10", outputs=[BAD], under="0/net/1/10", time=1)
    tree.add("step_9", outputs=[BAD], under="0/net/1/9", time=50)
    assert cli.json("scan", tree, status=1)["first"]["op_name"] == "step_9"
    tree.add("other_device", outputs=[BAD], under="1/net/1/8", time=40)
    assert cli.json("scan", tree, status=1)["first"]["op_name"] == "other_device"


def test_an_inf_does_not_hide_the_first_nan(cli, tree):
    tree.add("mask", outputs=[np.float32([0, -np.inf])])
    tree.add("softmax", [np.float32([0, -np.inf])], [BAD])
    assert cli("scan", tree, status=1).stdout.startswith("First NaN or Inf: softmax (Op)")
    assert "First NaN: softmax (Op)" in cli("scan", tree, "--strict", status=1).stdout


def test_padding_is_not_looked_at_and_coordinates_are_logical(cli, tree):
    nchw = np.ones((1, 19, 2, 3), np.float16)
    tree.add("padded", outputs=[Tensor(nc1hwc0(nchw, np.nan), "NC1HWC0", nchw.shape)])
    tree.add("long", outputs=[Tensor(np.float32([1, np.nan]), shape=(1,))])
    cli("scan", tree)
    matrix = np.ones((20, 35), np.float16)
    matrix[17, 33] = np.nan
    tree.add("nz", outputs=[Tensor(fractal_nz(matrix, np.inf), "FRACTAL_NZ", matrix.shape)])
    [tensor] = cli.json("scan", tree, status=1)["first"]["tensors"]
    assert (tensor["coordinates"], tensor["count"], tensor["positive_inf_count"]) == ([[17, 33]], 700, 0)


@pytest.mark.parametrize(
    "tensor",
    [Tensor(np.complex64([1, complex(0, np.nan)])), Tensor(np.uint8([0, 0x7F]), dtype="float8_e4m3fn")],
)
def test_other_types(cli, tree, tensor):
    assert cli.json("scan", tree.add("op", outputs=[tensor]), status=1)["first"]["tensors"][0]["coordinates"] == [[1]]


def test_float16_at_its_limit(cli, tree):
    tree.add("near", outputs=[np.float16([65472]), np.float32([65504])])
    cli("scan", tree)
    tree.add("saturated", outputs=[np.float16([1, -65504])])
    assert [each["op_name"] for each in cli.json("scan", tree, status=1)["at_float16_limit"]] == ["saturated"]


def test_an_overflow_record_names_the_task_inside_it(cli, tree):
    tree.add("innocent", outputs=[CLEAN])
    tree.add("guilty", outputs=[CLEAN], type="MatMul")
    record = struct.pack("<6I11Q", 0x5A5A5A5A, 0, 1, 0, 0, 88, 9, 1, 2, 0, 65535, 0, 0, 0, 0, 0, 0x420).ljust(
        2048, b"\0"
    )
    tree.put(f"Opdebug.Node_OpDebug.1.1.{TIME + 9}", classic(outputs=[np.frombuffer(record, np.uint8)]))
    row = cli("scan", tree, status=1).stdout.splitlines()[-1]
    assert " ".join(row.split()) == "guilty MatMul AIC 1 2 0x420 floating-point overflow; cube accumulation overflowed"
    tree.put(f"Opdebug.Node_OpDebug.1.1.{TIME + 10}", classic(outputs=[np.frombuffer(record[:50], np.uint8)]))
    assert "the overflow record is damaged" in cli("scan", tree, status=2).stderr


def test_statistics_alone(cli, tree):
    header = "Input/Output,Index,Data Size,Data Type,Format,Shape,Count,Max Value"
    tree.put(tree.file_name("silent") + ".csv", f"{header}\nOutput,0,8,DT_FLOAT,ND,2,2,1\n")
    assert "nothing in its 1 dump tells" in cli("scan", tree, status=2).stderr
    header += ",Nan Count,Negative Inf Count,Positive Inf Count"
    rows = "Input,0,8,DT_FLOAT,ND,2,2,1,0,0,0\nOutput,0,8,DT_FLOAT,ND,2,2,inf,0,0,1\n"
    tree.put(tree.file_name("exp") + ".csv", f"{header}\n{rows}")
    result = cli.json("scan", tree, status=1)
    assert (result["first"]["op_name"], result["first"]["cause"], result["unchecked_tensors"]) == ("exp", "made", 1)


def test_a_damaged_file_does_not_hide_a_finding(cli, tree):
    damaged = tree.put(tree.file_name("cut"), b"\1\2\3\4")
    tree.add("op", outputs=[BAD])
    result = cli("scan", tree, status=2)
    assert "First NaN or Inf: op" in result.stdout
    assert f"{damaged}: 4 bytes are too few" in result.stderr
