#include "stapes_gate.h"

#define TICK_SAMPLES 256

/* Levels. A step has to reach a bar, which only the peaks of talk do. */
#define LOWEST_BAR 119  /* the peaks of talk at about -65 dBFS */
#define PEAK_HEADROOM 5 /* how far a talker's highest peaks lie above the talker's level */
#define MOST_ABOVE 15   /* how far that level may lie above the lasting one */
#define ORDINARY 178    /* and how high it may be while none has lasted: talk at about -30 dBFS */
#define TURN_RANGE 36   /* talk that got through may fall this far, */
#define HYSTERESIS 27   /* but no further than this below the bar */

/* Ticks. */
#define HOLD 16              /* the gate stays open for this long after a peak */
#define BLOCK 16             /* of speech */
#define TURN_GAP 64          /* a pause that ends a turn */
#define MEMORY 1875          /* one after which the talker is forgotten: 30 s, */
#define MEMORY_PER_BLOCK 250 /* or less if there was little talk */

/* Blocks that must reach a level for it to last. They are more than a shout fills. */
#define LASTING 6

void stapes_gate_start(stapes_gate *gate, const stapes_model *model) {
    uint32_t ticks = model->frontend.step_samples / TICK_SAMPLES;
    gate->step_ticks = (uint8_t)ticks;
    gate->late_ticks[1] = (uint8_t)(ticks * model->settled_steps);
    gate->late_ticks[2] = (uint8_t)(ticks * (model->settled_steps + stapes_model_lag(model)));
}

void stapes_gate_configure(stapes_gate *gate, uint32_t db) {
    if (!gate->margin) stapes_gate_reset(gate);
    gate->margin = (uint8_t)((db * 454 + 128) >> 8);
}

void stapes_gate_reset(stapes_gate *gate) {
    stapes_fill((uint8_t *)gate + offsetof(stapes_gate, idle), 0,
                sizeof *gate - offsetof(stapes_gate, idle));
    gate->quiet = UINT8_MAX;
}

static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static int32_t bar(const stapes_gate *gate) {
    int32_t height = larger(gate->talker + PEAK_HEADROOM - gate->margin, LOWEST_BAR);
    int32_t within_turn = gate->turn / 4 - TURN_RANGE;
    return gate->turn && within_turn < height ? larger(within_turn, height - HYSTERESIS) : height;
}

/* The highest level that so many blocks reach. */
static int32_t reached(const stapes_gate *gate, int blocks) {
    int32_t level = 0;
    for (int32_t bit = 128; bit; bit >>= 1) {
        int count = 0;
        for (int i = 0; i < STAPES_GATE_BLOCKS; i++) count += gate->peaks[i] >= level + bit;
        if (count >= blocks) level += bit;
    }
    return level;
}

static uint8_t talker_level(const stapes_gate *gate) {
    int32_t level = reached(gate, 2);
    int32_t most = gate->blocks < LASTING ? ORDINARY : reached(gate, LASTING) + MOST_ABOVE;
    return (uint8_t)(level < most ? level : most);
}

static void hear_speech(stapes_gate *gate, int32_t level) {
    if (gate->quiet == 0) {
        gate->turn = (uint16_t)larger(gate->turn, 4 * level);
        gate->idle = 0;
    }
    gate->block_peak = (uint8_t)larger(gate->block_peak, level);
    gate->block_ticks += gate->step_ticks;
    if (gate->block_ticks < BLOCK) return;
    gate->peaks[gate->next++ % STAPES_GATE_BLOCKS] = gate->block_peak;
    gate->blocks += gate->blocks < STAPES_GATE_BLOCKS;
    gate->talker = talker_level(gate);
    gate->block_ticks = gate->block_peak = 0;
}

void stapes_gate_step(stapes_gate *gate, int8_t cue, int8_t logits[3]) {
    const int32_t level = cue + 128, ticks = gate->step_ticks;
    if (level >= bar(gate)) gate->quiet = 0;
    else if (gate->quiet < UINT8_MAX - ticks) gate->quiet = (uint8_t)(gate->quiet + ticks);
    if (gate->quiet <= HOLD && logits[0] >= 0) hear_speech(gate, level);

    /* A late output also passes for a peak since its own step, which keeps a word's soft start. */
    for (int output = 0; output < 3; output++)
        if (gate->quiet > HOLD + gate->late_ticks[output]) logits[output] = INT8_MIN;

    gate->idle = (uint16_t)(gate->idle + ticks);
    gate->turn = (uint16_t)(gate->idle > TURN_GAP ? 0 : larger(gate->turn - ticks, 0));
    if (gate->idle >= MEMORY || gate->idle >= (gate->blocks + 1) * MEMORY_PER_BLOCK) {
        uint8_t quiet = gate->quiet;
        stapes_gate_reset(gate);
        gate->quiet = quiet;
    }
}
