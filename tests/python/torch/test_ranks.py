"""Two processes under gloo."""

import contextlib
import pickle

import pytest
import torch
import torch.distributed as distributed

import datadump
from helpers.torch_models import Faulty, net, run_on_two_ranks


def train(rank, directory):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", init_method=f"file://{directory}/store", rank=rank, world_size=2)

    def run(observed, spoil=None):
        model, x = net()
        model = torch.nn.parallel.DistributedDataParallel(model)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        device = Faulty("addmm", 6, spoil) if spoil and rank == 1 else contextlib.nullcontext()
        with device, observed(model) as observer:
            for _ in range(3):
                optimizer.zero_grad()
                model(x + rank).square().mean().backward()
                optimizer.step()
            received = torch.empty(4)  # both receive first, so to wait for that would hang
            works = [distributed.irecv(received, 1 - rank), distributed.isend(torch.full((4,), rank + 1.0), 1 - rank)]
            for work in works:
                work.wait()
            received.neg()
        return observer

    for name, spoil in ("golden", None), ("scaled", lambda y: y.mul_(1.1)), ("nan", lambda y: y[0].fill_(torch.nan)):
        run(lambda model, name=name: datadump.torch.capture(model, directory / name, "tensor"), spoil)
    result = run(datadump.torch.checking, lambda y: y.mul_(1.1)).result
    (directory / f"check{rank}").write_bytes(pickle.dumps(result))
    distributed.destroy_process_group()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    directory = tmp_path_factory.mktemp("job")
    run_on_two_ranks(__file__, "train", directory)
    return directory


def ranks_of(directory):
    return [directory / "rank0", directory / "rank1"]


def test_a_sound_job_has_no_finding_and_its_collectives_their_results(job):
    assert datadump.scan(job / "golden").ok
    run = datadump.open_run(job / "golden")
    assert [run.tensor("outside.c10d_recv_.0", device=rank).numpy()[0] for rank in (0, 1)] == [2, 1]
    sums = [run.select(op_type="c10d_allreduce_", side="output", step=2, device=rank)[0].numpy() for rank in (0, 1)]
    assert (sums[0] == sums[1]).all()


def test_compare_names_the_rank_and_the_operator(job):
    culprit = datadump.compare(job / "scaled", job / "golden").culprit
    assert (culprit.device, culprit.step, culprit.op_name) == (1, 1, "blocks.1.up.addmm.0")
    first = datadump.compare(ranks_of(job / "scaled"), ranks_of(job / "golden")).first
    assert (first.rank, first.finding.op_name) == (1, "blocks.1.up.addmm.0")


def test_scan_names_the_rank_and_the_operator(job):
    first = datadump.scan(job / "nan").first
    assert (first.device, first.step, first.op_name) == (1, 1, "blocks.1.up.addmm.0")
    assert datadump.scan(ranks_of(job / "nan")).first.rank == 1
    assert datadump.scan(job / "nan/rank0").first.op_type == "c10d_allreduce_"


def test_check_blames_only_the_faulty_rank_and_lists_the_collectives(job):
    sound, faulty = (pickle.loads((job / f"check{rank}").read_bytes()) for rank in (0, 1))
    assert (sound.culprit, faulty.culprit.device, faulty.culprit.op_name) == (None, 1, "blocks.1.up.addmm.1")
    assert {each.reason for each in sound.tensors if each.verdict == "unpaired"} == {"it is a collective"}
