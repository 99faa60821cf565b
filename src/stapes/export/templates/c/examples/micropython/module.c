/* The native half of the MicroPython module. stapes_wrapper.py is its only caller: that checks the
 * arguments, keeps the state, and raises the errors. Both become one .mpy file. */
#include "py/dynruntime.h"

#include "stapes_input.h"
#include "stapes_vad.h"

#define BLOCK_SAMPLES 128

/* It lies in a bytearray, which is aligned and never moves. A resampler follows, if one is needed. */
typedef struct {
    stapes_memory memory;
    stapes_detector *detector;
    stapes_input *resampler;
    stapes_input_settings source;
    uint16_t probability;
} state;

#define STATE_BYTES ((sizeof(state) + 7) / 8 * 8)

#ifdef NO_C_LIBRARY
void *memcpy(void *to, const void *from, size_t count) { return mp_fun_table.memmove_(to, from, count); }
void *memmove(void *to, const void *from, size_t count) { return mp_fun_table.memmove_(to, from, count); }
void *memset(void *to, int value, size_t count) { return mp_fun_table.memset_(to, value, count); }
#endif

static state *state_in(mp_obj_t bytes)
{
    mp_buffer_info_t buffer;
    mp_get_buffer_raise(bytes, &buffer, MP_BUFFER_WRITE);
    return buffer.buf;
}

static uint32_t number(mp_obj_t value) { return (uint32_t)mp_obj_get_int_truncated(value); }

/* Appends (kind, the sample's high word, its low word) for each event. */
static void collect(state *self, const stapes_result *result, mp_obj_t events)
{
    self->probability = result->probability;
    for (int i = 0; i < result->event_count; i++) {
        const stapes_event *event = &result->events[i];
        mp_obj_t fields[3];
        fields[0] = mp_obj_new_int_from_uint(event->kind);
        fields[1] = mp_obj_new_int_from_uint((uint32_t)(event->sample >> 32));
        fields[2] = mp_obj_new_int_from_uint((uint32_t)event->sample);
        mp_obj_list_append(events, mp_obj_new_tuple(3, fields));
    }
}

static void detect(state *self, const int16_t *samples, size_t count, mp_obj_t events)
{
    for (size_t done = 0; done < count;) {
        stapes_result result;
        done += stapes_detector_push(self->detector, samples + done, count - done, &result);
        collect(self, &result, events);
    }
}

static void empty_resampler(state *self, mp_obj_t events)
{
    int16_t samples[STAPES_INPUT_MIN_ROOM];
    if (self->resampler) detect(self, samples, stapes_input_flush(self->resampler, samples), events);
}

/* _start(sample_rate, encoding, gain, channels, channel): the state, or None for a bad source. */
static mp_obj_t start(size_t count, const mp_obj_t *arguments)
{
    stapes_input_settings source = stapes_input_defaults(number(arguments[0]));
    int direct = source.sample_rate == STAPES_SAMPLE_RATE;
    int frugal_8khz = STAPES_TAKES_8KHZ && source.sample_rate == 8000;
    size_t extra;
    state *self;
    (void)count;

    source.encoding = (uint16_t)number(arguments[1]);
    source.gain = (uint16_t)number(arguments[2]);
    source.channels = (uint16_t)number(arguments[3]);
    source.channel = (uint16_t)number(arguments[4]);
    extra = stapes_input_size(&source);
    if (extra == 0) return mp_const_none;
    if (direct || frugal_8khz) extra = 0;

    self = m_malloc(STATE_BYTES + extra);
    self->source = source;
    self->resampler = NULL;
    self->probability = 0;
    stapes_start(&self->detector, &self->memory);
    if (frugal_8khz) stapes_detector_take_8khz(self->detector);
    if (extra) stapes_input_init(&self->resampler, (uint8_t *)self + STATE_BYTES, extra, &source);
    return mp_obj_new_bytearray_by_ref(STATE_BYTES + extra, self);
}

