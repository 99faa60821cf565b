/* _engine.Scorer: bytes and buffers, at any rate, to the highest probability of their channels. */
#include "binding.h"

#include <string.h>

#include "channels.h"

/* Below this many frames, handing the GIL over costs more than the work. */
#define UNLOCKED_FRAMES 2048
#define STACK_VALUES 4096

typedef struct {
    size_t channels;
    float limit;
    int byte_type;   /* the pcm_view type of samples that come as bytes */
    int interleaved; /* whether a flat array may hold frames of several channels */
} chunk_format;

typedef struct {
    PyObject_HEAD PyObject *model;
    channels *state;
    size_t size;
    chunk_format format;
    int busy;
} Scorer;

static void scorer_dealloc(PyObject *object) {
    Scorer *self = (Scorer *)object;
    PyMem_Free(self->state);
    Py_XDECREF(self->model);
    binding_free(object);
}

/* A scorer whose state is still to be filled in. */
static Scorer *allocate(PyTypeObject *type, PyObject *model, size_t size, chunk_format format) {
    Scorer *self = (Scorer *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->model = Py_NewRef(model);
    self->size = size;
    self->format = format;
    self->state = PyMem_Malloc(size);
    if (self->state) return self;
    Py_DECREF(self);
    return (Scorer *)PyErr_NoMemory();
}

static PyObject *scorer_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *capsule;
    unsigned int rate;
    int count, chosen;
    chunk_format format;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "OIiiCpf", &capsule, &rate, &count, &chosen, &format.byte_type,
                          &format.interleaved, &format.limit))
        return NULL;
    const stapes_model *model = binding_model(capsule);
    if (!model) return NULL;
    if (count < 1 || count > CHANNELS_MAX || chosen >= count ||
        !pcm_width((char)format.byte_type) || !(format.limit >= 1 && format.limit <= 127))
        return binding_refuse_status(STAPES_BAD_SETTING);
    format.channels = (size_t)count;

    const size_t first = chosen < 0 ? 0 : (size_t)chosen, scored = chosen < 0 ? format.channels : 1;
    Scorer *self = allocate(type, capsule, channels_size(model, rate, scored), format);
    if (!self) return NULL;
    const stapes_status status = channels_init(self->state, model, rate, first, scored);
    if (status == STAPES_OK) return (PyObject *)self;
    Py_DECREF(self);
    return binding_refuse_status(status);
}

static int refuse_if_busy(const Scorer *self) {
    if (self->busy) PyErr_SetString(PyExc_RuntimeError, "two threads are using one stream");
    return self->busy;
}

static PyObject *to_bytes(const uint16_t *codes, size_t steps, channels_output output) {
    const size_t count = CHANNELS_VALUES(output, steps);
    return PyBytes_FromStringAndSize((const char *)codes, (Py_ssize_t)(count * sizeof *codes));
}

/* Bytes of uint16 probabilities, or None with nothing changed if a float is out of range. */
static PyObject *score(Scorer *self, const pcm_view *pcm, channels_output output) {
    if (refuse_if_busy(self)) return NULL;
    int16_t few[STACK_VALUES];
    const size_t space = channels_workspace(self->state, pcm->count);
    const size_t values = space + 2 * channels_most_steps(self->state, pcm->count);
    int16_t *workspace = values <= STACK_VALUES ? few : PyMem_New(int16_t, values);
    if (!workspace) return PyErr_NoMemory();
    uint16_t *codes = (uint16_t *)workspace + space;

    self->busy = 1;
    PyThreadState *thread = pcm->count >= UNLOCKED_FRAMES ? PyEval_SaveThread() : NULL;
    const int valid = pcm_within(pcm, self->format.limit);
    const size_t steps = valid ? channels_push(self->state, pcm, workspace, output, codes) : 0;
    if (thread) PyEval_RestoreThread(thread);
    self->busy = 0;

    PyObject *result = valid ? to_bytes(codes, steps, output) : Py_NewRef(Py_None);
    if (workspace != few) PyMem_Free(workspace);
    return result;
}

