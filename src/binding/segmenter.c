/* _engine.Segmenter: uint16 probabilities to a list of (kind, sample) events. */
#include "binding.h"

#include <string.h>

typedef struct {
    PyObject_HEAD stapes_segmenter state;
} Segmenter;

static int parse_settings(PyObject *tuple, void *out) {
    stapes_settings *settings = out;
    unsigned int speech, silence, pad, longest;
    if (!PyArg_ParseTuple(tuple, "HHIIII", &settings->start_threshold, &settings->end_threshold,
                          &speech, &silence, &pad, &longest))
        return 0;
    settings->min_speech_samples = speech;
    settings->min_silence_samples = silence;
    settings->pad_samples = pad;
    settings->max_segment_samples = longest;
    return 1;
}

static PyObject *segmenter_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    unsigned int step_samples;
    stapes_settings settings;
    stapes_segmenter state;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "IO&", &step_samples, parse_settings, &settings)) return NULL;
    const stapes_status status = stapes_segmenter_init(&state, step_samples, &settings);
    if (status != STAPES_OK) return binding_refuse_status(status);
    Segmenter *self = (Segmenter *)PyType_GenericAlloc(type, 0);
    if (self) self->state = state;
    return (PyObject *)self;
}

/* Returns the list, or frees it and returns NULL. */
static PyObject *extend(PyObject *list, const stapes_event *events, size_t count) {
    for (size_t i = 0; list && i < count; i++) {
        PyObject *pair =
            Py_BuildValue("iK", (int)events[i].kind, (unsigned long long)events[i].sample);
        if (!pair || PyList_Append(list, pair) < 0) Py_CLEAR(list);
        Py_XDECREF(pair);
    }
    return list;
}

static PyObject *segmenter_push(PyObject *object, PyObject *codes) {
    Segmenter *self = (Segmenter *)object;
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(codes, &bytes, &size) < 0) return NULL;
    PyObject *list = PyList_New(0);
    for (Py_ssize_t at = 0; list && at + 2 <= size; at += 2) {
        stapes_event events[STAPES_MAX_EVENTS];
        uint16_t probability;
        memcpy(&probability, bytes + at, 2);
        list = extend(list, events, stapes_segmenter_push(&self->state, probability, events));
    }
    return list;
}

static PyObject *segmenter_drop(PyObject *object, PyObject *count) {
    stapes_event events[STAPES_MAX_EVENTS];
    const unsigned long long samples = PyLong_AsUnsignedLongLong(count);
    if (PyErr_Occurred()) return NULL;
    return extend(PyList_New(0), events,
                  stapes_segmenter_drop(&((Segmenter *)object)->state, samples, events));
}

static PyObject *segmenter_flush(PyObject *object, PyObject *count) {
    stapes_event events[STAPES_MAX_EVENTS];
    const uint32_t tail = (uint32_t)PyLong_AsUnsignedLong(count);
    if (PyErr_Occurred()) return NULL;
    return extend(PyList_New(0), events,
                  stapes_segmenter_flush(&((Segmenter *)object)->state, tail, events));
}

static PyObject *segmenter_configure(PyObject *object, PyObject *tuple) {
    stapes_settings settings;
    if (!parse_settings(tuple, &settings)) return NULL;
    const stapes_status status =
        stapes_segmenter_configure(&((Segmenter *)object)->state, &settings);
    return status == STAPES_OK ? Py_NewRef(Py_None) : binding_refuse_status(status);
}

static PyObject *segmenter_reset(PyObject *object, PyObject *first) {
    Segmenter *self = (Segmenter *)object;
    const unsigned long long sample = PyLong_AsUnsignedLongLong(first);
    if (PyErr_Occurred()) return NULL;
    stapes_segmenter_reset(&self->state, sample);
    return Py_NewRef(Py_None);
}

static PyObject *segmenter_horizon(PyObject *object, PyObject *unused) {
    (void)unused;
    return PyLong_FromUnsignedLongLong(stapes_segmenter_horizon(&((Segmenter *)object)->state));
}

static PyObject *segmenter_deepcopy(PyObject *object, PyObject *memo) {
    Segmenter *copy = (Segmenter *)PyType_GenericAlloc(Py_TYPE(object), 0);
    (void)memo;
    if (copy) copy->state = ((Segmenter *)object)->state;
    return (PyObject *)copy;
}

static PyMethodDef methods[] = {
    {"push", segmenter_push, METH_O, NULL},
    {"drop", segmenter_drop, METH_O, NULL},
    {"flush", segmenter_flush, METH_O, NULL},
    {"configure", segmenter_configure, METH_O, NULL},
    {"reset", segmenter_reset, METH_O, NULL},
    {"horizon", segmenter_horizon, METH_NOARGS, NULL},
    {"__deepcopy__", segmenter_deepcopy, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)segmenter_new},
    {Py_tp_dealloc, (void *)binding_free},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec binding_segmenter_spec = {"stapes._engine.Segmenter", sizeof(Segmenter), 0,
                                      Py_TPFLAGS_DEFAULT, slots};
