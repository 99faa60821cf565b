"""The emulated boards: how to compile for each, and how to run it."""

from dataclasses import dataclass

KIB = 1024


@dataclass(frozen=True)
class Board:
    """``flash`` and ``ram`` are (origin, bytes). ``clock_mhz`` and ``cycles_per_instruction`` are
    assumptions about a real part, used only for the real-time factor."""

    name: str
    compiler: str
    flags: str
    startup: str
    emulator: str
    flash: tuple[int, int]
    ram: tuple[int, int]
    instructions_per_tick: float
    clock_mhz: int
    cycles_per_instruction: float


def _cortex(
    core: str, machine: str, memory: tuple[int, int], tick: float, mhz: int, cpi: float
) -> Board:
    return Board(
        name=core,
        compiler="arm-none-eabi-gcc",
        flags=f"-mcpu=cortex-{core} -mthumb --specs=nano.specs",
        startup="cortex_m.S",
        emulator=f"qemu-system-arm -M {machine}",
        flash=(0, memory[0] * KIB),
        ram=(0x2000_0000, memory[1] * KIB),
        instructions_per_tick=tick,
        clock_mhz=mhz,
        cycles_per_instruction=cpi,
    )


# Under -icount shift=0 an instruction takes 1 ns. SysTick runs at 16 MHz on the micro:bit, and at
# 25 MHz on the MPS2.
BOARDS = {
    board.name: board
    for board in [
        _cortex("m0", "microbit -global nrf51-soc.sram-size=32768", (256, 32), 62.5, 48, 2),
        _cortex("m4", "mps2-an386", (4096, 4096), 40, 64, 1.5),
        _cortex("m7", "mps2-an500", (4096, 4096), 40, 400, 1),
        Board(
            name="rv32imc",
            compiler="riscv64-unknown-elf-gcc",
            flags="-march=rv32imc -mabi=ilp32 -msave-restore --specs=picolibc.specs",
            startup="riscv.S",
            emulator="qemu-system-riscv32 -M virt -bios none",
            flash=(0x8000_0000, 4096 * KIB),
            ram=(0x8040_0000, 4096 * KIB),
            instructions_per_tick=1,
            clock_mhz=160,
            cycles_per_instruction=1.5,
        ),
    ]
}
