#include "stapes_logistic.h"

uint16_t stapes_probability(int8_t logit) {
    if (logit <= 0) return stapes_logistic[-logit];
    return (uint16_t)(STAPES_PROBABILITY_ONE - stapes_logistic[logit]);
}