/* Each of these views says whether the chunk holds whole frames of native samples. */

static int view_flat(const chunk_format *format, const char *first, size_t samples,
                     ptrdiff_t stride, char type, pcm_view *pcm) {
    const size_t frames = format->channels == 1 ? samples : samples / format->channels;
    *pcm = (pcm_view){first,  frames, format->channels, stride * (ptrdiff_t)format->channels,
                      stride, type};
    return frames * format->channels == samples;
}

static int view_bytes(const chunk_format *format, const char *first, size_t size, pcm_view *pcm) {
    const char type = (char)format->byte_type;
    const size_t width = pcm_width(type);
    return PY_LITTLE_ENDIAN && size % width == 0 &&
           view_flat(format, first, size / width, (ptrdiff_t)width, type, pcm);
}

static int view_array(const chunk_format *format, const Py_buffer *buffer, pcm_view *pcm) {
    const char *type = buffer->format ? buffer->format : "B";
    const int last = buffer->ndim - 1;
    if (*type == '=' || *type == '@') type++;
    if (!type[0] || type[1] || !strchr("hfd", type[0]) || !buffer->strides) return 0;
    if (buffer->ndim == 2 && (size_t)buffer->shape[1] == format->channels) {
        *pcm = (pcm_view){buffer->buf,        (size_t)buffer->shape[0], format->channels,
                          buffer->strides[0], buffer->strides[1],       type[0]};
        return 1;
    }
    return (buffer->ndim == 1 || (buffer->ndim == 2 && buffer->shape[0] == 1)) &&
           (format->channels == 1 || format->interleaved) &&
           view_flat(format, buffer->buf, (size_t)buffer->shape[last], buffer->strides[last],
                     type[0], pcm);
}

/* Returns None for anything that it cannot take as it is. Python then converts it, or says why
 * not, so that this path holds no messages. */
