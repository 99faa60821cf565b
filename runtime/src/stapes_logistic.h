#ifndef STAPES_LOGISTIC_H
#define STAPES_LOGISTIC_H

#include "stapes.h"

/* The probability at each logit from 0 down to -128. */
extern const uint16_t stapes_logistic[129];

#endif
