"""All that one seed of the device cases stands for: nodes, devices, and pods with their claims."""

from dataclasses import dataclass, field

from device_rules import Inventory
from device_selectors import GPU, MIG
from device_themes import DEVICE_THEMES
from objects import node, pod
from random_claims import NAMESPACE, ClaimBuilder, broken_claim, claim_of
from random_devices import EXTENDED, RACK, RACKS, random_classes, random_slices, random_taint_rules
from random_pods import Dice

PODS_PER_SCENARIO = 25


@dataclass
class DeviceProbe:
    case: str  # SEED.INDEX
    claims: list = field(default_factory=list)  # Their names.
    extended: dict = field(default_factory=dict)  # Its limits.
    traits: set = field(default_factory=set)

    def pod(self, prefix, more_claims=()):
        names = [*self.claims, *more_claims]
        references = [{"name": f"c{i}", "resourceClaimName": name} for i, name in enumerate(names)]
        made = pod(
            f"{prefix}-{self.case}", namespace=NAMESPACE, schedulerName=prefix, resourceClaims=references
        )
        made["spec"]["containers"][0]["resources"]["limits"] = self.extended
        return made


class DeviceScenario:
    def __init__(self, seed):
        self.seed = seed
        self.theme = theme = DEVICE_THEMES[seed % len(DEVICE_THEMES)]
        self._dice = dice = Dice(seed)
        names = [f"n{i}" for i in range(dice.randint(5, 8))]
        self.objects = [self._node(name) for name in names]
        self.objects += [*random_slices(dice, theme, names), *random_classes(dice, theme)]
        if theme.taints:
            self.objects += random_taint_rules(dice, names)
        self.objects += self._foreign_claims()
        self._shareable = []
        self.probes = [self._probe(index) for index in range(PODS_PER_SCENARIO)]

    def _node(self, name):
        made = node(name, labels={RACK: self._dice.choice(RACKS)})
        if self.theme.extended and self._dice.chance(0.3):
            made["status"]["capacity"][EXTENDED] = "3"
        return made

    def _foreign_claims(self):
        """What another scheduler has allocated. Admin access takes nothing away."""
        inventory = Inventory(self.objects)
        exclusive = [each for each in inventory.devices.values() if each.driver in (GPU, MIG)]
        claims = []
        for device in {each.pool + each.driver: each for each in self._dice.some(exclusive, 3, 6)}.values():
            admin = self._dice.maybe(0.3, adminAccess=True)
            # No scheduler gives out a partition that is larger than its card.
            if any(amount > inventory.counters[name] for name, amount in device.counters.items()):
                continue
            request = {"name": "r0", "exactly": {"deviceClassName": "any", **admin}}
            result = {"request": "r0", "driver": device.driver, "pool": device.pool, "device": device.name}
            claim = claim_of(f"foreign-{len(claims)}", requests=[request])
            claims.append(claim | {"status": {"allocation": {"devices": {"results": [result | admin]}}}})
        return claims

    def _probe(self, index):
        dice, probe = self._dice, DeviceProbe(f"{self.seed}.{index}")
        if self.theme.extended and dice.chance(0.35):
            probe.traits.add("extended resource")
            by_class = not self.theme.has_peer and dice.chance(0.4)
            name = "deviceclass.resource.kubernetes.io/link" if by_class else EXTENDED
            probe.extended = {name: str(dice.randint(1, 2))}
            return probe
        if dice.chance(0.03):
            probe.traits.add("selector error")
            self._add(probe, broken_claim(f"claim-{probe.case}"))
            return probe

        # Between two claims of a pod, upstream lets admin access share a device in one order only.
        admin = dice.chance(0.12)
        shapes = [[1], [2]] if admin else [[1], [1], [1], [1], [2], [2], [3], [1, 1], [2, 1]]
        shape = dice.choice(shapes)
        if not admin and len(shape) == 1 and self._shareable and dice.chance(0.2):
            probe.traits.add("claim of an earlier pod")
            probe.claims.append(dice.choice(self._shareable))
            shape = dice.choice([[], [1]])
        for i, request_count in enumerate(shape):
            builder = ClaimBuilder(dice, self.theme, probe.traits, admin)
            self._add(probe, builder.build(f"claim-{probe.case}-{i}", request_count))
        if len(probe.claims) > 1:
            probe.traits.add("several claims")
        if not admin and shape:
            self._shareable.append(probe.claims[-1])
        return probe

    def _add(self, probe, claim):
        self.objects.append(claim)
        probe.claims.append(claim["metadata"]["name"])
