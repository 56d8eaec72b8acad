import pytest
from grids import audited, ce, column, link, run, se, site, store_and_farm
from hypothesis import given
from hypothesis import strategies as st

import topologies
from actors import EvictionPolicy, register
from actors.data.eviction import LeastFrequentlyUsed, LeastRecentlyUsed
from actors.data.managing.register import Register
from actors.data.store import Store
from actors.platform.hardware import StorageSpec
from gridstage import testing
from tokens import DataFile, Locations


def reads(sequence, eviction="lru", room=2, **policies):
    jobs = {f"j{i}": {"submit": 100 * i, "runtime": 1, "inputs": [name]} for i, name in enumerate(sequence)}
    scenario = store_and_farm(jobs, "ABCD", f"{room} GB", policies={"eviction": eviction, **policies})
    return "".join(run(scenario).transfers.column("file"))


@pytest.mark.parametrize(
    ("eviction", "fetched"), [("lru", "ABCAB"), ("lfu", "ABCBC"), ("fifo", "ABCAB"), ("none", "ABCCC")]
)
def test_a_much_used_old_file(eviction, fetched):
    assert reads("AABCACBC" if eviction in ("lfu", "none") else "AABCACB", eviction) == fetched


def test_fifo_ignores_use():
    assert (reads("ABACA", "fifo"), reads("ABACA", "lru")) == ("ABCA", "ABC")


@given(st.text("ABCD", max_size=14), st.integers(0, 3))
def test_lru_misses_are_those_of_the_stack_distance(sequence, room):
    misses = [
        name
        for i, name in enumerate(sequence)
        if name not in sequence[:i] or len(set(sequence[sequence.rindex(name, 0, i) : i])) > room
    ]
    assert reads(sequence, room=room) == "".join(misses)


def test_without_caching_every_job_fetches():
    assert reads("AA", cache=False) == "AA"


def test_a_locked_replica_stays_and_the_newcomer_goes_to_scratch():
    jobs = {"long": {"runtime": 100, "inputs": ["A"]}, "other": {"submit": 20, "runtime": 1, "inputs": ["B"]}}
    results = run(store_and_farm(jobs, cache="1 GB", workers=2))
    assert results.transfers.column("purpose") == ["replica", "scratch"]
    assert "evicted" not in results.replicas.column("event")


def test_one_input_does_not_evict_another_of_the_same_job():
    jobs = {"j1": {"runtime": 1, "inputs": ["A"]}, "j2": {"submit": 50, "runtime": 1, "inputs": ["B", "A"]}}
    assert run(store_and_farm(jobs, cache="1 GB")).transfers.column("file") == ["A", "B"]


def test_inputs_are_fetched_while_the_job_queues_but_scratch_waits_for_cores():
    jobs = {"blocker": {"runtime": 50}, "j": {"runtime": 1, "inputs": ["A"]}}
    assert column(store_and_farm(jobs), "start")["j"] == 50
    assert column(store_and_farm(jobs, cache=0), "start")["j"] == 60


@pytest.mark.parametrize(
    ("prefetch", "transfers"),
    [
        ("eager", [("A", 0), ("B", 20), ("A", 50), ("B", 61)]),
        ("ahead", [("A", 0), ("B", 51)]),
        ("none", [("A", 50), ("B", 61)]),
    ],
)
def test_only_eager_prefetching_evicts_what_a_job_further_ahead_needs(prefetch, transfers):
    jobs = {
        "blocker": {"runtime": 50},
        "first": {"runtime": 1, "inputs": ["A"]},
        "second": {"submit": 20, "runtime": 1, "inputs": ["B"]},
    }
    results = run(store_and_farm(jobs, cache="1 GB", policies={"prefetch": prefetch}))
    assert [(each.file, each.start) for each in results.transfers] == transfers


def test_requests_of_one_instant_share_a_transfer():
    results = run(store_and_farm({"j": {"count": 3, "runtime": 1, "inputs": ["A"]}}, workers=2))
    assert results.summary["bytes_moved"] == 1e9
    assert results.inputs.column("found") == ["miss", "joined", "joined"]


def test_a_replica_goes_to_the_element_with_most_free_room():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": ["A", "B", "C"]}})
    scenario["sites"]["farm"] = site(ce=ce(), small=se("1.5 GB"), large=se("3 GB"))
    assert run(scenario).transfers.column("to_element") == ["farm.large", "farm.large", "farm.small"]


def chain(jobs, source):
    """store - near - far, and the services at far. Each site has room for one replica, and near is the quicker."""
    farm = site(ce=ce(), se=se("1 GB"))
    return {
        "services": "far",
        "sites": {"store": site(se=se()), "near": farm, "far": farm},
        "network": {"links": [link("store", "near", "80 MB/s"), link("near", "far")]},
        "files": {name: {"size": "1 GB", "at": "store"} for name in "AB"},
        "workload": {"jobs": {name: {"runtime": 1, **job} for name, job in jobs.items()}},
        "policies": {"source": source},
    }


WARM = {"warm": {"site": "near", "inputs": ["A"]}, "j": {"submit": 20, "site": "far", "inputs": ["A"]}}


@pytest.mark.parametrize(("source", "expected"), [("master", "store"), ("nearest", "near")])
def test_the_source_policy(source, expected):
    assert run(chain(WARM, source)).transfers[-1].source == expected


def test_of_holders_that_are_as_quick_the_first_listed_is_asked():
    tied = {"network.links.0.bandwidth": "100 MB/s"}
    assert run(chain(WARM, "nearest"), overrides=tied).transfers[-1].source == "store"


