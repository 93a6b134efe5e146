"""`link` and `dedupe` on a cluster of two worker processes, which listens on loopback alone."""

import functools
import os
import signal
import socket
import sys
from unittest.mock import Mock

import pandas
import pytest

import kmatch
from kmatch import cli
from kmatch.errors import InputError, KmatchError
from kmatch.matching.records import dask_workers, screening
from tests.matching.records.tables import in_small_parts, made_up_people

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
dask_frames = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def people(monkeypatch):
    in_small_parts(monkeypatch)
    monkeypatch.setattr(screening, "MANY_CANDIDATES", 0)
    return pandas.DataFrame(made_up_people(300)[0])[["id", "last_name", "street"]]


def test_dask_frames_give_dask_frames_with_the_same_result(client, people):
    parts = functools.partial(dask_frames.from_pandas, npartitions=3)
    left, right = people[:150], people[150:]
    for job, tables in ((kmatch.dedupe, [people]), (kmatch.link, [left, right])):
        found, due = job(*map(parts, tables), scheduler=client), job(*tables)
        assert found.npartitions == 3 and found.attrs == due.attrs
        assert found.compute(scheduler="sync").to_dict("list") == due.to_dict("list")


def test_the_command_reads_and_writes_partitioned_parquet(client, people, tmp_path, monkeypatch):
    monkeypatch.setattr("kmatch.tables.writing._ROWS_A_PART", 200)
    table, out = tmp_path / "people.parquet", tmp_path / "clusters.parquet"
    dask_frames.from_pandas(people, npartitions=3).to_parquet(table, write_index=False)
    out.mkdir()
    due = kmatch.dedupe(people)
    due[:1].to_parquet(out / "part.7.parquet")  # An earlier result.
    arguments = ["dedupe", table, "--out", out, "--scheduler", client.scheduler.address]
    with pytest.raises(SystemExit) as ended:
        cli.main(list(map(str, arguments)))
    assert not ended.value.code
    assert sorted(x.name for x in out.iterdir()) == ["part.0.parquet", "part.1.parquet"]
    assert sorted(tmp_path.iterdir()) == [out, table]
    assert pandas.read_parquet(out).to_dict("list") == due.to_dict("list")

    with pytest.raises(InputError, match="replaced whole"):
        kmatch.dedupe(people, out=out, golden=out / "golden.csv", scheduler=client)
    again = kmatch.dedupe(people, previous=dask_frames.read_parquet(out))
    assert again["cluster"].tolist() == due["cluster"].tolist()
    with pytest.raises(InputError, match="Only a job on a Dask cluster"):
        kmatch.dedupe(people, out=out)
    (out / "notes.txt").write_text("mine")
    for folder in (out, table):
        with pytest.raises(InputError, match=r'holds "notes.txt"|not an earlier result'):
            kmatch.dedupe(people, out=folder, scheduler=client)


def test_killing_the_worker_that_has_the_data_changes_nothing(client, people, monkeypatch):
    due, scatter, sent = kmatch.dedupe(people), client.scatter, []

    def scatter_and_kill(*given, **options):
        sent.append(futures := scatter(*given, **options))
        if len(sent) == 8:
            ((holder,),) = client.who_has(futures).values()
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
        return futures

    monkeypatch.setattr(client, "scatter", scatter_and_kill)
    assert kmatch.dedupe(people, scheduler=client).equals(due) and len(sent) > 12


def test_a_cluster_that_keeps_failing_gives_an_error(client, monkeypatch):
    monkeypatch.setattr(client, "scatter", Mock(side_effect=TimeoutError("No workers")))
    with pytest.raises(KmatchError, match="failed at one step 3 times"):
        list(dask_workers.DaskWorkers(client).map(abs, [1]))


def test_what_is_no_cluster_is_refused(client, monkeypatch):
    impatient = {"distributed.comm.timeouts.connect": "0.1s"}
    with socket.socket() as unused, dask.config.set(impatient):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            kmatch.dedupe(["a"], scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(InputError, match="takes an address or an open client"):
        kmatch.dedupe(["a"], scheduler=2)
    monkeypatch.setattr(kmatch, "__version__", "0.0")
    with pytest.raises(InputError, match=r"needs kmatch 0\.0"):
        kmatch.dedupe(["a"], scheduler=client)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(KmatchError, match=r"pip install 'kmatch\[dask\]'"):
        kmatch.dedupe(["a"], scheduler=client.scheduler.address)
