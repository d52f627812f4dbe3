"""The page of --report, in headless Chromium."""

from datetime import datetime, timedelta, timezone

from selenium.webdriver import Keys

from commands import simulate
from objects import GANG, gang, node, pod

HOSTILE = """</script></style><!--<img/src=x/onerror=alert(1)>"'&amp;{{data}}"""
RACK = "example.com/rack"
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]


def annotated(objects, **marks):
    for each in objects:
        added = {f"muster.sched/{key.replace('_', '-')}": value for key, value in marks.items()}
        each["metadata"]["annotations"] = {**(each["metadata"].get("annotations") or {}), **added}
    return objects


def open_report(browser, tmp_path, *arguments, objects):
    report = tmp_path / "out.html"
    outcome = simulate(*arguments, "--report", report, objects=objects)
    assert outcome.code in (0, 1), outcome.err
    browser.open(report.as_uri())
    return report


def test_every_name_stays_text_and_the_report_is_one_file(browser, tmp_path):
    nodes = [node(f"{HOSTILE}{i}", gpus=8, labels={RACK: HOSTILE}) for i in range(3)]
    gated = pod(HOSTILE, namespace=HOSTILE, schedulingGates=[{"name": HOSTILE}])
    running = annotated(gang(HOSTILE, 2), required_topology=RACK)
    open_report(browser, tmp_path, objects=[*nodes, *running, *gang("waits", 3), gated])

    queue = browser.rows("queue")
    assert [row[0] for row in queue] == ["default/waits", f"{HOSTILE}/{HOSTILE}"]
    assert "Room is reserved for it on 3 node(s)." in queue[0][-1] and HOSTILE in queue[1][-1]
    assert browser.texts(".rack .node") == [f"R{HOSTILE}{i}" for i in range(3)]
    browser.click("#queue tbody tr:last-child button")
    assert "fits once its gates are lifted" in browser.texts("dialog pre")[0]
    browser.press(Keys.ESCAPE)
    browser.click(".rack")
    assert [row[-1] for row in browser.rows("details")].count(
        f"8 used by default/{HOSTILE}8 reserved for default/waits"
    ) == 2
    assert browser.texts("img, [src], [onerror]") == []
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0


def test_nodes_are_marked_by_letters_and_the_plan_is_a_timeline(browser, tmp_path):
    start = datetime.now(timezone.utc) + timedelta(hours=4)
    window = "/".join(f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in (start, start + timedelta(hours=1)))
    nodes = [
        node("busy", gpus=8),
        node("closed", gpus=8, unschedulable=True),
        node("dead", gpus=8, taints=UNREACHABLE),
        *annotated([node("serviced", gpus=1)], maintenance=window),
    ]
    jobs = [*annotated(gang("first", 1), time_limit="1h"), *annotated(gang("second", 1), time_limit="2h")]
    open_report(browser, tmp_path, objects=[*nodes, *jobs])

    assert browser.texts(".rack .node") == ["Rbusy", "Cclosed", "Xdead", "Mserviced"]
    assert {"8 of 25GPUs in use", "9idle", "8on dead nodes"} <= set(browser.texts(".totals div"))
    (waiting,) = browser.rows("queue")
    assert waiting[2:6] == ["1", "1 pod, 8 GPUs", "6m", "waits for room"] and "(bound, in 5" in waiting[6]
    assert [row[0] for row in browser.rows("plan")] == ["default/second", "maintenance"]
    bar = "all('#plan .bound')[0]"
    assert 2 < browser.evaluate(f"{bar}.offsetWidth / {bar}.offsetLeft") < 2.5


def test_a_large_cluster_stays_usable_by_keyboard(browser, tmp_path):
    aws = "topology.k8s.aws/network-node-layer-"
    nodes = [
        node(f"n{i}", gpus=8, labels={f"{aws}1": f"b{i // 1000}", f"{aws}2": f"r{i // 40}"})
        for i in range(5000)
    ]
    jobs = [pod(f"job-{i}", gpus=8, labels={GANG: f"job-{i}"}) for i in range(10_000)]
    open_report(browser, tmp_path, objects=[*nodes, *annotated(jobs, min_count="1")])
    assert [len(browser.texts(each)) for each in (".block", ".rack", ".rack .node")] == [5, 125, 5000]
    assert browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert browser.texts("#queue h2") == ["Queue 5,000"] and len(browser.rows("queue")) == 15

    browser.press("/", Keys.TAB * 16)
    assert browser.focused() == "Show 100 more of 4,985"
    browser.press(Keys.ENTER)
    assert len(browser.rows("queue")) == 115 and browser.focused() == browser.rows("queue")[15][0]

    browser.press("/", '"b3"')
    browser.await_text("#racks h2", "Nodes 1,000 of 5,000")
    for _ in range(100):
        browser.press(Keys.TAB)
        if browser.focused().startswith("b3 / "):
            break
    browser.press(Keys.ARROW_RIGHT, Keys.ENTER)
    assert [row[0] for row in browser.rows("details")] == [f"n{i}" for i in range(3040, 3080)]
    browser.press(Keys.ESCAPE)
    assert browser.focused().startswith("b3 / r76: 40 nodes, 320 of 320 GPUs in use")


def test_a_trace_adds_charts(browser, tmp_path):
    trace = tmp_path / "jobs.csv"
    trace.write_text("submission_time,duration,num_gpu\n0,3600,8\n60,3600,8\n")
    open_report(browser, tmp_path, "--trace", trace, objects=[node(f"n{i}", gpus=8) for i in range(4)])
    assert browser.evaluate("all('svg path').map(each => each.getBBox().height)") == [60, 0]
