/* How to declare a function whose whole body is Cortex-M assembly. */
#ifndef STAPES_ASSEMBLY_H
#define STAPES_ASSEMBLY_H

#include "stapes_platform.h"

#if STAPES_DSP || STAPES_THUMB1

/* Even to a naked function, a compiler adds the stack guards, tracing calls and counters that it is
 * asked for. They would overwrite the arguments, so each kind is turned off. */
#if __has_attribute(no_stack_protector)
#define STAPES_NO_GUARD no_stack_protector
#else
#define STAPES_NO_GUARD optimize("no-stack-protector")
#endif

#if __has_attribute(no_profile_instrument_function)
#define STAPES_NO_COUNTERS no_profile_instrument_function
#else
#define STAPES_NO_COUNTERS
#endif

#if __has_attribute(no_sanitize_coverage)
#define STAPES_NO_COVERAGE no_sanitize_coverage
#else
#define STAPES_NO_COVERAGE
#endif

#define STAPES_NAKED                                                                               \
    __attribute__((naked, noinline, no_instrument_function, STAPES_NO_GUARD, STAPES_NO_COUNTERS,   \
                   STAPES_NO_COVERAGE))
#define STAPES_UNUSED __attribute__((unused))

#endif
#endif
