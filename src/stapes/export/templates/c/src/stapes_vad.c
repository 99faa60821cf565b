#include "stapes_vad.h"

stapes_status stapes_start(stapes_detector **detector, stapes_memory *memory)
{
    stapes_model model;
    stapes_status status =
        stapes_model_load(&model, stapes_built_in_model.bytes, STAPES_MODEL_BYTES);
    if (status != STAPES_OK) return status;
    return stapes_detector_init(detector, memory, sizeof *memory, &model);
}

const stapes_model_file stapes_built_in_model = {{
@model_array@
}};
