/* _engine.Segmenter: uint16 probabilities to a list of (kind, sample) events. */
#include "binding.h"

#include <string.h>

typedef struct {
    PyObject_HEAD stapes_segmenter state;
} Segmenter;

static int parse_settings(PyObject *tuple, void *out) {
    stapes_settings *settings = out;
    unsigned int speech, silence, before, after, longest;
    *settings = stapes_default_settings();
    if (!PyArg_ParseTuple(tuple, "HHIIIIIHbb", &settings->start_threshold, &settings->end_threshold,
                          &speech, &silence, &before, &after, &longest, &settings->min_evidence,
                          &settings->ignore_below_db, &settings->sleep))
        return 0;
    settings->min_speech_samples = speech;
    settings->min_silence_samples = silence;
    settings->pad_start_samples = before;
    settings->pad_end_samples = after;
    settings->max_segment_samples = longest;
    return 1;
}

static PyObject *segmenter_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    unsigned int step_samples;
    uint8_t lag_steps = 0, weight = 1;
    uint16_t min_evidence = 0;
    stapes_settings settings;
    stapes_segmenter state;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "IO&|bbH", &step_samples, parse_settings, &settings, &lag_steps,
                          &weight, &min_evidence))
        return NULL;
    const stapes_status status = stapes_segmenter_init(&state, step_samples, &settings);
    if (status != STAPES_OK) return binding_refuse_status(status);
    stapes_segmenter_expect(&state, lag_steps, weight, min_evidence);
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

/* Each step is `values` probabilities: the settled one, and then any second look. If `steps` is a
 * list, it gains the index of the step that gave each event. */
static PyObject *push(Segmenter *self, PyObject *codes, size_t values, PyObject *steps) {
    const Py_ssize_t width = 2 * (Py_ssize_t)values;
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(codes, &bytes, &size) < 0) return NULL;
    PyObject *list = PyList_New(0);
    for (Py_ssize_t at = 0; list && at + width <= size; at += width) {
        stapes_event events[STAPES_MAX_EVENTS];
        uint16_t looks[2] = {0, 0};
        memcpy(looks, bytes + at, 2);
        if (values == 2) memcpy(looks + 1, bytes + at + 2, 2);
        size_t count = stapes_segmenter_push_looks(&self->state, looks[0], looks[1], events);
        list = extend(list, events, count);
        while (steps && list && count--) {
            PyObject *index = PyLong_FromSsize_t(at / width);
            if (!index || PyList_Append(steps, index) < 0) Py_CLEAR(list);
            Py_XDECREF(index);
        }
    }
    return list;
}

static PyObject *segmenter_push(PyObject *object, PyObject *codes) {
    return push((Segmenter *)object, codes, 1, NULL);
}

static PyObject *segmenter_push_looks(PyObject *object, PyObject *codes) {
    return push((Segmenter *)object, codes, 2, NULL);
}

static PyObject *segmenter_trace(PyObject *object, PyObject *codes) {
    PyObject *steps = PyList_New(0);
    return steps ? Py_BuildValue("NN", push((Segmenter *)object, codes, 2, steps), steps) : NULL;
}

static PyObject *segmenter_waits(PyObject *object, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(stapes_segmenter_waits(&((Segmenter *)object)->state));
}

static PyObject *segmenter_last_looks(PyObject *object, PyObject *codes) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(codes, &bytes, &size) < 0) return NULL;
    for (Py_ssize_t at = 0; at + 2 <= size; at += 2) {
        uint16_t look;
        memcpy(&look, bytes + at, 2);
        stapes_segmenter_last_look(&((Segmenter *)object)->state, look);
    }
    return Py_NewRef(Py_None);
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
    {"push_looks", segmenter_push_looks, METH_O, NULL},
    {"trace", segmenter_trace, METH_O, NULL},
    {"waits", segmenter_waits, METH_NOARGS, NULL},
    {"last_looks", segmenter_last_looks, METH_O, NULL},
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