static PyObject *push(Scorer *self, PyObject *chunk, channels_output output) {
    const chunk_format *format = &self->format;
    pcm_view pcm;
    if (PyBytes_CheckExact(chunk))
        return view_bytes(format, PyBytes_AsString(chunk), (size_t)PyBytes_Size(chunk), &pcm)
                   ? score(self, &pcm, output)
                   : Py_NewRef(Py_None);

    Py_buffer buffer;
    if (PyObject_GetBuffer(chunk, &buffer, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return Py_NewRef(Py_None);
    }
    const int raw = (PyByteArray_Check(chunk) || PyMemoryView_Check(chunk)) &&
                    buffer.itemsize == 1 && PyBuffer_IsContiguous(&buffer, 'C');
    const int taken = raw ? view_bytes(format, buffer.buf, (size_t)buffer.len, &pcm)
                          : view_array(format, &buffer, &pcm);
    PyObject *result = taken ? score(self, &pcm, output) : Py_NewRef(Py_None);
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *scorer_push(PyObject *object, PyObject *chunk) {
    return push((Scorer *)object, chunk, CHANNELS_LIVE);
}

static PyObject *scorer_push_looks(PyObject *object, PyObject *chunk) {
    return push((Scorer *)object, chunk, CHANNELS_LOOKS);
}

static PyObject *scorer_finish(PyObject *object, PyObject *args) {
    Scorer *self = (Scorer *)object;
    uint16_t codes[2 * CHANNELS_FINISH_STEPS];
    unsigned long long lost;
    uint32_t tail;
    int looks;
    if (!PyArg_ParseTuple(args, "Kp", &lost, &looks) || refuse_if_busy(self)) return NULL;
    const channels_output output = looks ? CHANNELS_LOOKS : CHANNELS_LIVE;
    const size_t steps = channels_finish(self->state, lost, output, codes, &tail);
    return Py_BuildValue("Nk", to_bytes(codes, steps, output), (unsigned long)tail);
}

static PyObject *scorer_last_looks(PyObject *object, PyObject *unused) {
    Scorer *self = (Scorer *)object;
    uint16_t codes[STAPES_MAX_SECOND_LOOK_STEPS];
    const size_t steps = stapes_model_lag(binding_model(self->model));
    (void)unused;
    if (refuse_if_busy(self)) return NULL;
    for (size_t i = 0; i < steps; i++) codes[i] = channels_last_look(self->state);
    return to_bytes(codes, steps, CHANNELS_SETTLED);
}

static PyObject *scorer_reset(PyObject *object, PyObject *unused) {
    Scorer *self = (Scorer *)object;
    (void)unused;
    if (refuse_if_busy(self)) return NULL;
    channels_reset(self->state);
    return Py_NewRef(Py_None);
}

static PyObject *scorer_ignore_below(PyObject *object, PyObject *args) {
    Scorer *self = (Scorer *)object;
    unsigned int db;
    if (!PyArg_ParseTuple(args, "I", &db) || refuse_if_busy(self)) return NULL;
    const stapes_status status = channels_ignore_below(self->state, db);
    return status == STAPES_OK ? Py_NewRef(Py_None) : binding_refuse_status(status);
}

static PyObject *scorer_sleep(PyObject *object, PyObject *args) {
    Scorer *self = (Scorer *)object;
    int on;
    if (!PyArg_ParseTuple(args, "p", &on) || refuse_if_busy(self)) return NULL;
    const stapes_status status = channels_sleep(self->state, (uint32_t)on);
    return status == STAPES_OK ? Py_NewRef(Py_None) : binding_refuse_status(status);
}

static PyObject *scorer_asleep(PyObject *object, PyObject *unused) {
    Scorer *self = (Scorer *)object;
    (void)unused;
    return refuse_if_busy(self) ? NULL : PyBool_FromLong(channels_asleep(self->state));
}

static PyObject *scorer_probability(PyObject *object, PyObject *unused) {
    (void)unused;
    return PyFloat_FromDouble(((Scorer *)object)->state->newest / (double)STAPES_PROBABILITY_ONE);
}

static PyObject *scorer_deepcopy(PyObject *object, PyObject *memo) {
    const Scorer *self = (Scorer *)object;
    (void)memo;
    if (refuse_if_busy(self)) return NULL;
    Scorer *copy = allocate(Py_TYPE(object), self->model, self->size, self->format);
    if (copy) memcpy(copy->state, self->state, self->size);
    return (PyObject *)copy;
}

/* Mu-law or A-law bytes to bytes of int16. */
static PyObject *expand(PyObject *unused, PyObject *args) {
    const char *bytes;
    Py_ssize_t size;
    int type;
    (void)unused;
    if (!PyArg_ParseTuple(args, "y#C", &bytes, &size, &type)) return NULL;
    if (pcm_width((char)type) != 1) return binding_refuse_status(STAPES_BAD_SETTING);
    const pcm_view pcm = {bytes, (size_t)size, 1, 1, 1, (char)type};
    PyObject *result = PyByteArray_FromStringAndSize(NULL, 2 * size);
    if (result) pcm_read(&pcm, 0, 0, pcm.count, (void *)PyByteArray_AsString(result));
    return result;
}

static PyMethodDef methods[] = {
    {"push", scorer_push, METH_O, NULL},
    {"push_looks", scorer_push_looks, METH_O, NULL},
    {"finish", scorer_finish, METH_VARARGS, NULL},
    {"ignore_below", scorer_ignore_below, METH_VARARGS, NULL},
    {"sleep", scorer_sleep, METH_VARARGS, NULL},
    {"asleep", scorer_asleep, METH_NOARGS, NULL},
    {"last_looks", scorer_last_looks, METH_NOARGS, NULL},
    {"reset", scorer_reset, METH_NOARGS, NULL},
    {"probability", scorer_probability, METH_NOARGS, NULL},
    {"__deepcopy__", scorer_deepcopy, METH_O, NULL},
    {"expand", expand, METH_VARARGS | METH_STATIC, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)scorer_new},
    {Py_tp_dealloc, (void *)scorer_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec binding_scorer_spec = {"stapes._engine.Scorer", sizeof(Scorer), 0, Py_TPFLAGS_DEFAULT,
                                   slots};
