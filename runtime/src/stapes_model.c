/* The loader. The rest of the engine trusts whatever passes here. */
#include "stapes_layer.h"

#define MAGIC 0x53505453u /* "STPS" */
#define MAX_LAYERS 128
#define MAX_CHANNELS 1024
#define MAX_REACH 4095
#define MAX_SHIFT 30
#define MAX_SETTLED_STEPS 16
#define MAX_EVIDENCE (60 * STAPES_EVIDENCE_ONE)
#define MAX_STATE_BYTES (16ul << 20)

/* CRC-32 as in zlib. It runs once, so it goes without a table. */
static uint32_t checksum(const uint8_t *bytes, size_t size) {
    uint32_t crc = 0xFFFFFFFFu;
    while (size--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (0xEDB88320u & (0u - (crc & 1)));
    }
    return ~crc;
}

static stapes_status check_envelope(const uint8_t *bytes, size_t size) {
    const stapes_header *header;
    for (size_t i = 0; i < size && i < 4; i++)
        if (bytes[i] != (uint8_t)(MAGIC >> 8 * i)) return STAPES_NOT_A_MODEL;
    if (size < sizeof *header) return STAPES_TRUNCATED;
    if ((uintptr_t)bytes % STAPES_MODEL_ALIGNMENT) return STAPES_MISALIGNED;
    header = (const stapes_header *)(const void *)bytes;
    if (header->version > STAPES_FORMAT_VERSION) return STAPES_NEWER_FORMAT;
    if (size < header->size) return STAPES_TRUNCATED;
    if (size > header->size || size > STAPES_MAX_MODEL_BYTES) return STAPES_OVERSIZED;
    /* The checksum of any bytes followed by their own checksum is this constant. */
    if (checksum(bytes, size) != 0x2144DF1Cu) return STAPES_CORRUPT;
    if (header->layers > MAX_LAYERS) return STAPES_OVERSIZED;
    if (header->version == 0 || header->layers == 0 || size % 4 ||
        size < sizeof *header + header->layers * sizeof(stapes_row) + 4)
        return STAPES_MALFORMED;
    return STAPES_OK;
}

static stapes_status check_frontend(const stapes_header *header, const stapes_model *model) {
    static const uint8_t built[] = {[STAPES_STREAMING] = STAPES_WITH_STREAMING,
                                    [STAPES_WINDOW] = STAPES_WITH_WINDOW,
                                    [STAPES_FRUGAL] = STAPES_WITH_FRUGAL};
    if (header->version == 1 && header->frontend > STAPES_WINDOW) return STAPES_MALFORMED;
    if (header->frontend >= sizeof built) return STAPES_NEWER_FORMAT;
    if (!built[header->frontend]) return STAPES_UNSUPPORTED;
    if (stapes_frontend_size(&model->frontend) == 0) return STAPES_MALFORMED;
    if (header->version > 1 && header->features != stapes_frontend_features(&model->frontend))
        return STAPES_MALFORMED;
    return STAPES_OK;
}

static stapes_status check_timing(const stapes_model *model) {
    if (model->causal > 1 || model->settled_steps > (model->causal ? MAX_SETTLED_STEPS : 0) ||
        (model->causal && stapes_frontend_frames(&model->frontend) > 1))
        return STAPES_MALFORMED;
    if (model->second_look_weight == 0 || model->min_evidence > MAX_EVIDENCE ||
        (model->second_look_steps &&
         (model->settled_steps == 0 || model->second_look_steps <= model->settled_steps ||
          model->second_look_steps > STAPES_MAX_SECOND_LOOK_STEPS)))
        return STAPES_MALFORMED;
    if (!(model->causal ? STAPES_WITH_CAUSAL : STAPES_WITH_CENTRED) ||
        model->settled_steps > STAPES_MAX_SETTLED_STEPS)
        return STAPES_UNSUPPORTED;
    return STAPES_OK;
}

