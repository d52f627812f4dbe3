"""Measures the quota that Kueue holds for jobs that do not run, with and without Muster's AdmissionCheck.

One seeded stream of Jobs meets a fragmented cluster, under the real Kueue and Job controller. It needs
MUSTER_CONTROLLERS_DIR, as tests/e2e/lifecycle does. Each of the two runs stands for about five hours.

A second stands for --speed seconds: the jobs, and the timers that can be set, are shortened to match. The
delay of a Retry and the time that the programs take to react cannot be, so they weigh that many times too
much.
"""

import argparse
import importlib
import math
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# The end-to-end tests' harness has no types, so it is imported where mypy does not follow.
E2E = Path(__file__).resolve().parents[2] / "tests/e2e"
sys.path += [str(E2E), str(E2E / "lifecycle")]
admission, cluster, control_plane, controllers, job_scenario, objects, processes, queues, workloads = map(
    importlib.import_module,
    "admission cluster control_plane controllers job_scenario objects processes queues workloads".split(),
)

# Services outside Kueue take this many of each node's eight GPUs, and never end. The quota is the rest.
SERVICES = (1, 1, 2, 3, 3, 3, 5, 5, 6, 7, 0, 0, 0, 0, 0, 0)
QUOTA = sum(8 - taken for taken in SERVICES)
# Pods, GPUs for each, and percent of the jobs. Most jobs are small, and most of the work is in whole nodes.
SHAPES = ((1, 1, 35), (1, 2, 20), (1, 4, 25), (1, 8, 11), (2, 8, 6), (4, 8, 3))
# The work offered, as a share of the quota. That for whole nodes is then about 85% of what they can do.
LOAD = 0.7
MEDIAN_SECONDS, SIGMA, LONGEST_SECONDS = 1200, 0.7, 5400
STREAM_SECONDS = 4 * 3600
SHARE_WITH_LIMIT = 1 / 3
# The quota allows this job, but too few nodes are whole.
MISFIT_PODS, MISFIT_ARRIVAL = SERVICES.count(0) + 1, 3600
TICK = 0.05

RESERVING, UNADMITTED, ADMITTED = "check Pending, reserving", "other, before admission", "other, admitted"


@dataclass
class Job:
    name: str
    arrival: float
    pods: int
    gpus_each: int
    seconds: float
    has_limit: bool
    start: float | None = None
    done: bool = False

    @property
    def gpus(self) -> int:
        return self.pods * self.gpus_each


@dataclass
class Result:
    """In real seconds and GPU-seconds."""

    jobs: list[Job]
    idle: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    work_during_stream: float = 0
    seconds: float = 0
    retries: int = 0


def stream(seed: int, speed: int, misfit: bool) -> list[Job]:
    draw = random.Random(seed)
    mean_gpus = sum(pods * gpus * percent for pods, gpus, percent in SHAPES) / 100
    rate = LOAD * QUOTA / (mean_gpus * MEDIAN_SECONDS * math.exp(SIGMA**2 / 2))
    jobs: list[Job] = []
    arrival = 0.0
    while (arrival := arrival + draw.expovariate(rate)) < STREAM_SECONDS:
        ((pods, gpus, _),) = draw.choices(SHAPES, [shape[2] for shape in SHAPES])
        length = min(draw.lognormvariate(math.log(MEDIAN_SECONDS), SIGMA), LONGEST_SECONDS)
        has_limit = draw.random() < SHARE_WITH_LIMIT
        jobs.append(Job(f"job{len(jobs)}", arrival / speed, pods, gpus, length / speed, has_limit))
    if misfit:
        length = MEDIAN_SECONDS / speed
        jobs.append(Job(f"job{len(jobs)}", MISFIT_ARRIVAL / speed, MISFIT_PODS, 8, length, False))
    return sorted(jobs, key=lambda job: job.arrival)


