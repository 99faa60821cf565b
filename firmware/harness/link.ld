/* Whatever is not the harness is the detector: engine, model, tables, C library and compiler
 * helpers. The harness is the object files named harness_*.o. Memory comes from --defsym. */
ENTRY(reset)

MEMORY
{
    FLASH (rx) : ORIGIN = flash_origin, LENGTH = flash_bytes
    RAM (rw)   : ORIGIN = ram_origin, LENGTH = ram_bytes
}

SECTIONS
{
    .harness : {
        KEEP(*(.vectors))
        *harness_*.o(.text* .rodata* .srodata*)
        . = ALIGN(8);
    } > FLASH

    .detector : {
        detector_start = .;
        *(.text* .rodata* .srodata*)
        detector_end = .;
    } > FLASH

    /* Nothing initialises this: the emulator's RAM starts as zeros. */
    .harness_ram (NOLOAD) : {
        *harness_*.o(.bss* .sbss*)
        . = ALIGN(8);
        stack_bottom = .;
        . += 3K;
        . = ALIGN(16);
        stack_top = .;
    } > RAM

    .globals : { *(.data* .sdata* .bss* .sbss* COMMON) } > RAM
    ASSERT(SIZEOF(.globals) == 0, "the detector has mutable globals")

    /DISCARD/ : { *(.ARM.exidx* .eh_frame*) }
}