def test_a_replica_being_read_is_locked():
    jobs = WARM | {"rival": {"submit": 25, "site": "near", "inputs": ["B"]}}
    assert run(chain(jobs, "nearest")).transfers[-1].purpose == "scratch"


def test_a_source_that_has_lost_the_file_is_passed_over():
    jobs = {
        "blocker": {"site": "far", "runtime": 100},
        **WARM,
        "rival": {"submit": 50, "site": "near", "inputs": ["B"]},
    }
    scenario = chain(jobs, "nearest")
    scenario["sites"]["far"] = site(ce=ce())
    assert run(scenario).transfers[-1][:5] == ("A", "store", "far", 1e9, 100)


def test_fetching_for_a_queued_job_spares_its_other_inputs():
    jobs = {
        "warm": {"runtime": 1, "inputs": ["A", "B"]},
        "blocker": {"submit": 30, "runtime": 50},
        "j": {"submit": 40, "runtime": 1, "inputs": ["A", "C"]},
    }
    assert run(store_and_farm(jobs, cache="2 GB", policies={"eviction": "fifo"})).transfers.column("file") == [
        "A",
        "B",
        "C",
    ]


@pytest.mark.parametrize(("eviction", "victim"), [("size", "large"), ("gdsf", "small"), ("lru", "medium")])
def test_policies_that_weigh_size(eviction, victim):
    """The uses for each gigabyte are 1 for small, 1.5 for medium and 2 for large."""
    order = ["medium"] * 3 + ["small"] + ["large"] * 6 + ["new"]
    jobs = {f"j{n}": {"submit": 100 * n, "runtime": 1, "inputs": name} for n, name in enumerate(order)}
    scenario = store_and_farm(jobs, cache="6 GB", policies={"eviction": eviction})
    sizes = {"small": 1, "medium": 2, "large": 3, "new": 1}
    scenario["files"] = {name: {"size": f"{size} GB", "at": "store"} for name, size in sizes.items()}
    assert [row.file for row in run(scenario).replicas if row.event == "evicted"] == [victim]


def test_gdsf_forgets_a_file_that_was_popular_long_ago():
    assert reads("AAA" + "BCD" * 2 + "A", "gdsf").count("A") == 2
    assert reads("AAA" + "BCD" * 2 + "A", "lfu").count("A") == 1


def test_an_eviction_policy_reads_a_files_tags():
    @register
    class CheapFirst(EvictionPolicy):
        name = "cheap-first"
        rank = staticmethod(lambda file: file.tags.get("worth", 0))

    jobs = {name: {"submit": 100 * n, "runtime": 1, "inputs": name} for n, name in enumerate("ABC")}
    scenario = store_and_farm(jobs, cache="2 GB", policies={"eviction": "cheap-first"})
    scenario["files"]["A"]["tags"] = {"worth": 5}
    assert [row.file for row in audited(scenario).replicas if row.event == "evicted"] == ["B"]


class LeastUsedOfAll(EvictionPolicy):
    """Looks at every replica before it chooses, as one that sorts them does."""

    name = "least-used-of-all"

    def victims(self, unlocked):
        return sorted(unlocked, key=lambda file: file.uses)


STEP = st.tuples(st.sampled_from(["use", "lock", "ask", "evict"]), st.integers(0, 5), st.integers(1, 8))


@given(st.sampled_from([LeastRecentlyUsed, LeastFrequentlyUsed, LeastUsedOfAll]), st.lists(STEP, max_size=60))
def test_a_store_offers_its_unlocked_replicas_in_order_whatever_it_was_asked_before(policy, steps):
    """File n has n bytes. A request for room spares one file, and the store has no room to begin with."""
    store = Store(StorageSpec("a.se", "a", "catalog", 0), testing.policy(policy))
    files = [DataFile(str(number), number) for number in range(6)]
    for action, number, size in steps:
        if action in ("use", "lock"):
            replica = store.replicas.get(str(number)) or store.add(files[number], 0.0)
            replica.state, store.unsorted[replica] = "stored", None
            if action == "lock":
                replica.locks = 1 - replica.locks
            else:
                replica.recency = store.counter = store.counter + 1
                replica.uses += 1
            continue
        free = [each for each in store.replicas.values() if not each.locks and each.file.size != number]
        free.sort(key=lambda each: (0 if policy is LeastRecentlyUsed else each.uses, each.recency))
        heads = (free[:length] for length in range(len(free) + 1))
        expected = next((head for head in heads if sum(each.file.size for each in head) >= size), None)
        assert store.victims_for(size, [files[number]]) == expected
        for victim in expected if expected and action == "evict" else ():
            store.remove(victim)


@given(st.lists(st.tuples(st.sampled_from("xyz"), st.booleans()), max_size=12), st.integers(0, 12))
def test_a_catalog_lists_replicas_in_order_of_their_news_with_or_without_an_entry(news, entry_after):
    known, expected = Register(topologies.load(store_and_farm({"j": {"runtime": 1}})).grid), []
    for number, (element, is_there) in enumerate(news):
        if number == entry_after:
            assert list(known["A"].replicas) == expected
        if entry := known.note_copy("A", element, is_there):
            known.changed(entry)
        expected = [each for each in expected if each != element] + [element] * is_there
        assert known.locations["A"] == Locations(("store.se",), tuple(expected))
        assert ("A" in known) == (number >= entry_after)
