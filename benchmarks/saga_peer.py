"""Run by benchmarks/workflows.py in an environment that has anrg-saga: JSON problems in, each task's finish out."""

import json
import logging
import sys
from statistics import fmean
from types import SimpleNamespace

from saga import Network, TaskGraph
from saga.schedulers import cpop, heft

SAGAS_UPWARD_RANK = cpop.upward_rank.__wrapped__


def upward_rank(network, graph):
    """Return SAGA's upward ranks, but leave the free link from each node to itself out of the mean."""
    links = [edge for edge in network.edges if edge.source != edge.target]
    return SAGAS_UPWARD_RANK(SimpleNamespace(nodes=network.nodes, edges=links), graph)


def downward_rank(network, graph):
    """Return the paper's downward ranks, which add the parent's mean time where SAGA adds the task's own."""
    pace = fmean(1 / node.speed for node in network.nodes)
    delay = fmean(1 / edge.speed for edge in network.edges if edge.source != edge.target)
    ranks = {}
    for task in graph.topological_sort():
        ways = (
            ranks[e.source] + graph.get_task(e.source).cost * pace + e.size * delay for e in graph.in_edges(task.name)
        )
        ranks[task.name] = max(ways, default=0.0)
    return ranks


def finishes(problem, scheduler):
    network = Network.create(map(tuple, problem["nodes"]), map(tuple, problem["links"]))
    graph = TaskGraph.create(map(tuple, problem["tasks"]), map(tuple, problem["edges"]))
    return {task.name: task.end for _, tasks in scheduler.schedule(network, graph).items() for task in tasks}


if __name__ == "__main__":
    logging.disable()
    if sys.argv[1] == "paper":
        heft.upward_rank = cpop.upward_rank = upward_rank
        cpop.downward_rank = downward_rank
    schedulers = {"heft": heft.HeftScheduler(), "cpop": cpop.CpopScheduler()}
    problems = json.load(sys.stdin)
    json.dump({name: [finishes(each, own) for each in problems] for name, own in schedulers.items()}, sys.stdout)
