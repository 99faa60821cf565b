/* ignore_below_db: takes talk that is far below the main talker's for no speech. README.md in the
 * folder above gives the rules. */
#ifndef STAPES_GATE_H
#define STAPES_GATE_H

#include "stapes_platform.h"

#define STAPES_GATE_BLOCKS 16

/* A level is the frontend's cue for it plus 128, so one unit is 0.56 dB and 0 is silence. A tick is
 * 16 ms. */
typedef struct {
    uint8_t margin;                    /* 0 if the gate is off */
    uint8_t step_ticks, late_ticks[3]; /* how long a step is, and how late each output */
    uint8_t unused;
    uint16_t idle;                     /* ticks since speech last reached the bar */
    uint16_t turn;                     /* the recent peak of that speech, x4; 0 between turns */
    uint8_t quiet;                     /* ticks since any sound reached it */
    uint8_t talker;                    /* the main talker's level */
    uint8_t block_ticks, next;         /* how full the newest block is, and its place */
    uint8_t block_peak, blocks;        /* its highest level, and how many are in the ring */
    uint8_t peaks[STAPES_GATE_BLOCKS]; /* a ring, of the last blocks of speech */
} stapes_gate;
typedef char stapes_gate_has_its_stated_size[sizeof(stapes_gate) == STAPES_GATE_BYTES ? 1 : -1];

/* The gate is zeroed, and stays off. */
void stapes_gate_start(stapes_gate *gate, const stapes_model *model);
void stapes_gate_configure(stapes_gate *gate, uint32_t db);
/* Forgets all talk. */
void stapes_gate_reset(stapes_gate *gate);
/* Takes a step's level cue, and silences those of its three logits that it does not let through. */
void stapes_gate_step(stapes_gate *gate, int8_t cue, int8_t logits[3]);

#endif
