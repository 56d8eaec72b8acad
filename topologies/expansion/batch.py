"""Finds the priorities, shares, powers and prices that have no effect, or that leave a figure incomplete.

These are notes and no errors, since a study varies one part of a scenario and must keep the others as they are.
"""

from collections.abc import Iterator

from actors import Platform
from actors.compute.ordering import order_of
from actors.compute.settings import ComputeSettings
from actors.jobs.workload import Workload
from topologies.expansion.wiring import PlacedActor


def idle_batch_settings(grid: Platform, workload: Workload, actors: list[PlacedActor]) -> Iterator[str]:
    """Yield a note for each such setting."""
    queues = [actor.settings.queue for actor in actors if isinstance(actor.settings, ComputeSettings)]
    orders = {order_of(chosen.settings) for chosen in (*queues, grid.rules.broker) if chosen is not None}
    powered = {element.site for element in grid.compute.values() if element.has_power}
    if not orders & {"priority", "fair-share"} and any(workload.column("priority")):
        yield "No built-in policy here heeds the jobs' priority; give a queue order: priority"
    if grid.shares and "fair-share" not in orders:
        yield "No built-in policy here heeds the users' shares; give a queue order: fair-share"
    if not powered and set(workload.column("cpu_load")) - {1.0}:
        yield "cpu_load has no effect, since no compute element has a power"
    if powered and (others := [each.address for each in grid.compute.values() if not each.has_power]):
        yield f"The energy leaves out the compute elements without a power, such as {others[0]}"
    with_cores = {element.site for element in grid.compute.values()}
    with_storage = {element.site for element in grid.storage.values()}
    for key, sites, lack in (
        ("kwh", powered, "power"),
        ("core_hour", with_cores, "cores"),
        ("gb_month", with_storage, "storage"),
    ):
        if idle := [site for site, prices in grid.prices.items() if getattr(prices, key) and site not in sites]:
            yield f"prices.{key} has no effect at the sites without {lack}, such as {idle[0]}"
