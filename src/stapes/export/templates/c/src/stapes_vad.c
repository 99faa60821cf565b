#include "stapes_vad.h"

#include "stapes_platform.h"
#include "stapes_unchecked.h"

/* What stapes_model_load() would find. The export checked the file, so the firmware need not. */
static const stapes_model model = {
    .bytes = stapes_built_in_model.bytes,
    .frontend = {@frontend@},
    .layers = @layers@,
    .causal = @causal@,
    .settled_steps = STAPES_SETTLED_STEPS,
    .second_look_steps = @second_look_steps@,
    .second_look_weight = @second_look_weight@,
    .min_evidence = @model_evidence@,
};

stapes_status stapes_start(stapes_detector **detector, stapes_memory *memory)
{
    if (memory == NULL) return STAPES_SMALL_MEMORY;
    stapes_fill(memory, 0, sizeof *memory);
    *detector = (stapes_detector *)(void *)memory;
    stapes_detector_start(*detector, sizeof *memory, &model);
    return STAPES_OK;
}

const stapes_model_file stapes_built_in_model = {{
@model_array@
}};
