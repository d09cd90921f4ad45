"""The commands whose folders are stored. Each writes a folder of its name, and they run in order."""

SMALL = "--colonies 40 --generations 6 --final-trials 20"
TINY = "--colonies 12 --generations 6 --final-trials 4"
TRAINING = "--steps 600 --hidden 16 --eval-interval 200 --eval-episodes 2 --no-early-stop"

EVOLUTIONS = {
    "random": f"evolve {SMALL} --nodes 30 --seed 3",
    "graph": f"evolve {SMALL} --graph inputs/ring.csv --objective coverage --food-count 2 --record all",
    "harvest": f"evolve {TINY} --graph inputs/level.map --objective harvest --food-count 2 --food-units 3",
    "cmaes": f"evolve {TINY} --nodes 12 --food-count 2 --algorithm cmaes",
    "de": f"evolve {TINY} --nodes 12 --food-count 2 --algorithm de",
    "nsga2": f"evolve {TINY} --nodes 12 --food-count 2 --algorithm nsga2",
    "cartpole": "evolve cartpole --colonies 4 --generations 6 --trials 1 --final-trials 2 --hidden 16 "
    "--steps 300",
}
TUNINGS = {"tune": "tune inputs/points.csv --test inputs/globe.csv --tours 40 --colonies 8 --generations 3"}
TOURS = {
    "points": "solve inputs/points.csv --generations 3 --seed 2",
    # Too short for a population, so one colony searches.
    "timed": "solve inputs/few-points.csv --time 0.0001",
    "path": "solve inputs/globe.csv --generations 3 --start p3 --end p9",
    "matrix": "solve inputs/matrix.csv --generations 3",
    "streets": "solve inputs/corners.csv --streets inputs/streets.graphml --generations 3",
    "classic": "solve inputs/points.csv --generations 2 --params tune/params.toml",
}
PLANS = {
    "plan-table": "dispatch inputs/deliveries.csv --fleet inputs/fleet.csv --speed 40 --generations 2",
    "plan-matrix": "dispatch inputs/town-orders.csv --matrix inputs/matrix.csv --capacity 10 --generations 2",
    "plan-streets": "dispatch inputs/corner-orders.csv --streets inputs/streets.graphml --capacity 10 "
    "--generations 2",
    "plan-vrplib": "dispatch inputs/small.vrp --time 0.05",
}
STUDIES = {
    "study-function": "minimize inputs/function.toml",
    "study-command": "minimize inputs/command.toml",
    "study-front": "minimize inputs/front.toml",
}
TRAININGS = {
    "dqn": f"train dqn {TRAINING} --learning-starts 100 --replay-size 200",
    "a2c": f"train a2c {TRAINING}",
    "compiled": f"train ddqn --compiled {TRAINING} --seed 1",
}
RUNS = EVOLUTIONS | TUNINGS | TOURS | PLANS | STUDIES | TRAININGS

# These begin no run.
OTHERS = {
    "resume": "resume random",
    "report": "report random --out report",
    "replay": "replay harvest --out replay",
    "play": "play dqn --episodes 2 --out play",
    "bench": "bench --colonies 40 --repeats 1 --out bench",
    "doctor": "doctor",
}
REPLAYED = ("random", "harvest")
