"""Random ResourceClaims."""

from device_selectors import BROKEN, GPU, LINK, MIG, NIC, NUMA, SELECTORS, cel
from objects import named
from random_devices import CLASSES, RESOURCE, TAINT_KEYS, opaque

NAMESPACE = "devices"
MATCHED = {GPU: [NUMA, f"{GPU}/model", f"{GPU}/firmware", f"{GPU}/healthy"], MIG: [NUMA, f"{MIG}/parent"]}


def claim_of(name, **devices):
    return named(RESOURCE, "ResourceClaim", name, NAMESPACE, spec={"devices": devices})


def broken_claim(name):
    """Its second alternative would often do."""
    alternatives = [
        {"name": "s0", "deviceClassName": "any", "allocationMode": "All", "selectors": cel(BROKEN)},
        {"name": "s1", "deviceClassName": "any"},
    ]
    return claim_of(name, requests=[{"name": "r0", "firstAvailable": alternatives}])


def random_toleration(dice):
    key = dice.choice(TAINT_KEYS)
    forms = [{"operator": "Exists"}, {"key": key, "operator": "Exists"}, {"key": key, "value": "very"}]
    return {"operator": "Equal", **dice.choice(forms), **dice.maybe(0.4, effect="NoSchedule")}


class ClaimBuilder:
    """Builds one claim, and notes its traits."""

    def __init__(self, dice, theme, traits, admin):
        self.dice, self.theme, self.traits, self.admin = dice, theme, traits, admin
        # By the names that a constraint or a config may use.
        self.drivers = {}
        self.takes_all = False

    def build(self, name, request_count):
        dice = self.dice
        devices = {"requests": [self._request(f"r{i}") for i in range(request_count)]}
        # With All, a broken constraint is an error on every node, but only if the search gets that far.
        if not self.takes_all and dice.chance(0.5):
            devices["constraints"] = [each for _ in range(dice.randint(1, 2)) for each in self._constraint()]
        if dice.chance(0.4):
            devices["config"] = dice.several(
                lambda: {"requests": dice.some(self.drivers, 0, 2), **opaque(dice)}
            )
        return claim_of(name, **devices)

    def _request(self, name):
        if self.dice.chance(0.75):
            exactly = self._choice(name, first=True)
            if self.admin and self.drivers[name] == {GPU}:
                self.traits.add("adminAccess")
                exactly["adminAccess"] = True
            return {"name": name, "exactly": exactly}
        self.traits.add("firstAvailable")
        count = self.dice.randint(2, 3)
        choices = [{"name": f"s{i}", **self._choice(f"{name}/s{i}", first=i == 0)} for i in range(count)]
        self.drivers[name] = {CLASSES[choice["deviceClassName"]] for choice in choices}
        return {"name": name, "firstAvailable": choices}

    def _choice(self, name, first):
        dice, theme = self.dice, self.theme
        driver = None if dice.chance(0.1) else dice.choice(theme.drivers)
        self.drivers[name] = {driver}
        choice = {"deviceClassName": dice.choice([each for each in CLASSES if CLASSES[each] == driver])}
        if dice.chance(0.5):
            choice["selectors"] = cel(
                *dice.some([*SELECTORS[driver], dice.choice(list(SELECTORS[None]))], 1, 1)
            )
        may_take_all = driver in (GPU, LINK, MIG) and not theme.singly and not theme.broken_pools
        if may_take_all and (first or not theme.has_peer) and dice.chance(0.15):
            self.traits.add("All")
            self.takes_all = True
            choice["allocationMode"] = "All"
        elif not theme.singly:
            choice["count"] = dice.choice([1, 1, 2, 2, 3] if driver else [1, 2])
        if theme.taints and dice.chance(0.5):
            self.traits.add("tolerations")
            choice["tolerations"] = dice.several(lambda: random_toleration(dice))
        if NIC in theme.drivers and driver in (NIC, GPU) and dice.chance(0.7 if driver == NIC else 0.2):
            self.traits.add("capacity")
            bandwidth = {
                "bandwidth": dice.choice(["500M", "2G", "3G", "5G", "8G"]),
                **dice.maybe(0.2, queues="2"),
            }
            choice["capacity"] = {"requests": bandwidth if driver == NIC else {"memory": "20Gi"}}
        return choice

    def _constraint(self):
        dice, theme = self.dice, self.theme
        names = dice.some(self.drivers, 0, 2)
        drivers = set().union(*(self.drivers[name] for name in names or self.drivers))
        if theme.has_peer and MIG in theme.drivers and drivers & {MIG, None}:
            return
        attributes = MATCHED.get(next(iter(drivers)), [NUMA]) if len(drivers) == 1 else [NUMA]
        if drivers == {NIC} and dice.chance(0.7):
            kind, attributes = "distinctAttribute", [f"{NIC}/address"]
        else:
            kind = "matchAttribute" if theme.has_peer or dice.chance(0.6) else "distinctAttribute"
        self.traits.add(kind)
        yield {"requests": names, kind: dice.choice(attributes)}
