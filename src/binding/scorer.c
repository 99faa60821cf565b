/* _engine.Scorer: 16 kHz audio of any number of channels to the highest probability per step. */
#include "binding.h"

#include <string.h>

#include "pcm.h"

#define MAX_CHANNELS 64
#define BLOCK_SAMPLES 4096
#define MAX_BLOCK_STEPS (BLOCK_SAMPLES / 160 + 1)
/* Below this, handing the GIL over costs more than the work. */
#define UNLOCKED_SAMPLES 2048

typedef struct {
    PyObject_HEAD
    PyObject *model;
    size_t channels, step_samples;
    float limit;
    int busy;
    char *memory;
    stapes_scorer *scorers[MAX_CHANNELS];
    /* A channel that has so far equalled the first is not scored: most stereo is dual mono. */
    unsigned char distinct[MAX_CHANNELS];
    int16_t *blocks; /* [channels][BLOCK_SAMPLES] */
} Scorer;

static void scorer_dealloc(PyObject *object) {
    Scorer *self = (Scorer *)object;
    PyMem_Free(self->memory);
    Py_XDECREF(self->model);
    binding_free(object);
}

static PyObject *scorer_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *capsule;
    Py_ssize_t channels;
    float limit;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "Onf", &capsule, &channels, &limit)) return NULL;
    const stapes_model *model = binding_model(capsule);
    if (!model) return NULL;
    if (channels < 1 || channels > MAX_CHANNELS || !(limit >= 1 && limit <= 127))
        return binding_refuse_status(STAPES_BAD_SETTING);

    Scorer *self = (Scorer *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->model = Py_NewRef(capsule);
    self->channels = (size_t)channels;
    self->step_samples = model->frontend.step_samples;
    self->limit = limit;
    self->distinct[0] = 1;

    const size_t size = (stapes_scorer_size(model) + 63) / 64 * 64;
    self->memory = PyMem_Malloc(self->channels * (size + BLOCK_SAMPLES * sizeof(int16_t)));
    if (!self->memory) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    self->blocks = (void *)(self->memory + self->channels * size);
    for (size_t c = 0; c < self->channels; c++) {
        stapes_status status =
            stapes_scorer_init(&self->scorers[c], self->memory + c * size, size, model);
        if (status != STAPES_OK) {
            Py_DECREF(self);
            return binding_refuse_status(status);
        }
    }
    return (PyObject *)self;
}

static size_t score_block(Scorer *self, const pcm_view *pcm, size_t start, size_t count,
                          uint16_t *out) {
    for (size_t c = 0; c < self->channels; c++) {
        int16_t *block = self->blocks + c * BLOCK_SAMPLES;
        pcm_read(pcm, c, start, count, block);
        if (!self->distinct[c] && memcmp(block, self->blocks, count * sizeof *block) != 0) {
            stapes_scorer_copy(self->scorers[c], self->scorers[0]);
            self->distinct[c] = 1;
        }
    }
    const size_t steps = stapes_scorer_push(self->scorers[0], self->blocks, count, out);
    for (size_t c = 1; c < self->channels; c++) {
        uint16_t other[MAX_BLOCK_STEPS];
        if (!self->distinct[c]) continue;
        stapes_scorer_push(self->scorers[c], self->blocks + c * BLOCK_SAMPLES, count, other);
        for (size_t i = 0; i < steps; i++) out[i] = other[i] > out[i] ? other[i] : out[i];
    }
    return steps;
}

/* Bytes of uint16 probabilities, or None with nothing changed if a float is out of range. */
static PyObject *score(Scorer *self, const pcm_view *pcm) {
    const size_t steps = (stapes_scorer_pending(self->scorers[0]) + pcm->count) / self->step_samples;
    PyObject *result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(steps * sizeof(uint16_t)));
    if (!result) return NULL;
    uint16_t *out = (void *)PyBytes_AsString(result);

    self->busy = 1;
    PyThreadState *thread = pcm->count >= UNLOCKED_SAMPLES ? PyEval_SaveThread() : NULL;
    const int valid = pcm_within(pcm, self->limit);
    for (size_t start = 0; valid && start < pcm->count; start += BLOCK_SAMPLES) {
        const size_t left = pcm->count - start;
        out += score_block(self, pcm, start, left < BLOCK_SAMPLES ? left : BLOCK_SAMPLES, out);
    }
    if (thread) PyEval_RestoreThread(thread);
    self->busy = 0;

    if (valid) return result;
    Py_DECREF(result);
    return Py_NewRef(Py_None);
}

