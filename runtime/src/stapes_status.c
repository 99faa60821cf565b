#include "stapes.h"

const char *stapes_status_text(stapes_status status) {
    switch (status) {
    case STAPES_OK: return "no error";
    case STAPES_NOT_A_MODEL: return "this is not a Stapes model file";
    case STAPES_TRUNCATED: return "the model file is cut short";
    case STAPES_OVERSIZED: return "the model file is too large";
    case STAPES_CORRUPT: return "the model file is corrupt";
    case STAPES_NEWER_FORMAT: return "the model file needs a newer Stapes";
    case STAPES_MALFORMED: return "the model file is malformed";
    case STAPES_UNSUPPORTED: return "this build of the engine cannot run the model";
    case STAPES_MISALIGNED: return "the memory is not aligned";
    case STAPES_SMALL_MEMORY: return "the memory is too small";
    case STAPES_BAD_SETTING: return "a setting is out of range";
    }
    return "unknown status";
}
