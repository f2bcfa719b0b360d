"""Any executor gives the same nights, and its workers need no store."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor

import psutil
import pytest

from dreamlab.store import database
from tests.support.replays import FACTS, daily, echo
from tests.support.world import tell


def shut_the_store():
    database.Store._session = None


@pytest.fixture
def assert_same_on(lab, bot, server):
    server.play(echo)
    daily(bot, *FACTS)
    daily(lab.add_bot("bob", **server.model), *FACTS[::-1])
    tell(bot, "I prefer uv to pip.")
    recipes = {"model": "hexbot", "none": lab.recipe().change(model="builtin")}

    def nights(executor):
        run = lab.replay(recipes, repeats=2, executor=executor)
        for file in (lab.home / "cache").iterdir():
            file.unlink()
        assert run.status == "complete" and run.nights["paid_calls"].sum() == 18
        return run._loaded.nights

    def check(executor):
        # Threads come first, so that a forked worker finds connections that are open.
        assert nights(None) == nights(executor)

    return check


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_processes_give_the_same_nights_as_threads(assert_same_on):
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("fork" if can_fork else None)
    with ProcessPoolExecutor(3, context, shut_the_store) as pool:
        assert_same_on(pool)


def test_dask_gives_the_same_nights_as_threads_though_a_worker_is_killed(
    assert_same_on, server, tmp_path
):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        local_directory=tmp_path,
        # Without a dashboard, the scheduler would still serve HTTP on every interface.
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        (first,) = client.run(os.getpid).values()

        def kill_the_worker(request):
            psutil.Process(first).kill()
            return echo(request)

        # The run on threads makes the first 18 requests. The worker is then started anew.
        server.play(*[echo] * 20, kill_the_worker, echo)
        assert_same_on(client)
        assert first not in client.run(os.getpid).values()
    # Dask sent that request again, with any whose reply the worker held. Each run counted 18.
    assert len(server.requests) > 2 * 18


def test_arms_ask_at_the_same_time(bot, server):
    all_asking = threading.Barrier(3)

    def answer_together(request):
        all_asking.wait(60)
        return echo(request)

    server.play(answer_together)
    assert set(daily(bot, *FACTS[:2]).replay(repeats=3).nights["status"]) == {"complete"}
