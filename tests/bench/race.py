"""Times the chosen rows, each launcher in turn. `run` starts it as root on the login node."""
import argparse
import contextlib
import fnmatch
import itertools
import json
import os
import platform
import pwd
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cpu import cpu_by_command
from delay import delayed
from draw import Result, summarize
from rows import ENVIRONMENT, FLOORS, GROUPS, MEASURES, Row

WORK = Path(__file__).parent
HYDRA = f"{os.environ.get('MPI_ROOT')}/mpich5/bin/mpiexec"
TOPOLOGY = "package:2 core:32 pu:1"
MPI_TYPES = {"idle": "none", "bare": "none", "dropin": "wireup", "over-pmi": "wireup"}
LIMIT_SECONDS = 30
# A peer is timed by its good runs, and dropped when it has this many more bad ones than those.
PEER_ALLOWANCE = 2
DELAY_SECONDS = 0.001
Environment = dict[str, str]


def as_user(command: list[str], env: Environment, stdin: int) -> "subprocess.Popen[str]":
    user = pwd.getpwnam("alice")
    return subprocess.Popen(
        command, env=env | {"HOME": user.pw_dir, "USER": "alice", "LOGNAME": "alice"},
        user=user.pw_uid, group=user.pw_gid, extra_groups=[], cwd=user.pw_dir, text=True,
        errors="replace", stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@contextlib.contextmanager
def allocation(nodes: int) -> Iterator[Environment]:
    """Holds just the nodes that a row uses, since mpirun starts a daemon on all that it has."""
    hold = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
    salloc = [*f"salloc -Q -w n[1-{nodes}] --exclusive /usr/bin/python3 -c".split(), hold]
    with as_user(salloc, dict(os.environ), subprocess.PIPE) as holder:
        assert holder.stdout
        yield json.loads(holder.stdout.readline())


@contextlib.contextmanager
def without_spank() -> Iterator[None]:
    """srun and slurmstepd read this file anew for each step."""
    plugstack = WORK / "cluster/plugstack.conf"
    text = plugstack.read_text()
    plugstack.write_text("")
    try:
        yield
    finally:
        plugstack.write_text(text)


def srun_layout(row: Row) -> str:
    nodes, each = row.shape
    if row.layout != "uneven":
        return f"-N{nodes} --ntasks-per-node={each} -m {row.layout}"
    counts = [each + (each - 1 - n // 2) * (-1) ** n for n in range(nodes)]
    return "-m arbitrary -w " + ",".join(
        f"n{n + 1}" for n, count in enumerate(counts) for _ in range(count))


def launch_command(launcher: str, row: Row) -> list[str]:
    nodes, each = row.shape
    ranks = nodes * each
    if launcher == "map":
        return ["wireup", "map", "--hosts", f"n[1-{nodes}]", "--topology", TOPOLOGY]
    if launcher == "mapper":
        return ["mpirun.openmpi", "--do-not-launch", "--do-not-resolve", "--display-map",
                "--mca", "ras_simulator_num_nodes", str(nodes),
                "--mca", "ras_simulator_topologies", TOPOLOGY, "--map-by", "core",
                "--bind-to", "core", "-n", str(ranks), "true"]
    mpi = MPI_TYPES.get(launcher, launcher)
    return {
        "hydra": f"{HYDRA} -n {ranks} -ppn {each}",
        "mpirun": f"mpirun.openmpi --bind-to none -n {ranks} --map-by ppr:{each}:node",
        "least": f"srun --mpi=none -N{nodes} -n{nodes} {WORK}/bin/least {each}",
        "run": f"wireup run -n {ranks} --map-by ppr:{each}:node --bind-to none",
    }.get(launcher, f"srun --mpi={mpi} -n{ranks} {srun_layout(row)}").split()


def sample(entrant: str, row: Row, env: Environment, prefix: str) -> float:
    """Milliseconds for one run. Raises RuntimeError unless the whole job ran and checked out."""
    launcher, _, client = entrant.partition(":")
    words = row.command.split()
    if words:
        client = client or words[0]
        words = [f"{WORK}/bin/{client}", *(["rounds=0"] if launcher == "idle" else words[1:])]
    env = env | ENVIRONMENT.get(client, {})
    if launcher == "dropin":
        env["LD_LIBRARY_PATH"] = f"{prefix}/lib/wireup"
    if launcher == "over-pmi":
        env["WIREUP_DB"] = "pmi"
    if row.fanout:
        env["SLURM_WIREUP_FANOUT"] = str(row.fanout)
    command = launch_command(launcher, row) + words
    for program in command[:1] + words[:1]:
        if not shutil.which(program):
            raise RuntimeError(f"{os.path.basename(program)} is not installed")
    with without_spank() if launcher == "bare" else contextlib.nullcontext():
        began = time.monotonic() * 1e3
        job = as_user(["timeout", "-k2", str(LIMIT_SECONDS), *command], env, subprocess.DEVNULL)
        output, errors = job.communicate()
        ended = time.monotonic() * 1e3
    time.sleep(0.1)
    if ended - began > LIMIT_SECONDS * 1e3:
        raise RuntimeError(f"not done in {LIMIT_SECONDS} s")
    said = re.search(rf"ok size={row.shape[0] * row.shape[1]} \w+=([\d.]+)", output)
    if row.measure != "end" and job.returncode or not said and words and "rounds=0" not in words:
        raise RuntimeError(f"exit {job.returncode}: {' '.join(errors.split())[:160]}")
    if said and row.measure in ("round", "end"):
        return float(said[1]) if row.measure == "round" else ended - float(said[1])
    return ended - began


def own_time(row: Row, env: Environment, options: argparse.Namespace) -> float:
    """The milliseconds of the row's measure that its floor does without."""
    def measure(entrant: str, command: str = row.command) -> dict[str, float]:
        with cpu_by_command(WORK / "perf.data", kernel=row.floor == "free") as spent:
            for _ in range(options.runs):
                sample(entrant, row._replace(command=command), env, options.prefix)
        return spent

    ours, shares = measure(row.ours), int(options.runs) * len(os.sched_getaffinity(0))
    if row.floor == "calls":
        before, rounds, after = re.split(r"rounds=(\d+)", row.command)
        short = measure(row.ours, f"{before}rounds=2{after}")
        return (ours["wireupd"] - short["wireupd"]) / (int(rounds) - 2) / shares
    idle = measure("idle:pmi1")
    added = sum(ours[name] - idle[name] for name in ("slurmstepd", "srun"))
    return (ours["wireupd"] + max(added, 0)) / shares


def race(group: str, row: Row, env: Environment, options: argparse.Namespace) -> Result:
    entrants = [row.ours, *row.peers.split()] + ["idle"] * (row.measure == "start")
    entrants += ["least"] * (row.floor == "least")
    result = Result(name=row.name, group=group, measure=row.measure, command=row.command,
                    goal=row.goal, ours=row.ours, samples={name: [] for name in entrants},
                    failures={}, floor=row.floor, own=0)
    for run in range(1, options.runs + 1):
        for name, times in list(result["samples"].items()):
            try:
                times.append(round(sample(name, row, env, options.prefix), 3))
            except RuntimeError as failure:
                result["failures"][name] = str(failure)
                spoilt = run - len(times)
                if name not in row.peers.split() or spoilt >= len(times) + PEER_ALLOWANCE:
                    del result["samples"][name]
    result["samples"] = {name: times for name, times in result["samples"].items() if times}
    if row.floor in ("free", "calls") and row.ours in result["samples"]:
        result["own"] = round(own_time(row, env, options), 3)
    return result


def first_line(*command: str) -> str:
    if not shutil.which(command[0]):
        return "not installed"
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    return " ".join(next((line for line in lines if re.search(r"\d\.\d", line)), "unknown").split())


def describe(runs: int) -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = {"wireup": ["wireup", "--version"], "Slurm": ["srun", "--version"],
                "PMIx": ["pkg-config", "--modversion", "pmix"],
                "Open MPI": ["mpirun.openmpi", "--version"], "Hydra": [HYDRA, "--version"]}
    return {
        "date": time.strftime("%Y-%m-%d"),
        "machine": f"{len(os.sched_getaffinity(0))} CPUs of {model[1] if model else 'some kind'}, "
                   f"{memory:.0f} GiB, {platform.freedesktop_os_release()['PRETTY_NAME']}",
        "load_before": round(os.getloadavg()[0], 2),
        "versions": {name: first_line(*command).split()[-1] for name, command in versions.items()},
        "method": f"All nodes are namespaces of one machine. Times are medians of {runs} runs, in "
                  "which the launchers take turns.",
        "measures": MEASURES,
        "floors": FLOORS,
        "rows": [],
    }


def nodes_needed(row: Row) -> int:
    return 1 if row.ours == "map" else row.shape[0]


def run_rows(chosen: list[tuple[str, Row]], options: argparse.Namespace) -> bool:
    def setting(choice: tuple[str, Row]) -> tuple[bool, int]:
        return choice[0] == "delay", nodes_needed(choice[1])

    results, good = describe(options.runs), True
    for (slow, nodes), choices in itertools.groupby(sorted(chosen, key=setting), setting):
        network = delayed(nodes, DELAY_SECONDS) if slow else contextlib.nullcontext()
        with network, allocation(nodes) as env:
            for group, row in choices:
                began = time.monotonic()
                result = race(group, row, {**os.environ} if row.ours == "map" else env, options)
                summary = summarize(result)
                good &= summary.met or summary.near_floor
                times = " ".join(f"{name}={cost:.1f}" for name, cost in summary.costs.items())
                print(f"{row.name:27} {row.measure:5} ms: {times} | {summary.verdict}",
                      f"({time.monotonic() - began:.0f} s)", flush=True)
                for name, failure in result["failures"].items():
                    print(f"    {name} failed, {failure}", flush=True)
                results["rows"].append(result)
                (WORK / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    return good


def main() -> int:
    parser = argparse.ArgumentParser(prog="run", usage="see --help")
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--nodes", type=int, default=64)
    parser.add_argument("--prefix")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--count-nodes", action="store_true")
    options = parser.parse_intermixed_args()
    rows = [(group, row) for group in GROUPS for row in GROUPS[group]
            if nodes_needed(row) <= options.nodes]
    wanted: set[str] = set()
    for pattern in options.patterns or ["*"]:
        names = {row.name for group, row in rows
                 if pattern == group or fnmatch.fnmatch(row.name, pattern)}
        if not names:
            parser.error(f"no row of at most {options.nodes} nodes matches '{pattern}'; see --list")
        wanted |= names
    chosen = [(group, row) for group, row in rows if row.name in wanted]
    if options.list:
        print("\n".join(f"{group:11} {row.name:27} {row.command}" for group, row in chosen))
    elif options.count_nodes:
        print(max(nodes_needed(row) for _, row in chosen))
    else:
        return 0 if run_rows(chosen, options) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
