import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from threadpoolctl import threadpool_info, threadpool_limits

from cbic_analysis.threads import one_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_users_leave_no_limit_behind():
    entered, may_leave = threading.Event(), threading.Event()

    @one_thread()
    def second_user():
        entered.set()
        may_leave.wait()

    with threadpool_limits(2), ThreadPoolExecutor() as pool, ExitStack() as first_user:
        before = blas_threads()
        first_user.enter_context(one_thread())
        assert blas_threads() == {1}
        second = pool.submit(second_user)
        entered.wait()
        first_user.close()
        may_leave.set()
        second.result()
        assert blas_threads() == before