/* _configure(state, the settings in the order below): whether they were accepted. */
static mp_obj_t configure(size_t count, const mp_obj_t *arguments)
{
    stapes_detector *detector = state_in(arguments[0])->detector;
    stapes_settings settings = stapes_default_settings();
    (void)count;

    settings.start_threshold = (uint16_t)number(arguments[1]);
    settings.end_threshold = (uint16_t)number(arguments[2]);
    settings.min_speech_samples = number(arguments[3]);
    settings.min_silence_samples = number(arguments[4]);
    settings.pad_start_samples = number(arguments[5]);
    settings.pad_end_samples = number(arguments[6]);
    settings.max_segment_samples = number(arguments[7]);
    settings.min_evidence = (uint16_t)number(arguments[8]);
    settings.ignore_below_db = (uint8_t)number(arguments[9]);
    settings.sleep = (uint8_t)number(arguments[10]);
    return mp_obj_new_bool(stapes_detector_configure(detector, &settings) == STAPES_OK);
}

/* _push(state, audio, events): False, with nothing taken, unless the audio is whole aligned frames. */
static mp_obj_t push(mp_obj_t bytes, mp_obj_t audio, mp_obj_t events)
{
    state *self = state_in(bytes);
    const uint16_t encoding = self->source.encoding;
    const size_t sample_bytes = encoding == STAPES_PCM32 ? 4 : encoding == STAPES_PCM16 ? 2 : 1;
    const size_t frame_bytes = sample_bytes * self->source.channels;
    mp_buffer_info_t buffer;
    const void *frames;

    mp_get_buffer_raise(audio, &buffer, MP_BUFFER_READ);
    if (buffer.len % frame_bytes || (uintptr_t)buffer.buf % sample_bytes) return mp_const_false;
    frames = buffer.buf;
    for (size_t left = buffer.len / frame_bytes, made; left > 0;) {
        int16_t samples[BLOCK_SAMPLES];
        if (self->resampler) {
            made = stapes_input_push(self->resampler, &frames, &left, samples, BLOCK_SAMPLES);
        } else {
            made = left < BLOCK_SAMPLES ? left : BLOCK_SAMPLES;
            stapes_input_decode(&self->source, frames, made, samples);
            frames = (const uint8_t *)frames + made * frame_bytes;
            left -= made;
        }
        detect(self, samples, made, events);
    }
    return mp_const_true;
}

/* _drop(state, samples at 16 kHz, events) */
static mp_obj_t drop(mp_obj_t bytes, mp_obj_t samples, mp_obj_t events)
{
    state *self = state_in(bytes);
    stapes_result result;
    empty_resampler(self, events);
    stapes_detector_drop(self->detector, number(samples), &result);
    collect(self, &result, events);
    return mp_const_none;
}

/* _flush(state, events) */
static mp_obj_t flush(mp_obj_t bytes, mp_obj_t events)
{
    state *self = state_in(bytes);
    stapes_result result;
    empty_resampler(self, events);
    stapes_detector_flush(self->detector, &result);
    collect(self, &result, events);
    return mp_const_none;
}

static mp_obj_t probability(mp_obj_t bytes)
{
    return mp_obj_new_int_from_uint(state_in(bytes)->probability);
}

static mp_obj_t asleep(mp_obj_t bytes)
{
    return mp_obj_new_bool(stapes_detector_asleep(state_in(bytes)->detector));
}

static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(start_object, 5, 5, start);
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(configure_object, 11, 11, configure);
static MP_DEFINE_CONST_FUN_OBJ_3(push_object, push);
static MP_DEFINE_CONST_FUN_OBJ_3(drop_object, drop);
static MP_DEFINE_CONST_FUN_OBJ_2(flush_object, flush);
static MP_DEFINE_CONST_FUN_OBJ_1(probability_object, probability);
static MP_DEFINE_CONST_FUN_OBJ_1(asleep_object, asleep);

mp_obj_t mpy_init(mp_obj_fun_bc_t *self, size_t n_args, size_t n_kw, mp_obj_t *args)
{
    MP_DYNRUNTIME_INIT_ENTRY
    mp_store_global(MP_QSTR__start, MP_OBJ_FROM_PTR(&start_object));
    mp_store_global(MP_QSTR__configure, MP_OBJ_FROM_PTR(&configure_object));
    mp_store_global(MP_QSTR__push, MP_OBJ_FROM_PTR(&push_object));
    mp_store_global(MP_QSTR__drop, MP_OBJ_FROM_PTR(&drop_object));
    mp_store_global(MP_QSTR__flush, MP_OBJ_FROM_PTR(&flush_object));
    mp_store_global(MP_QSTR__probability, MP_OBJ_FROM_PTR(&probability_object));
    mp_store_global(MP_QSTR__asleep, MP_OBJ_FROM_PTR(&asleep_object));
    MP_DYNRUNTIME_INIT_EXIT
}
