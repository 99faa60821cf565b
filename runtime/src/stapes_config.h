/* What this copy of the engine can run. An export sets to 0 what its model does not need, and
 * leaves out the files named beside it. */
#ifndef STAPES_CONFIG_H
#define STAPES_CONFIG_H

#define STAPES_WITH_STREAMING 1 /* stapes_streaming* */
#define STAPES_WITH_WINDOW 1    /* stapes_window* */
#define STAPES_WITH_FRUGAL 1    /* stapes_frugal* */
#define STAPES_WITH_CAUSAL 1    /* stapes_network_causal* */
#define STAPES_WITH_CENTRED 1   /* stapes_network_centred* */
#define STAPES_WITH_INT4 1      /* stapes_int4* */
#define STAPES_WITH_DENSE 1     /* layers with a dense skip */
#define STAPES_WITH_GATE 1      /* stapes_gate* */
#define STAPES_WITH_SLEEP 1     /* stapes_sleep* */
#define STAPES_WITH_HOST_SIMD 1 /* stapes_avx2*, stapes_neon*, stapes_wasm* */

#endif
