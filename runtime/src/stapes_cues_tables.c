/* Written by runtime/write_tables.py. The header says what each table holds. */
#include "stapes_cues.h"

const uint16_t stapes_pitches[16] = {
    614, 642, 670, 700, 731, 763, 797, 832, 869, 907, 948, 989, 1033, 1079, 1127, 1177};

const uint8_t stapes_comb_gains[48] = {
    50, 51, 52, 53, 55, 56, 57, 59, 59, 60, 62, 64, 66, 66, 68, 68, 71, 74, 74, 77, 77, 81, 81, 85,
    85, 85, 91, 91, 97, 97, 97, 97, 105, 105, 105, 114, 114, 114, 114, 128, 128, 128, 128, 128, 148,
    148, 148, 148};
