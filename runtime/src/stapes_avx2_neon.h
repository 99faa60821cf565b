/* What the AVX2 and NEON kernels share.
 *
 * Both see an FFT's points as a matrix of 16 columns. Two passes run down the columns, the matrix
 * is transposed, and two more passes leave the points in natural order. */
#ifndef STAPES_AVX2_NEON_H
#define STAPES_AVX2_NEON_H

#include "stapes_platform.h"

/* Rows of 32 values: eight (cos, sin), then the same eight as (-sin, cos). A pass has three rows
 * for every eight butterflies. Untangling has one row for every eight bins, from bin 1. */
extern const int16_t stapes_second_twiddles[4 * 3 * 32];
extern const int16_t stapes_third_twiddles[2 * 3 * 32];
extern const int16_t stapes_fourth_twiddles[8 * 3 * 32];
extern const int16_t stapes_untangling_twiddles[16 * 32];

/* The same for the frugal frontend, whose second pass uses every other set of the rows above. */
extern const int16_t stapes_frugal_third_twiddles[3 * 32];
extern const int16_t stapes_frugal_fourth_twiddles[4 * 3 * 32];
extern const int16_t stapes_frugal_untangling_twiddles[8 * 32];

#endif
