"""The rules of a fleet in random combinations, against brute force."""

import pytest
from fleet_reference import RELOAD, best_standing, random_day, shift_and_cost, standing

import antgpu

pytestmark = pytest.mark.filterwarnings("ignore::antgpu.InputWarning")


def scored_by_brute_force(day, plan):
    number_of = {stop["id"]: number for number, stop in enumerate(day.stops)}
    figures = []
    for route in plan.routes:
        calls = [call for trip in route.trips for call in (RELOAD, *map(number_of.get, trip))][1:]
        figures.append(shift_and_cost(day, day.fleet[route.vehicle - 1], calls))
    assert None not in figures
    return standing(day, [number_of[stop] for route in plan.routes for stop in route.stops], figures)


def compare(seed):
    day = random_day(seed)
    plan = antgpu.dispatch(**day.options(), generations=6, backend="serial")
    found = scored_by_brute_force(day, plan)
    assert plan.cost == pytest.approx(found[-1]), seed
    assert plan.feasible == (not any(found[:3])), seed
    assert found == pytest.approx(best_standing(day)), seed
    if plan.routes:
        checked = antgpu.dispatch(**day.options(), check=plan)
        assert {it.rule for it in checked.violations} <= {"missing"} and checked.cost == pytest.approx(
            plan.cost
        )


@pytest.mark.parametrize("first_seed", [0, 25])
def test_random_combinations_of_rules_equal_brute_force(first_seed):
    for seed in range(first_seed, first_seed + 25):
        compare(seed)
