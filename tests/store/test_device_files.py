"""What real devices write, where it differs from our own files."""

import numpy as np
import pytest

from helpers.craft import Tensor, fractal_nz

pytestmark = pytest.mark.sanitized

START = "Input/Output,Index,Data Size,Data Type,Format,Shape,"
DEFAULT = START + "Max Value,Min Value,Avg Value,Count,Nan Count,Negative Inf Count,Positive Inf Count\n"
CHOSEN = START + "Count,Max Value,Min Value,Nan Count\n"


def put(tree, text):
    return tree.put(tree.file_name("attention") + ".csv", text)


def test_a_row_of_na_lacks_its_count(cli, tree):
    put(tree, CHOSEN + "Input,0,48,DT_INT64,ND,2x3,NA,NA,NA\nOutput,0,12,DT_FLOAT,ND,3,3,3,1,1\n")
    assert [(each["count"], each["max"]) for each in cli.json("stats", tree)] == [(6, None), (3, 3)]
    assert cli.json("scan", tree, status=1)["first"]["cause"] == "made"


@pytest.mark.parametrize("row", ["3,3,1", "NA,NA", "3,NA,NA"])
def test_any_other_short_row_is_damaged(cli, tree, row):
    assert "line 2 has" in cli("stats", put(tree, f"{CHOSEN}Output,0,12,DT_FLOAT,ND,3,{row}\n"), status=2).stderr


@pytest.mark.parametrize(
    ("dtype", "cause"), [("DT_BOOL", "made"), ("DT_INT64", "made"), ("UNKNOW", "unknown"), ("DT_DOUBLE", "unknown")]
)
def test_only_integers_without_statistics_are_finite(cli, tree, dtype, cause):
    put(
        tree,
        f"{DEFAULT}Input,0,64,{dtype},UNKNOW,8,NA,NA,NA,8,NA,NA,NA\nOutput,0,16,DT_FLOAT16,ND,8,inf,-1,inf,8,0,0,1\n",
    )
    assert cli.json("scan", tree, status=1)["first"]["cause"] == cause
    cli("compare", tree, tree, status=int(cause == "unknown"))


def test_an_empty_tensor_repeats_the_row_before(cli, tree):
    put(tree, DEFAULT + "Output,0,16,DT_FLOAT16,ND,8,inf,-1,inf,8,0,0,5\nOutput,1,0,DT_FLOAT,ND,0,inf,-1,inf,8,0,0,5\n")
    assert [each["index"] for each in cli.json("scan", tree, status=1)["first"]["tensors"]] == [0]
    assert cli.json("stats", tree)[1]["count"] == 0


@pytest.mark.parametrize("c0", [2, 4, 8])
def test_fractal_nz_with_a_small_c0(cli, tree, golden, c0):
    matrix = np.arange(20 * 13, dtype=np.float32).reshape(20, 13)
    tree.add("product", outputs=[Tensor(fractal_nz(matrix, np.nan, c0), f"FRACTAL_NZ_C0_{c0}", matrix.shape)])
    golden.add("product", outputs=[matrix])
    assert cli.json("compare", tree, golden)["tensors"][0]["actual"]["format"] == f"FRACTAL_NZ_C0_{c0}"
