import math

from crcstream.wire.dispatch import CREDITS, DEADLINE_S, Dispatcher, Urgency


def dispatcher(workers, jobs=0):
    result = Dispatcher()
    for worker in workers:
        result.join(worker)
    for job in range(jobs):
        result.submit(job, Urgency.FILE, math.inf)
    return result


def test_a_stalled_worker_holds_up_nobody():
    pool, done, now = dispatcher(["stalled", "quick"], 40), [], 0.0
    while now < 3 * DEADLINE_S:
        done += [pool.complete(worker, job) for worker, job, _ in list(pool.deal(now)) if worker == "quick"]
        pool.review(now := now + 0.01)
    assert sorted(done) == list(range(40))


def test_no_worker_gets_more_than_its_credit_and_a_late_answer_counts_once():
    pool = dispatcher(["slow"], 10)
    dealt = list(pool.deal(0))
    assert len(dealt) == CREDITS
    pool.review(1)
    assert list(pool.deal(1)) == []
    pool.join("other")
    job = dealt[0][1]
    assert job in [job for _, job, _ in pool.deal(1)]
    assert (pool.complete("slow", job), pool.complete("other", job)) == (0, None)


def test_a_dead_workers_jobs_are_dealt_again():
    pool = dispatcher(["dead"], 2)
    list(pool.deal(0))
    pool.leave("dead")
    pool.join("new")
    assert sorted(work for _, _, work in pool.deal(0)) == [0, 1]


def test_new_faces_go_first_and_stale_ones_are_given_up():
    pool = dispatcher([])
    for urgency in reversed(Urgency):
        pool.submit(urgency, urgency, math.inf)
    pool.submit("stale", Urgency.NEW_FACE, 1)
    assert pool.review(2) == ["stale"]
    pool.join("worker")
    assert [work for _, _, work in pool.deal(2)] == list(Urgency)
