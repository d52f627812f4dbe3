"""Which features a seed's devices and claims use.

kube-scheduler 1.34.3 breaks the API's rules where some alpha features meet, so it takes part only in the
themes that keep them apart. There it
  - keeps the counters of a device that a taint or a constraint has ruled out;
  - with consumable capacity, checks the wrong device of a slice, and may give one request a device twice;
  - compares the addresses of values for distinctAttribute;
  - loses its place in an All that is not the first alternative;
  - does not know the extended resource that is named after a class;
  - allocates from incomplete pools, and from old generations that a slice on another node has replaced.
"""

from dataclasses import dataclass

from device_selectors import GPU, LINK, MIG, NIC


@dataclass(frozen=True)
class DeviceTheme:
    name: str
    peer_gates: tuple | None  # None: only the exhaustive search judges Muster.
    drivers: tuple = (GPU, GPU, LINK)
    taints: bool = False
    per_device_nodes: bool = False
    conditions: bool = False
    extended: bool = False
    broken_pools: bool = False
    # One device in a slice, and one for a request.
    singly: bool = False

    @property
    def has_peer(self):
        return self.peer_gates is not None


EVERYTHING = dict(drivers=(GPU, GPU, LINK, MIG, NIC), taints=True, per_device_nodes=True, conditions=True)
DEVICE_THEMES = [
    DeviceTheme("default gates", ()),
    DeviceTheme("taints", ("DRADeviceTaints",), taints=True),
    DeviceTheme("partitions", ("DRAPartitionableDevices",), (GPU, MIG, MIG, LINK), per_device_nodes=True),
    DeviceTheme("shares", ("DRAConsumableCapacity",), (GPU, NIC, NIC), singly=True),
    DeviceTheme("binding conditions", ("DRADeviceBindingConditions",), (GPU, LINK), conditions=True),
    DeviceTheme("extended resources", ("DRAExtendedResource",), extended=True),
    DeviceTheme("everything", None, extended=True, **EVERYTHING),
    DeviceTheme("broken pools", None, broken_pools=True, **EVERYTHING),
]
ALL_GATES = sorted({gate for theme in DEVICE_THEMES for gate in theme.peer_gates or ()})
