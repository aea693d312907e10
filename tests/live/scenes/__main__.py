"""Plays generated scenes under whylag, and grades its verdicts by the services' own clocks. See docs/scenes.md."""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import servers
from harness.paths import BUILD
from harness.processes import favour

from .drawing import DIMENSIONS, NoSuchSceneError, draw
from .grading import grade
from .named import named
from .peers import peers
from .playing import play
from .scores import scores
from .watching import CannotPlayError, replay


def some_of(values):
    def parse(text):
        if unknown := set(text.split(",")) - set(values):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is not among {', '.join(values)}")
        return text.split(",")

    return parse


def command_line():
    parser = argparse.ArgumentParser(prog="scripts/scenes.sh", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    drawn = actions.add_parser("play", help="draw scenes from a seed, and play them")
    fixed = actions.add_parser("named", help="play the named scenes")
    again = actions.add_parser("regrade", help="replay the captures of kept scenes, with no root and no broker")
    drawn.add_argument("--count", type=int, default=20)
    for dimension, values in DIMENSIONS.items():
        drawn.add_argument(f"--{dimension}", type=some_of(values), default=values, metavar=",".join(values))
    for each in (drawn, fixed):
        each.add_argument("--seed", type=int, default=random.randrange(1_000_000))
        each.add_argument("--parallel", type=int, default=2 * os.cpu_count(), help="how many to play at once")
        each.add_argument("--keep", type=Path, default=BUILD / "scenes", metavar="DIRECTORY", help="for the misses")
        each.add_argument("--keep-all", action="store_true", help="keep the right ones too")
        each.add_argument("--list", action="store_true", help="only print the scenes")
    again.add_argument("directories", nargs="+", type=Path, metavar="DIRECTORY", help="of one scene, or of many")
    again.add_argument("--live", action="store_true", help="grade the reports that were made live, and replay nothing")
    for each in (drawn, fixed, again):
        each.add_argument("--only", type=lambda text: text.split(","), metavar="NAME,...", help="or a name's start")
        each.add_argument("--verbose", action="store_true", help="print the right ones too")
    return parser


def is_chosen(name, options):
    return not options.only or name.startswith(tuple(options.only))


def conclude(outcomes, options):
    """Each outcome is a result, or says why there is none. Returns the exit status."""
    results, failures = [], 0
    for outcome in outcomes:
        if isinstance(outcome, str):
            failures += 1
            print(outcome, flush=True)
            continue
        results.append(outcome)
        if options.verbose or outcome.grade != "right":
            print(outcome, flush=True)
    print(f"\n{scores(results)}" + (f"\nNot graded: {failures}" if failures else ""))
    return int(failures > 0 or not results or any(result.grade == "wrong" for result in results))


def play_and_grade(broker, addresses, options, scene):
    directory = options.keep.resolve() / scene.name
    shutil.rmtree(directory, ignore_errors=True)
    try:
        play(scene, broker, addresses, directory)
    except Exception as failure:
        return f"{scene.name}: NOT PLAYED {failure!r}\n  scene   {scene}"
    result = grade(directory)
    if result.grade == "right" and not options.keep_all:
        shutil.rmtree(directory)
    return result


def play_all(scenes, options):
    print(f"Seed {options.seed}: {len(scenes)} scenes, kept in {options.keep}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory() as directory,
        servers.kafka(Path(directory)) as broker,
        peers(broker, directory) as addresses,
    ):
        favour(broker.pid)
        pool = ThreadPoolExecutor(options.parallel)
        try:
            return conclude(pool.map(partial(play_and_grade, broker, addresses, options), scenes), options)
        finally:
            pool.shutdown(cancel_futures=True)


def regrade(is_live, directory):
    try:
        return grade(directory, None if is_live else replay(directory / "capture"))
    except CannotPlayError as failure:
        return f"{directory.name}: NOT REPLAYED {failure}"


def regrade_all(options):
    kept = [truth.parent for directory in options.directories for truth in sorted(directory.rglob("truth.json"))]
    kept = [directory for directory in kept if is_chosen(directory.name, options)]
    with ProcessPoolExecutor() as pool:
        return conclude(pool.map(partial(regrade, options.live), kept), options)


def main():
    parser = command_line()
    options = parser.parse_args()
    if options.action == "regrade":
        return regrade_all(options)
    try:
        narrowed = {dimension: getattr(options, dimension) for dimension in DIMENSIONS if dimension in options}
        scenes = named(options.seed) if options.action == "named" else draw(options.seed, options.count, **narrowed)
    except NoSuchSceneError as refusal:
        parser.error(str(refusal))
    scenes = [scene for scene in scenes if is_chosen(scene.name, options)]
    if not scenes:
        parser.error("no scene has such a name")
    if options.list:
        print("\n".join(f"{scene.name}: {scene}" for scene in scenes))
        return 0
    return play_all(scenes, options)


if __name__ == "__main__":
    sys.exit(main())
