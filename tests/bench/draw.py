#!/usr/bin/env python3
"""Prints the benchmark's results as Markdown, and draws them as an SVG chart."""
import argparse
import json
import math
import statistics
import sys
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

sys.dont_write_bytecode = True
from rows import GROUPS, LAUNCHERS  # noqa: E402

WIDTH, LEFT, RIGHT, TOP, LINE = 930, 210, 620, 64, 19
NEAR = 1.15
WINS, LOSES, INK, FAINT = "#2a6fb0", "#c8551b", "#222", "#666"


class Result(TypedDict):
    name: str
    group: str
    measure: str
    command: str
    goal: float
    ours: str
    samples: dict[str, list[float]]
    failures: dict[str, str]  # the last reason; a peer that has samples failed only some runs
    floor: str
    own: float  # how much of the time is wireup's own CPU time, if that was measured


class Summary(NamedTuple):
    costs: dict[str, float]
    best: str  # the best peer, if any ran
    ratio: float  # its time over ours; 0 if either is missing
    met: bool
    floor: float  # 0 if the row has none
    near_floor: bool
    verdict: str


def summarize(result: Result) -> Summary:
    medians = {name: statistics.median(times) for name, times in result["samples"].items()}
    idle, floor = medians.pop("idle", 0), medians.pop("least", 0)
    # A difference below a fiftieth of the launch is noise.
    costs = {name: max(median - idle, idle / 50) for name, median in medians.items()}
    ours, goal = costs.get(result["ours"]), result["goal"]
    best = min(costs.keys() - {result["ours"]}, key=lambda name: costs[name], default="")
    ratio = costs[best] / ours if best and ours else 0
    lost = result["failures"].keys() - result["samples"].keys()
    met = ours is not None and (not goal or ratio >= goal and not lost)
    verdict = f"{ratio:.2f}x" if ratio else "no ratio"
    if goal:
        verdict += f", goal {goal:g}x {'met' if met else 'missed'}"
    if ours and result["own"]:
        floor = ours - result["own"]
    if ours and floor:
        verdict += f", {ours / floor - 1:+.0%} on a floor of {floor:.1f}"
    return Summary(costs, best, ratio, met, floor, bool(ours and ours <= floor * NEAR), verdict)


def milliseconds(value: float) -> str:
    return f"{value:.{max(0, 2 - math.floor(math.log10(max(value, 0.1))))}f}"


def title(entrant: str) -> str:
    launcher, _, client = entrant.partition(":")
    return LAUNCHERS[launcher].replace("srun --mpi=", "mpi/") + (f" ({client})" if client else "")


def table_line(result: Result, goals: bool, floors: bool) -> str:
    summary = summarize(result)
    times = {name: milliseconds(cost) for name, cost in summary.costs.items()}
    runs = max(map(len, result["samples"].values()), default=0)
    for name in result["failures"]:
        count = runs - len(result["samples"].get(name, []))
        times[name] = f"{times[name]}, and failed in {count}" if name in times else "failed"
    ours = times.pop(result["ours"])
    peers = sorted(times, key=lambda name: summary.costs.get(name, math.inf))
    cells = [result["name"], result["measure"], ours,
             "; ".join(f"{title(name)} {times[name]}" for name in peers),
             f"{summary.ratio:.2f}x" if summary.ratio else ""]
    if goals:
        cells.append(f"{result['goal']:g}x{'' if summary.met else ', missed'}")
    if floors and summary.floor:
        cells.append(f"{result['floor']} {milliseconds(summary.floor)}, "
                     f"{summary.costs[result['ours']] / summary.floor - 1:+.0%}")
    elif floors:
        cells.append("")
    return f"| {' | '.join(cells)} |"


def markdown(about: dict[str, Any], groups: dict[str, list[Result]]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in about["versions"].items())
    lines = [f"Measured on {about['date']}: {about['machine']}; {versions}.", about["method"], ""]
    lines += [f"- `{name}`: {meaning}." for name, meaning in about["measures"].items()]
    lines += [f"- The floor `{name}`: {meaning}." for name, meaning in about["floors"].items()]
    for group, results in groups.items():
        goals = any(result["goal"] for result in results)
        floors = any(summarize(result).floor for result in results)
        lines += ["", f"### {group.capitalize()}", "",
                  "| Row | Measure | wireup, ms | Peers, ms | Speed-up |" + " Goal |" * goals
                  + " Floor, ms, and wireup over it |" * floors,
                  "|---|---|--:|---|--:|" + "---|" * (goals + floors),
                  *(table_line(result, goals, floors) for result in results)]
    return "\n".join(lines)


def text(x: float, y: float, words: str, style: str = "", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{colour}" {style}>{escape(words)}</text>'


def chart(groups: dict[str, list[Result]]) -> str:
    """A bar for each row that has a peer, from 1x to its speed-up, on a logarithmic axis."""
    ratios = [value for results in groups.values() for result in results
              for value in (summarize(result).ratio, result["goal"]) if value]
    low = math.floor(math.log2(min([*ratios, 0.5])))
    high = math.ceil(math.log2(max([*ratios, 2])))

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    marks, y = [], TOP
    for group, results in groups.items():
        rated = [(row, summary) for row in results if (summary := summarize(row)).ratio]
        if rated:
            marks.append(text(12, y := y + LINE + 4, group.capitalize(), 'font-weight="bold"'))
        for row, summary in rated:
            y += LINE
            left, right = sorted([place(1), place(summary.ratio)])
            ours, best = (milliseconds(summary.costs[name]) for name in (row["ours"], summary.best))
            peer = title(summary.best).replace("mpi/none, ", "")
            marks += [text(LEFT - 8, y, row["name"], 'text-anchor="end"'),
                      f'<rect x="{left:.1f}" y="{y - 11}" width="{max(right - left, 1):.1f}" '
                      f'height="13" fill="{WINS if summary.ratio >= 1 else LOSES}"/>',
                      text(RIGHT + 50, y, f"{summary.ratio:.2f}x", 'text-anchor="end"'),
                      text(RIGHT + 58, y, f"{ours} / {best} {peer}", 'font-size="11"', FAINT)]
            if row["goal"]:
                marks.append(f'<path d="M{place(row["goal"]):.1f} {y - 13}v17" stroke="{INK}" '
                             'stroke-width="2"/>')
    axis = []
    for power in range(low, high + 1):
        x, label = place(2.0**power), f"{2**power}x" if power >= 0 else f"1/{2**-power}"
        axis += [f'<path d="M{x:.1f} {TOP + 6}V{y + 8}" stroke="{"#ddd" if power else FAINT}"/>',
                 text(x, TOP, label, 'text-anchor="middle"', FAINT)]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 20}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "wireup's speed-up over the best peer", 'font-size="16" font-weight="bold"'),
        text(12, 40, "Right of 1x wireup is faster. A black mark is the row's goal.", "", FAINT),
        text(RIGHT + 58, TOP, "ms: wireup / peer", 'font-size="11"', FAINT),
        *axis, *marks, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="a later file's rows replace earlier")
    parser.add_argument("--svg", type=Path, help="where to write the chart")
    parser.add_argument("--group", action="append", choices=GROUPS, help="show only such groups")
    options = parser.parse_args()
    try:
        files = [json.loads(path.read_text()) for path in options.files]
        found = {result["name"]: result for file in files for result in file["rows"]}
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read the results: {error}")
    groups = {group: results for group in options.group or GROUPS
              if (results := [found[row.name] for row in GROUPS[group] if row.name in found])}
    print(markdown(files[-1], groups))
    if options.svg:
        options.svg.write_text(chart(groups))


if __name__ == "__main__":
    main()
