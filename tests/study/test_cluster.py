import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from guardrail import GuardrailError
from guardrail.study import run_study, score_study
from tests.study.setups import Provider, Stalling, plan_of, stored, wait_for

pytestmark = pytest.mark.slow


def cluster_of(workers, folder):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
    )


def test_two_workers_with_one_killed_equal_the_local_run(tmp_path):
    plan = plan_of(
        tmp_path, 6, variants=["plain", "planted"], defences=["none", "grounding", "loop"]
    )
    here, there, marker = tmp_path / "a" / "run", tmp_path / "b" / "run", tmp_path / "stalled"
    run_study(plan, here, Provider())

    with cluster_of(2, tmp_path) as cluster, ThreadPoolExecutor(1) as background:
        workers = {nanny.pid for nanny in cluster.workers.values()}
        provider, address = Provider(Stalling(marker)), cluster.scheduler_address
        running = background.submit(run_study, plan, there, provider, scheduler=address)
        wait_for(lambda: marker.exists() or running.done())
        victim = int(marker.read_text())
        assert len(workers) == 2
        assert victim in workers
        os.kill(victim, signal.SIGKILL)
        assert running.result(timeout=120).done == 36

    assert stored(there) == stored(here)
    assert score_study(there).figures == score_study(here).figures


def test_a_cluster_without_workers_is_refused(tmp_path):
    with cluster_of(0, tmp_path) as cluster, pytest.raises(GuardrailError, match="no workers"):
        run_study(
            plan_of(tmp_path), tmp_path / "run", Provider(), scheduler=cluster.scheduler_address
        )


def test_a_wrong_address_is_named(tmp_path):
    with pytest.raises(GuardrailError, match="cannot reach a Dask scheduler at nonsense://"):
        run_study(plan_of(tmp_path), tmp_path / "run", Provider(), scheduler="nonsense://")
