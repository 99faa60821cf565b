/* What each *_init() does once it has checked its memory. An export's stapes_start() comes straight
 * here, as its sizes are known when it is compiled. The memory is zeroed, and `size` is the
 * state's.
 */
#ifndef STAPES_UNCHECKED_H
#define STAPES_UNCHECKED_H

#include "stapes.h"

void stapes_detector_start(stapes_detector *detector, size_t size, const stapes_model *model);
void stapes_scorer_start(stapes_scorer *scorer, size_t size, const stapes_model *model);
void stapes_network_start(stapes_network *network, const stapes_model *model);
void stapes_segmenter_start(stapes_segmenter *segmenter, uint32_t step_samples);

#endif
