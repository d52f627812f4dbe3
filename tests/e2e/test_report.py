"""The page of --report, as headless Chromium lays it out."""

import html
import json
import os
import re
import shutil

import pytest

from commands import command, simulate
from objects import gang, node, pod

HOSTILE = """</style></title><img src=x onerror=alert(1)>"'&amp;"""
RACK = "example.com/rack"


def measure(report, expression, fragment=""):
    """The page allows no scripts, so one around it evaluates `expression`, with `all` to select."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no chromium")
    frame = report.parent / "frame.html"
    frame.write_text(
        f"""<iframe src="{report.name}{fragment}" width="1280" height="800"></iframe><output></output><script>
        onload = () => {{
          const page = document.querySelector("iframe").contentDocument;
          const all = (selector) => [...page.querySelectorAll(selector)];
          document.querySelector("output").textContent = JSON.stringify({expression});
        }};</script>"""
    )
    quiet = "gpu quic background-networking component-update sync".split()
    flags = [
        "--headless",
        "--no-first-run",
        "--allow-file-access-from-files",
        *(f"--disable-{each}" for each in quiet),
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    shown = command(
        "env",
        f"HOME={report.parent}",
        browser,
        *flags,
        f"--user-data-dir={report.parent / 'profile'}",
        "--dump-dom",
        frame.as_uri(),
    )
    found = re.search("<output>(.+?)</output>", shown.out)
    assert found, shown.err
    return json.loads(html.unescape(found[1]))


def in_rack(members):
    for member in members:
        member["metadata"]["annotations"]["muster.sched/required-topology"] = RACK
    return members


def test_gangs_are_coloured_reservations_hatched_and_every_name_stays_text(tmp_path):
    report = tmp_path / "out.html"
    nodes = [node(f"{HOSTILE}{i}", gpus=8, labels={RACK: HOSTILE}) for i in range(3)]
    waits = pod(HOSTILE, namespace=HOSTILE, schedulingGates=[{"name": HOSTILE}])
    assert (
        simulate(
            "--report", report, objects=[*nodes, *in_rack(gang(HOSTILE, 2)), *gang("waits", 3), waits]
        ).code
        == 1
    )

    seen = measure(
        report,
        """{
          foreign: all("img, script, link, [src], [onerror]").length,
          names: all(".node, .rack h3").map(each => each.textContent),
          tips: all(".node").map(each => each.title),
          queue: all("#queue tr").slice(1).map(row => [...row.cells].map(cell => cell.textContent)),
          cells: all(".bar a").map(each => getComputedStyle(each))
              .map(style => [style.backgroundImage != "none", style.opacity]),
          colours: all(".bar a:not(.held)").map(each => getComputedStyle(each).backgroundColor),
        }""",
        "#g1",
    )
    assert seen["foreign"] == 0
    assert seen["names"] == [HOSTILE, *(f"{HOSTILE}{i}" for i in range(3))]
    assert (
        sum(f"8 used by default/{HOSTILE}\n8 reserved for default/waits" in tip for tip in seen["tips"]) == 2
    )
    assert [row[0] for row in seen["queue"]] == ["default/waits", f"{HOSTILE}/{HOSTILE}"]
    assert "Room is reserved for it on 3 node(s)." in seen["queue"][0][-1] and HOSTILE in seen["queue"][1][-1]
    # The fragment singles out the gang that waits.
    assert sorted(seen["cells"]) == [[False, "0.12"]] * 2 + [[True, "1"]] * 3
    assert len(set(seen["colours"])) == 1 and seen["colours"][0].startswith("rgb(")


def test_five_thousand_nodes_and_a_trace_fit_on_a_few_screens(tmp_path):
    report, trace = tmp_path / "out.html", tmp_path / "jobs.csv"
    trace.write_text(
        "submission_time,duration,num_gpu\n" + "".join(f"{i * 60},86400,128\n" for i in range(100))
    )
    aws = "topology.k8s.aws/network-node-layer-"
    nodes = [
        node(f"n{i}", gpus=8, labels={f"{aws}1": f"b{i // 1000}", f"{aws}2": f"r{i // 40}"})
        for i in range(5000)
    ]
    assert simulate("--trace", trace, "--report", report, objects=nodes).code == 0
    assert report.stat().st_size < 1_500_000

    seen = measure(
        report,
        """{
          counts: ["details", ".rack", ".node", ".bar a", "svg path"].map(selector => all(selector).length),
          overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
          block: all(".racks")[0].getBoundingClientRect().height,
          chart: all("svg path")[0].getBBox().height,
        }""",
    )
    assert seen["counts"] == [5, 125, 5000, 1600, 2]
    assert seen["overflow"] == 0 and 0 < seen["block"] < 800
    assert seen["chart"] == 120 * 1600 // 5000
