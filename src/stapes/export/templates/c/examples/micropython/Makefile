# Builds @prefix@.mpy. It needs MicroPython's source, of the board's version, and the board's compiler.
#
#     pip install pyelftools ar mpy-cross
#     make MPY_DIR=path/to/micropython ARCH=armv6m MPY_CROSS=mpy-cross
#
# ARCH: armv6m for a Pico, armv7emsp for a Pico 2 or a Cortex-M4F, xtensawin for an ESP32 or
# ESP32-S3, rv32imc for an ESP32-C3 or C6, and x64 for a computer.

ifeq ($(and $(MPY_DIR),$(ARCH)),)
$(error Set MPY_DIR and ARCH, as the top of this Makefile shows)
endif

MOD = @prefix@
# MicroPython's linker drops nothing, so leave out the files that the module never calls.
ENGINE = $(filter-out stapes_model.c stapes_status.c,$(notdir $(wildcard ../../src/*.c)))
SRC = module.c stapes_wrapper.py $(ENGINE)
LINK_RUNTIME = 1
CFLAGS += -I../../src

vpath %.c ../../src

include $(MPY_DIR)/py/dynruntime.mk

# Only some toolchains bring their C library into the link. For the others, module.c has memcpy.
ifneq ($(LIBM_NAME),libc.a)
CFLAGS += -DNO_C_LIBRARY
endif

# Each ARCH writes the same file, so its date proves nothing.
.PHONY: $(MOD).mpy