/* `pooled` is the first tensor that follows a mean, or 0 if there is none yet. */
static int row_fits(const stapes_row *rows, uint32_t features, uint32_t index, uint32_t pooled) {
    const stapes_row *row = &rows[index];
    if (row->channels == 0 || row->kind > STAPES_MEAN || (row->bits != 8 && row->bits != 4))
        return 0;
    if (row->kind >= STAPES_DEPTHWISE)
        return row->channels == stapes_channels(rows, features, index) && row->dilation != 0 &&
               (row->kind == STAPES_MEAN) == (row->argument == 0);
    if (row->kind == STAPES_POINTWISE) return 1;
    return row->argument >= pooled && row->argument <= index &&
           (row->kind == STAPES_DENSE_SKIP ||
            row->channels == stapes_channels(rows, features, row->argument));
}

static stapes_status check_layers(stapes_model *model) {
    const stapes_row *rows = stapes_rows(model->bytes);
    const uint8_t *data = stapes_arrays(model->bytes), *end = (const uint8_t *)rows;
    uint32_t features = (uint32_t)stapes_frontend_features(&model->frontend);
    uint32_t frames = (uint32_t)stapes_frontend_frames(&model->frontend), pooled = 0;

    model->macs_per_step = 0;
    for (uint32_t index = 0; index < model->layers; index++) {
        const stapes_row *row = &rows[index];
        uint32_t weight_bytes, size, terms;
        stapes_layer layer;

        if (!row_fits(rows, features, index, pooled)) return STAPES_MALFORMED;
        if (row->bits == 4 && !STAPES_WITH_INT4) return STAPES_UNSUPPORTED;
        if (row->kind == STAPES_DENSE_SKIP && !STAPES_WITH_DENSE) return STAPES_UNSUPPORTED;
        if (row->channels > MAX_CHANNELS) return STAPES_OVERSIZED;
        weight_bytes = stapes_measure_layer(&layer, rows, features, index);
        size = weight_bytes + layer.width * (row->kind == STAPES_ADD_SKIP ? 7 : 6);
        if (size > (size_t)(end - data)) return STAPES_MALFORMED;
        for (uint32_t i = 0; i < weight_bytes; i++)
            if (row->bits == 8 && data[4 * layer.width + i] == 0x80) return STAPES_MALFORMED;
        data += size;
        for (const uint8_t *shift = data - layer.width; shift < data; shift++)
            if (*shift > MAX_SHIFT) return STAPES_MALFORMED;

        terms = stapes_channels(rows, features, index);
        if (row->kind == STAPES_ADD_SKIP) terms += 1;
        if (row->kind == STAPES_DENSE_SKIP) terms += stapes_channels(rows, features, row->argument);
        if (row->kind == STAPES_DEPTHWISE) {
            terms = row->argument;
            if (stapes_reach(row) > MAX_REACH) return STAPES_OVERSIZED;
        }
        if (row->kind == STAPES_MEAN) {
            if (model->frontend.family != STAPES_WINDOW) return STAPES_MALFORMED;
            if (!pooled) pooled = index + 1;
            terms = frames;
            frames = 1;
        }
        model->macs_per_step += frames * terms * row->channels;
    }
    rows += model->layers - 1;
    if (data != end || frames != 1 || rows->zero_point != 0 ||
        rows->channels != 1 + !!model->settled_steps + !!model->second_look_steps)
        return STAPES_MALFORMED;
    return stapes_network_size(model) > MAX_STATE_BYTES ? STAPES_OVERSIZED : STAPES_OK;
}

stapes_status stapes_model_load(stapes_model *model, const void *bytes, size_t size) {
    const stapes_header *header;
    stapes_status status = check_envelope(bytes, size);
    if (status != STAPES_OK) return status;
    header = bytes;
    model->bytes = bytes;
    model->frontend.family = header->frontend;
    model->frontend.bands = header->bands;
    model->frontend.step_samples = header->step_samples;
    model->frontend.context_samples = header->context_samples;
    model->layers = header->layers;
    model->parameters = header->parameters;
    model->causal = header->version > 1 ? header->causal : header->frontend == STAPES_STREAMING;
    model->settled_steps = header->version > 1 ? header->settled_steps : 0;
    model->second_look_steps = header->version > 2 ? header->second_look_steps : 0;
    model->second_look_weight = header->version > 2 ? header->second_look_weight : 1;
    model->min_evidence = header->version > 2 ? header->min_evidence : 0;
    model->kernels = stapes_best_kernels();
    status = check_frontend(header, model);
    if (status == STAPES_OK) status = check_timing(model);
    return status == STAPES_OK ? check_layers(model) : status;
}