static int refuse_if_busy(const Scorer *self) {
    if (self->busy) PyErr_SetString(PyExc_RuntimeError, "two threads are using one stream");
    return self->busy;
}

/* Whether the buffer holds native samples, shaped for this scorer. */
static int view_buffer(const Scorer *self, const Py_buffer *buffer, pcm_view *pcm) {
    const char *format = buffer->format ? buffer->format : "B";
    if (*format == '=' || *format == '@') format++;
    if (!format[0] || format[1] || !strchr("hfd", format[0]) || !buffer->strides) return 0;
    if (buffer->ndim != 1 && buffer->ndim != 2) return 0;
    pcm->type = format[0];
    pcm->first = buffer->buf;
    pcm->count = (size_t)buffer->shape[0];
    pcm->channels = buffer->ndim == 2 ? (size_t)buffer->shape[1] : 1;
    pcm->sample_stride = buffer->strides[0];
    pcm->channel_stride = buffer->ndim == 2 ? buffer->strides[1] : 0;
    return pcm->channels == self->channels;
}

/* Returns None for anything that it cannot take as it is. Python then converts it, or says why
 * not, so that this path holds no policy and no messages. */
static PyObject *scorer_push(PyObject *object, PyObject *chunk) {
    Scorer *self = (Scorer *)object;
    if (refuse_if_busy(self)) return NULL;

    if (PY_LITTLE_ENDIAN && PyBytes_CheckExact(chunk)) {
        const size_t size = (size_t)PyBytes_Size(chunk), width = 2 * self->channels;
        const pcm_view pcm = {
            PyBytes_AsString(chunk), size / width, self->channels, (ptrdiff_t)width, 2, 'h'};
        return size % width ? Py_NewRef(Py_None) : score(self, &pcm);
    }

    Py_buffer buffer;
    pcm_view pcm;
    if (PyObject_GetBuffer(chunk, &buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return Py_NewRef(Py_None);
    }
    PyObject *result = view_buffer(self, &buffer, &pcm) ? score(self, &pcm) : Py_NewRef(Py_None);
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *scorer_drop(PyObject *object, PyObject *count) {
    Scorer *self = (Scorer *)object;
    const unsigned long long samples = PyLong_AsUnsignedLongLong(count);
    if (PyErr_Occurred() || refuse_if_busy(self)) return NULL;
    for (size_t c = 0; c < self->channels; c++) stapes_scorer_drop(self->scorers[c], samples);
    return Py_NewRef(Py_None);
}

static PyObject *scorer_reset(PyObject *object, PyObject *unused) {
    Scorer *self = (Scorer *)object;
    (void)unused;
    if (refuse_if_busy(self)) return NULL;
    stapes_scorer_reset(self->scorers[0]);
    memset(self->distinct + 1, 0, MAX_CHANNELS - 1);
    return Py_NewRef(Py_None);
}

static PyObject *scorer_pending(PyObject *object, PyObject *unused) {
    Scorer *self = (Scorer *)object;
    (void)unused;
    if (refuse_if_busy(self)) return NULL;
    return PyLong_FromUnsignedLong(stapes_scorer_pending(self->scorers[0]));
}

static PyMethodDef methods[] = {
    {"push", scorer_push, METH_O, NULL},
    {"drop", scorer_drop, METH_O, NULL},
    {"reset", scorer_reset, METH_NOARGS, NULL},
    {"pending", scorer_pending, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)scorer_new},
    {Py_tp_dealloc, (void *)scorer_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec binding_scorer_spec = {
    "stapes._engine.Scorer", sizeof(Scorer), 0, Py_TPFLAGS_DEFAULT, slots};
