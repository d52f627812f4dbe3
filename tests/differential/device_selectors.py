"""The drivers of the device cases, and each selector beside the same condition in Python."""

import re
from fractions import Fraction

GPU, MIG, NIC, LINK = (f"{kind}.example.com" for kind in ("gpu", "mig", "nic", "link"))
NUMA = "topology.example.com/numa"

SUFFIXES = {"": 1, "m": Fraction(1, 1000)}
for power, letter in enumerate("KMGT", 1):
    SUFFIXES |= {letter.replace("K", "k"): 1000**power, f"{letter}i": 1024**power}


def amount(quantity):
    number, suffix = re.fullmatch(r"([\d.]+)(\D*)", quantity).groups()
    return Fraction(number) * SUFFIXES[suffix]


def version(text):
    return tuple(map(int, text.split(".")))


G = f'device.attributes["{GPU}"]'
T = 'device.attributes["topology.example.com"]'

# By the driver whose devices they can judge; None stands for any.
SELECTORS = {
    None: {
        f"{T}.?numa.orValue(-1) == 0": lambda d: d.value(NUMA) == 0,
        f"has({T}.numa) && {T}.numa > 0": lambda d: (d.value(NUMA) or 0) > 0,
        f'!("model" in {G}) || {G}.model != "t4"': lambda d: d.value(f"{GPU}/model") != "t4",
        "!device.allowMultipleAllocations": lambda d: not d.shared,
    },
    GPU: {
        f'{G}.model == "h100"': lambda d: d.value("model") == "h100",
        f'{G}.model in ["a100", "t4"]': lambda d: d.value("model") != "h100",
        f'{G}.model.upperAscii().matches("^[AH]100$")': lambda d: d.value("model") != "t4",
        f"cel.bind(g, {G}, g.healthy && g.index % 2 == 0)": lambda d: d.value("healthy")
        and d.value("index") % 2 == 0,
        f"[0, 1, 5].exists(i, {G}.index == i)": lambda d: d.value("index") in (0, 1, 5),
        f'{G}.firmware.isGreaterThan(semver("1.9", true))': lambda d: version(d.value("firmware"))
        > (1, 9, 0),
        f'device.capacity["{GPU}"].memory.compareTo(quantity("40Gi")) >= 0': lambda d: amount(
            d.capacity["memory"]["value"]
        )
        >= 40 * 2**30,
    },
    MIG: {
        f'device.attributes["{MIG}"].profile == "1g"': lambda d: d.value("profile") == "1g",
        f'device.attributes["{MIG}"].profile.startsWith("2")': lambda d: d.value("profile") == "2g",
        f'int(device.attributes["{MIG}"].profile.charAt(0)) > 1': lambda d: d.value("profile") != "1g",
    },
    NIC: {
        f'cidr("10.0.0.0/16").containsIP(string(device.attributes["{NIC}"].address))': lambda d: d.value(
            "address"
        ).startswith("10.0."),
    },
    LINK: {
        f'sets.contains(device.attributes["{LINK}"].modes.split(","), ["roce"])': lambda d: "roce"
        in d.value("modes"),
    },
}
# An error on every device, so no node will do. Read as "no match", it would let a later alternative win.
BROKEN = f"{G}.missing == 1"


def of_driver(driver):
    return f'device.driver == "{driver}"'


MEANINGS = {text: holds for each in SELECTORS.values() for text, holds in each.items()}
MEANINGS |= {of_driver(name): lambda d, name=name: d.driver == name for name in (GPU, MIG, NIC, LINK)}


def cel(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]
