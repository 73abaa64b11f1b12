"""NVML's clock-event bits."""

POWER_CAP = 0x4
SLOWDOWNS = {
    0x8: "hardware slowdown",
    0x20: "thermal limit",
    0x40: "thermal slowdown",
    0x80: "power brake",
    0x200: "board limit",
    0x400: "reliability limit",
}
_NAMES = {POWER_CAP: "power cap", 0x10: "sync boost"} | SLOWDOWNS


def reasons(bits: int) -> list[str]:
    """The names of the bits that are set."""
    present = (1 << place for place in range(bits.bit_length()) if bits >> place & 1)
    return [_NAMES.get(bit, hex(bit)) for bit in present]