def set_up(stack: ExitStack, folder: Path, check: bool, speed: int) -> tuple[Any, Any]:
    """Returns a Scenario and its Kueue."""

    def scaled(seconds: int) -> int:
        return max(1, seconds // speed)

    for name in ("plane", "programs"):
        (folder / name).mkdir(parents=True)
    plane = control_plane.ControlPlane(folder / "plane")
    stack.callback(plane.script, "down")
    plane.up()
    launcher = stack.enter_context(closing(processes.Launcher(folder / "programs", plane)))
    backoff = {"backoffBaseSeconds": scaled(60), "backoffMaxSeconds": scaled(3600)}
    pods_ready = {"timeout": f"{scaled(1800)}s", "requeuingStrategy": backoff}
    controllers.start_controllers(launcher)["kueue"].restart(waitForPodsReady=pods_ready)

    scenario = job_scenario.Scenario(cluster.Cluster(plane), launcher)
    stack.callback(scenario.kubelet.close)
    # Stating a timer's default could make it apply where the default does not.
    timers = {"reserveAfter": f"{scaled(300)}s", "reserveTimeout": f"{scaled(600)}s"} if speed > 1 else {}
    scenario.start_muster(**timers)
    scenario.add_nodes(len(SERVICES))
    for number, taken in enumerate(SERVICES, 1):
        if taken:
            service = workloads.lone_pod(f"service-{number}", gpus=taken, nodeName=f"a-{number}")
            # Muster would otherwise expect it to end.
            service["spec"]["restartPolicy"] = "Always"
            scenario.create(service)
    kueue = stack.enter_context(closing(queues.Kueue(scenario)))
    kueue.add_queue(nodes=QUOTA / 8, placement=check)
    return scenario, kueue


def submit(scenario: Any, job: Job) -> None:
    limit = {"muster.sched/time-limit": f"{math.ceil(2 * job.seconds)}s"} if job.has_limit else {}
    pods = workloads.template(gpus=job.gpus_each, annotations=limit)
    scenario.create(queues.queued(workloads.job(job.name, job.pods, pods)))


def why_idle(workload: Any, check: str) -> str:
    if objects.is_true(workload, "Admitted"):
        return ADMITTED
    entry = admission.entry_of(workload, check)
    reserves = any(word in entry.get("message", "") for word in ("reserved", "expectedStart="))
    return RESERVING if entry.get("state") == "Pending" and reserves else UNADMITTED


def play(scenario: Any, kueue: Any, jobs: list[Job], seconds: float) -> Result:
    """After the stream, the jobs that are left get as long again."""
    result, to_come, by_name = Result(jobs), list(jobs), {job.name: job for job in jobs}
    began = time.monotonic()
    while result.seconds < 2 * seconds and not all(job.done or job.pods == MISFIT_PODS for job in jobs):
        time.sleep(TICK)
        now = time.monotonic() - began
        step, result.seconds = now - result.seconds, now
        while to_come and to_come[0].arrival <= now:
            submit(scenario, to_come.pop(0))

        running = defaultdict(list)
        for pod in scenario.live("job"):
            if pod["status"]["phase"] == "Running":
                running[pod["metadata"]["ownerReferences"][0]["name"]].append(pod)
        for workload in kueue.watch.live():
            job = by_name[queues.job_of(workload)]
            if job.done:
                continue
            if len(running[job.name]) < job.pods:
                job.start = None
                if admission.has_quota(workload):
                    result.idle[why_idle(workload, kueue.placement)] += job.gpus * step
            elif job.start is None:
                job.start = now
            else:
                result.work_during_stream += job.gpus * step * (now <= seconds)
                if now >= job.start + job.seconds:
                    scenario.kubelet.succeed(*running[job.name])
                    job.done = True
    result.retries = sum(kueue.states(job.name).count("Retry") for job in jobs)
    return result


def figures(result: Result, speed: int) -> dict[str, float]:
    hours, minutes = speed / 3600, speed / 60
    rows = {"Quota held by jobs that do not run, GPU-hours": sum(result.idle.values()) * hours}
    rows |= {f"  {why}": result.idle[why] * hours for why in (RESERVING, UNADMITTED, ADMITTED)}
    rows["Work done, GPU-hours"] = sum(job.gpus * job.seconds for job in result.jobs if job.done) * hours
    rows["  while jobs were arriving"] = result.work_during_stream * hours
    for size, large in (("small", False), ("large", True)):
        jobs = [job for job in result.jobs if (job.gpus >= 8) == large and job.pods != MISFIT_PODS]
        # A job that never started has waited until the end.
        waits = [((job.start or result.seconds) - job.arrival) * minutes for job in jobs] or [0]
        rows[f"Mean wait of {size} jobs, minutes"] = statistics.mean(waits)
        rows[f"Longest wait of {size} jobs, minutes"] = max(waits)
    rows["Length of the run, minutes"] = result.seconds * minutes
    rows["Jobs that did not finish"] = sum(not job.done for job in result.jobs)
    rows["Answers of Retry"] = result.retries
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--speed", type=int, default=60, help="what a second stands for; default: 60")
    parser.add_argument("--misfit", action="store_true", help="add one job that the nodes never take")
    parser.add_argument("--logs", type=Path, help="a new folder in which to keep the programs' logs")
    args = parser.parse_args()
    if args.speed < 1:
        parser.error("--speed must be at least 1")
    if not controllers.add_ons_folder():
        parser.error(f"{controllers.FOLDER_VARIABLE} must name a folder with Kueue; see CONTRIBUTING.md")

    shapes = Counter((job.pods, job.gpus_each) for job in stream(args.seed, args.speed, args.misfit))
    print(f"{len(SERVICES)} nodes of 8 GPUs, {SERVICES.count(0)} of them whole; quota {QUOTA} GPUs")
    print("Jobs:", ", ".join(f"{count} of {pods}x{gpus}" for (pods, gpus), count in sorted(shapes.items())))
    print(f"A large job has 8 GPUs or more. A second stands for {args.speed} s.", flush=True)
    results = []
    for check in (False, True):
        with ExitStack() as stack:
            folder = args.logs or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            scenario, kueue = set_up(stack, folder / ("with" if check else "without"), check, args.speed)
            jobs = stream(args.seed, args.speed, args.misfit)
            results.append(play(scenario, kueue, jobs, STREAM_SECONDS / args.speed))

    without, checked = (figures(result, args.speed) for result in results)
    print(f"\n{'':48}{'No check':>10}{'Check':>10}")
    for name in without:
        print(f"{name:48}{without[name]:10.4g}{checked[name]:10.4g}")
    before, after = (sum(result.idle.values()) for result in results)
    if before:
        rest = after - results[1].idle[RESERVING]
        print(f"\nRatio: {after / before:.2f} (target 0.1); leaving out reservations: {rest / before:.2f}")


if __name__ == "__main__":
    main()
