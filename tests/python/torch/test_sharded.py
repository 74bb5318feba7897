"""DTensor, FSDP2 and tensor parallelism, on two ranks under gloo."""

import contextlib
import pickle

import pytest
import torch
from torch import distributed, nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import init_device_mesh, parallel

import datadump
from helpers.torch_models import Faulty, run_on_two_ranks

WAYS = ["fsdp", "tensor_parallel"]


def sharded(way, mesh):
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32)) for _ in range(2)]
    model, x = nn.Sequential(*blocks), torch.randn(4, 16, 32)
    for block in blocks:
        if way == "fsdp":
            fully_shard(block, mesh=mesh)
        else:
            parallel.parallelize_module(block, mesh, {"1": parallel.ColwiseParallel(), "3": parallel.RowwiseParallel()})
    return (fully_shard(model, mesh=mesh), x + mesh.get_rank()) if way == "fsdp" else (model, x)


def train(rank, directory):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", init_method=f"file://{directory}/store", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))

    def run(way, observed, is_faulty=False):
        model, x = sharded(way, mesh)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        device = Faulty("gelu", 3) if is_faulty and rank == 1 else contextlib.nullcontext()
        with device, observed(model) as observer:
            for _ in range(2):
                optimizer.zero_grad()
                (loss := model(x).square().mean()).backward()
                optimizer.step()
        return observer, loss.item()

    for way in WAYS:
        losses = []
        for name, data in ("golden", "tensor"), ("again", "tensor"), ("stats", "stats"), ("faulty", "tensor"):
            place = directory / way / name
            losses.append(run(way, lambda model: datadump.torch.capture(model, place, data), name == "faulty")[1])  # noqa: B023
        assert losses[:3] == [run(way, contextlib.nullcontext)[1]] * 3
        results = [run(way, datadump.torch.checking, is_faulty)[0].result for is_faulty in (False, True)]
        (directory / way / f"checks{rank}").write_bytes(pickle.dumps(results))

    with datadump.torch.capture(nn.Identity(), directory / "late", "tensor"):
        distributed.reduce_scatter_tensor(part := torch.full((4,), torch.nan), torch.ones(8))
        part.sum()
        halves = torch.ones(2, 4)
        first = distributed.all_reduce(halves[0], async_op=True)
        first.wait()
        if rank == 0:  # the other has not begun, so this result cannot be there
            second = distributed.all_reduce(halves[1], async_op=True)
        halves[0].sum()
    distributed.barrier(distributed.new_group())
    (second if rank == 0 else distributed.all_reduce(halves[1], async_op=True)).wait()
    distributed.destroy_process_group()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    directory = tmp_path_factory.mktemp("job")
    run_on_two_ranks(__file__, "train", directory)
    return directory


@pytest.mark.parametrize("way", WAYS)
def test_a_sound_job_has_no_finding(job, way):
    assert (result := datadump.compare(job / way / "again", job / way / "golden")).ok, result
    assert (result := datadump.scan(job / way / "stats")).ok, result
    for rank in 0, 1:
        result = pickle.loads((job / way / f"checks{rank}").read_bytes())[0]
        assert result.culprit is None, result
        assert {each.reason for each in result.tensors if each.verdict == "unpaired"} == {"it is a collective"}


@pytest.mark.parametrize("way", WAYS)
def test_a_fault_is_named_with_its_rank(job, way):
    culprit = datadump.compare(job / way / "faulty", job / way / "golden").culprit
    assert (culprit.op_name, culprit.device, culprit.step) == ("1.2.gelu.0", 1, 1)
    assert pickle.loads((job / way / "checks1").read_bytes())[1].culprit.op_name == "1.2.gelu.1"


@pytest.mark.parametrize("way", WAYS)
def test_a_shard_has_the_name_of_its_parameter(job, way):
    names = {each.op_name for each in datadump.open_run(job / way / "golden")}
    assert "0.1.weight.update.add_.0" in names


def test_a_result_is_read_only_once_it_is_there(job):
    outputs = datadump.open_run(job / "late").select(side="output", device=0)
    results = [each.numpy().tolist() for each in outputs if each.op_type.startswith("c10d")]
    assert results == [[2] * 4, [2] * 4]
