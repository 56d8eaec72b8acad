"""A hypothesis strategy for small valid scenarios, over every model and policy.

Values come from short lists, so that events often fall on one instant, where races would show.
"""

import json
from functools import cache
from itertools import combinations

from hypothesis import strategies as st
from meddlers import Meddler

import topologies
from actors.plugin.registry import REGISTRY, registered_name
from topologies.documents.files import read_document


def pick(*values):
    return st.sampled_from(values)


def policy(kind):
    return pick(*REGISTRY.of_kind(kind))


def keys(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def uniform(low, high):
    return {"distribution": "uniform", "min": low, "max": high}


TIME = pick(0, 1, 2, 10, 0.1, 0.3, 25, 1e7, {"distribution": "exponential", "mean": 7})
LATENCY = pick(0, 0.1, 1, "1 us", uniform(0, 3))
SIZE = pick("1 GB", "1 GB", "500 MB", "2 GB", 0, "1 B", uniform("1 MB", "3 GB"))
BANDWIDTH = pick("100 MB/s", "1 GB/s", "7 Mb/s", "1 TB/s", uniform("10 MB/s", "1 GB/s"))
SPEED = pick("1000 MIPS", "3000 MIPS", uniform("500 MIPS", "2000 MIPS"))
SHARING = pick("duplex", "shared", "none")
LINK = keys({"bandwidth": BANDWIDTH}, latency=LATENCY, sharing=SHARING, load=pick(0.5, uniform(0, 0.9)))
WORKER = {
    "cores": pick(1, 2, 4),
    "memory": pick("2 GB", "4 GB"),
    "bandwidth": BANDWIDTH,
    "latency": LATENCY,
    "link_sharing": SHARING,
}
ORDER = pick("arrival", "shortest", "priority", "fair-share")
QUEUE = policy("queue") | keys({"name": policy("queue"), "order": ORDER}) | pick({"name": "conservative", "depth": 2})
BATCH = {
    "overhead": keys(start=pick(0.1, 2), end=pick(0.2, 3)),
    "max_walltime": pick(10, 25, 1000),
    "power": keys({"idle": pick("100 W"), "busy": pick("0.3 kW")}, active=pick("140 W"), off=pick("5 W")),
}
PRICES = keys(core_hour=pick(0.05), gb_month=pick(0.02), gb_out=pick(0, 0.1), kwh=pick(0.3))
GROUPS = st.lists(keys(workers=pick(1, 2), speed=SPEED, **WORKER), min_size=1, max_size=2)
COMPUTE = st.one_of(
    keys(
        {"type": pick("ComputeElement"), "speed": SPEED, "queue": QUEUE, **size},
        backbone=keys({"bandwidth": BANDWIDTH}, latency=LATENCY, sharing=SHARING),
        **WORKER,
        **BATCH,
    )
    for size in ({"workers": pick(1, 2, 3)}, {"groups": GROUPS})
)


def without_unused_defaults(element):
    groups = element.get("groups", [{}])
    return {key: value for key, value in element.items() if not all(key in group for group in groups)}


COMPUTE = COMPUTE.map(without_unused_defaults)
TIME_SHARED = keys(
    {"type": pick("ComputeElement"), "sharing": pick("time"), "speed": SPEED, "workers": pick(1, 3)},
    cores=WORKER["cores"],
    memory=WORKER["memory"],
    **BATCH,
)
SHARED = {"type": "ComputeElement", "sharing": "time", "speed": "1 MIPS"}
STORAGE = keys(
    {"type": pick("StorageElement"), "capacity": pick("1 GB", "2 GB", "3 GB", "1 TB", 0)},
    bandwidth=BANDWIDTH,
    latency=LATENCY,
    eviction=policy("eviction"),
)

TAPE = keys(
    {"type": pick("TapeLibrary"), "rate": BANDWIDTH, "mount": pick(0, 20), "seek": pick(0, 1), "buffer": pick("se")}
    | {"cartridge": pick("1 GB", "1 TB")},
    drives=pick(2),
    unmount=pick(3),
)


@cache
def legal(model):
    """For each key of `policies`, what the model accepts."""
    options = {
        kind: list(REGISTRY.of_kind(kind))
        for kind in REGISTRY.kinds()
        if kind not in ("actor", "metric", "queue", "detection")
    }
    options |= {"source": ["master", "nearest"], "start": ["first-input", "all-inputs"], "cache": [True, False]}
    options |= {"prefetch": ["ahead", "none", "eager"]}
    options |= {"handoff": ["direct", "via-broker"], "planner": sorted({*options["planner"]} - {"given"})}
    options["data_scheduler"] += [{"name": name, "period": 4} for name in options["data_scheduler"]]
    options["broker"] += [{"name": "local-data", "order": order} for order in ("fair-share", "shortest", "priority")]
    options["replication"] += [{"name": name, "period": 15} for name in options["replication"] if name != "none"]
    accepted = {
        key: [each for each in values if accepts(model, policies={key: each})] for key, values in options.items()
    }
    return {key: values for key, values in accepted.items() if values}


def accepts(model, **keys):
    workload = {"workflows": {"w": {"tasks": {"t": {"runtime": 1}}}}}
    try:
        return bool(topologies.load({"model": model, "sites": {"a": {}}, "workload": workload, **keys}))
    except topologies.ScenarioError:
        return False


BACKGROUND = pick({"load": 0.3}, {"load": uniform(0, 0.9)}, {"load": uniform(0, 0.9), "period": 17})


@st.composite
def networks(draw, sites):
    shape = draw(pick("star", "random", "links"))
    if shape == "star":
        network = {"star": draw(LINK)}
    elif shape == "random":
        network = {"random": {**draw(LINK), "routers": 4, "links": draw(st.integers(3, 6))}}
    else:
        nodes = [*sites, "r"]
        pairs = [(node, draw(pick(*nodes[:index]))) for index, node in enumerate(nodes) if index]
        pairs += draw(st.lists(st.permutations(nodes).map(lambda order: order[:2]), max_size=2))
        kinds = {}  # parallel links must be of one kind
        links = [{**kinds.setdefault(frozenset(pair), draw(LINK)), "between": list(pair)} for pair in pairs]
        network = {"routers": ["r"], "links": links}
        if len(sites) > 1 and draw(st.booleans()):
            links.append({**draw(LINK), "between": sites[:2], "name": "own"})
            network["routes"] = [{"from": sites[0], "to": sites[1], "links": ["own"], "symmetric": draw(st.booleans())}]
    return network | draw(keys(background=BACKGROUND))


def jobs(sites, files):
    site = pick(*sites, {"among": sites})
    chosen = keys({"among": st.just(files), "count": st.integers(1, len(files))}, popularity=pick("zipf", "in-turn"))
    inputs = chosen | st.lists(pick(*files), unique=True)
    work = keys({"runtime": TIME | st.dictionaries(pick(*sites), pick(0, 3, 10), min_size=1)}) | keys(
        {"length": pick("3000 MI", "10000 MI", 0, uniform("1 MI", "50000 MI"))}
    )
    series = st.just({}) | keys({"count": st.integers(2, 8)}, interval=TIME)
    rest = keys(
        {"inputs": inputs},
        submit=TIME,
        estimate=TIME,
        deadline=TIME | pick(40, 120, 500, 3000),
        cores=pick(2, 3, uniform(1, 4)),
        memory=pick("1 GB", "3 GB"),
        output=SIZE,
        site=site | st.lists(pick(*sites), min_size=1, unique=True),
        walltime=pick(3, 10, 25, uniform(1, 60)),
        priority=pick(5, uniform(-2, 2)),
        cpu_load=pick("50%", 0),
        origin=site,
        user=pick("u", "v", {"among": ["u", "v"]}),
        tags=pick({"kind": "x y", "Year": 7}),
    )
    return st.tuples(work, series, rest).map(lambda parts: parts[0] | parts[1] | parts[2])


@st.composite
def workflows(draw, sites, files):
    tasks = draw(st.lists(jobs(sites, files), min_size=1, max_size=5))
    own = ("length", "runtime", "estimate", "cores", "memory", "inputs", "output", "site", "count", "walltime")
    tasks = {name: {key: task[key] for key in own if key in task} for name, task in zip("vwxyz", tasks, strict=False)}
    for task in tasks.values():  # or most workflows would be rejected for one task that fits nowhere
        for key in draw(pick((), *[("cores", "memory", "site")] * 3)):
            task.pop(key, None)
    edges = [
        {"from": one, "to": other, "size": draw(SIZE)} for one, other in combinations(tasks, 2) if draw(st.booleans())
    ]
    generate = keys(
        {"shape": pick("layered", "fork-join"), "layers": pick(1, 3), "width": pick(1, 4), "ccr": pick(0.5, 3)}
    ).map(lambda own: {"generate": own | {"task": {"length": uniform(0, "30000 MI")}, "bandwidth": "10 MB/s"}})
    series = st.just({}) | keys({"count": pick(2, 3)}, interval=TIME)
    rest = keys(submit=TIME, deadline=pick(120, 3000), user=pick("u"))
    return draw(st.just({"tasks": tasks, "edges": edges}) | generate) | draw(series) | draw(rest)


@st.composite
def troubles(draw, sites, network):
    types = {f"{name}.{actor}": own["type"] for name, site in sites.items() for actor, own in site["actors"].items()}
    compute, storage = (
        [name for name in types if types[name] == kind] for kind in ("ComputeElement", "StorageElement")
    )
    links = [link.get("name", "-".join(link["between"])) for link in network.get("links", [])]
    links += [f"{name}-backbone" for name in sites if "star" in network]
    what = (
        keys({"target": pick(*sites, *compute, *links)})
        | keys({"target": pick(*links or sites)})
        | keys({"target": pick(*storage), "replicas": pick("kept", "lost")})
        | keys({"target": pick(*compute), "workers": pick(1, uniform(1, 2))})
    )
    moment = pick(0, 1, 3, 10, 12, 30, 45, uniform(0, 60))
    when = keys({"at": moment}, **{"for": moment}, count=pick(2)) | keys(
        {"time_to_failure": pick(25, uniform(10, 200)), "time_to_repair": moment}
    )
    return {
        "failures": draw(
            st.lists(st.tuples(what, when).map(lambda parts: parts[0] | parts[1]), min_size=1, max_size=4)
        ),
        "detection": draw(
            keys({"method": policy("detection")}, period=pick(10, 7), timeout=pick(1, 12), loss=pick(0.3))
        ),
        "recovery": draw(
            keys({"retries": pick(1, 8)}, backoff=pick(3), checkpoint=keys({"interval": pick(1, 4)}, cost=pick(0.5)))
        ),
        "give_up": 600,
    }


@st.composite
def scenarios(draw, with_data=None, *, must_fail=False):
    names = list("abcd")[: draw(st.integers(1, 4))]
    sites = {name: {"actors": draw(keys(ce=COMPUTE, se=STORAGE, ce2=COMPUTE, se2=STORAGE))} for name in names}
    for actor, strategy in (("ce", COMPUTE), ("se", STORAGE)):
        for name in draw(st.sets(pick(*names), min_size=1).map(sorted)):
            sites[name]["actors"][actor] = draw(strategy)
    model = draw(pick(*topologies.models()))
    services = read_document(topologies.models()[model], "model")["grid"]
    for role in draw(st.lists(pick(*services), unique=True, max_size=3)):
        sites[draw(pick(*names))]["actors"][role] = {"type": services[role]["type"]}
    if "factory" in services and not any("factory" in site["actors"] for site in sites.values()):
        short = keys({"type": pick("PilotFactory")}, period=pick(7), idle=pick(0, 5), lifetime=pick(1, 20))
        sites[draw(pick(*names))]["actors"]["factory"] = draw(short)
    for index, name in enumerate(names[1:], 1):
        sites[name] |= draw(keys(parent=pick(*names[:index])))
    if "data_scheduler" in legal(model):
        for actor in (actor for site in sites.values() for actor in site["actors"].values()):
            actor.pop("queue", None)
    elif accepts(model, sites={"a": {"actors": {"ce": SHARED}}}):
        for actors in (site["actors"] for site in sites.values() if "ce2" in site["actors"] and draw(st.booleans())):
            actors["ce2"] = draw(TIME_SHARED)
    for name in names:
        sites[name] |= draw(keys(vo=pick("north", "south"), tags=pick({"tier": 1.5}), prices=PRICES))
    if draw(st.booleans()):
        sites[draw(pick(*names))]["actors"]["meddler"] = {"type": Meddler}
    vos = sorted({site["vo"] for site in sites.values() if "vo" in site and "dgridsim" not in model})
    network = draw(networks(names))
    stores = [name for name in names if "se" in sites[name]["actors"]]
    file = keys({"size": SIZE, "at": st.lists(pick(*stores), min_size=1, max_size=2, unique=True)})
    files = dict(zip("ABCDE", draw(st.lists(file, min_size=1, max_size=5)), strict=False))
    scenario = {
        "model": model,
        "seed": draw(st.integers(0, 1000)),
        "services": draw(pick(*names)),
        "sites": sites,
        "network": network,
        **draw(troubles(sites, network) if must_fail else st.just({}) | troubles(sites, network)),
        "files": files,
        "workload": {
            "users": {
                "u": {"site": draw(pick(*names)), "vo": draw(st.permutations(vos))[: draw(st.integers(0, 2))]},
                "v": {"share": 3},
            },
            "jobs": dict(zip("jklmno", draw(st.lists(jobs(names, list(files)), min_size=1, max_size=6)), strict=False)),
            "workflows": draw(keys(f=workflows(names, list(files)), g=workflows(names, list(files)))),
        },
        "policies": {key: draw(pick(*values)) for key, values in legal(model).items()},
        "information": {"period": draw(pick(0, 5, 30))},
    }
    if not scenario["workload"]["workflows"]:
        del scenario["policies"]["planner"], scenario["policies"]["handoff"]
    if draw(st.booleans()) if with_data is None else with_data:
        add_life_of_data(draw, scenario)
    return with_polls_that_can_succeed(with_short_times(scenario)) if "failures" in scenario else scenario


def add_life_of_data(draw, scenario):
    """Adds production, outputs, datasets, rules, tape, streams, remote caches and the transfer service."""
    sites, workload = scenario["sites"], scenario["workload"]
    reserves = "data_scheduler" in scenario["policies"]
    stores = [name for name in sites if "se" in sites[name]["actors"]]
    places = list(stores)
    for name in stores:
        sites[name]["actors"]["se"] |= draw(keys(read_bandwidth=BANDWIDTH, write_bandwidth=BANDWIDTH))
        if draw(pick(False, False, True)):
            sites[name]["actors"]["tape"] = draw(TAPE)
            places.append(f"{name}.tape")
            if "failures" in scenario and draw(st.booleans()):
                scenario["failures"].append({"target": places[-1], "at": draw(pick(0, 12)), "for": 30})
    place = st.lists(pick(*places), min_size=1, max_size=2, unique=True)
    terms = {"keep": pick(0, 10, 100), "lifetime": pick(20, 500)}
    files = scenario["files"]
    files["cold"] = draw(keys({"size": SIZE, "at": place, "count": pick(2, 3)}, lifetime=terms["lifetime"]))
    files["raw"] = draw(
        keys({"size": SIZE, "at": place, "count": pick(2, 4), "interval": pick(0, 7)}, created=pick(3), **terms)
    )
    scenario["datasets"] = {"run": draw(keys({"of": pick("raw", ["cold", "raw"])}, files=pick(2)))}
    output = keys({"size": SIZE, "at": place}, **terms)
    if sites[scenario["services"]]["actors"].get("se", {}).get("capacity"):
        output |= keys({"size": SIZE}, **terms)
    stream = st.just({}) if reserves else st.just({}) | keys({"access": pick("stream")}, read=pick("20%"))
    work = st.tuples(keys({"runtime": pick(0, 3, 25)}, site=pick(*sites), output=SIZE, deadline=pick(500)), stream)
    work = work.map(lambda parts: parts[0] | parts[1])
    chosen = keys({"among": pick(["aod"], ["cold", "raw"]), "popularity": pick("recent", "in-turn", "uniform")})
    workload["jobs"] |= {
        "reco": draw(work) | {"for_each": draw(pick("raw", "run", "cold")), "outputs": {"aod": draw(output)}},
        "scan": draw(work) | {"count": 4, "interval": draw(pick(0, 9)), "inputs": draw(chosen)},
        "sum": draw(work) | {"submit": draw(pick(0, 30)), "inputs": draw(pick("aod", "cold", "run"))},
    }
    for workflow in (each for each in workload["workflows"].values() if "tasks" in each):
        workflow["tasks"]["v"] |= draw(keys(inputs=chosen, outputs=keys({"plot": keys({"size": SIZE, "at": place})})))
    for name in draw(pick((), ("r1",), ("r1", "r2"))):
        at = draw(place)
        rule = keys({"data": pick("raw", "run", "aod", "A"), "copies": pick(1, len(at))}, lifetime=terms["lifetime"])
        scenario.setdefault("rules", {})[name] = draw(rule) | {"at": at}
    scenario["transfers"] = draw(keys(active=pick(1, 2), setup=pick(2), error_rate=pick("30%")))
    hubs = [name for name in stores if sites[name]["actors"]["se"]["capacity"]]
    for name in () if reserves else sites:
        if (earlier := [hub for hub in hubs if hub < name]) and draw(st.booleans()):
            sites[name]["reads_through"] = draw(pick(*earlier))


def with_short_times(scenario):
    """Watching a grid for 10 million seconds is slow, and shows nothing new."""
    return json.loads(json.dumps(scenario, default=registered_name).replace("10000000.0", "70"))


def with_polls_that_can_succeed(scenario):
    try:
        topologies.load(scenario)
    except topologies.ScenarioError as error:
        if "detection.timeout" not in str(error):
            raise
        scenario["detection"]["timeout"] = 40
    return scenario
