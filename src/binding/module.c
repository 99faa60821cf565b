/* The module, and its functions: loading a model, and running a frontend alone. */
#include "binding.h"

#include <string.h>

#define CAPSULE_NAME "stapes.model"

PyObject *binding_refuse(const char *message) {
    PyObject *errors = PyImport_ImportModule("stapes.errors");
    PyObject *type = errors ? PyObject_GetAttrString(errors, "StapesError") : NULL;
    if (type) PyErr_SetString(type, message);
    Py_XDECREF(type);
    Py_XDECREF(errors);
    return NULL;
}

const stapes_model *binding_model(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, CAPSULE_NAME);
}

void binding_free(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static void free_model(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* The capsule owns the model and, after it, an aligned copy of the file. */
static PyObject *load(PyObject *module, PyObject *args) {
    const char *bytes;
    Py_ssize_t size;
    (void)module;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size)) return NULL;
    stapes_model *model = PyMem_Malloc(sizeof *model + (size_t)size);
    if (!model) return PyErr_NoMemory();
    memcpy(model + 1, bytes, (size_t)size);
    const stapes_status status = stapes_model_load(model, model + 1, (size_t)size);
    PyObject *capsule = status == STAPES_OK ? PyCapsule_New(model, CAPSULE_NAME, free_model)
                                            : binding_refuse_status(status);
    if (!capsule) {
        PyMem_Free(model);
        return NULL;
    }
    return Py_BuildValue("N(iiiiiiiiikkn)", capsule, model->frontend.family, model->frontend.bands,
                         model->frontend.step_samples, model->frontend.context_samples,
                         model->causal, model->min_evidence, model->settled_steps,
                         model->second_look_steps, model->second_look_weight,
                         (unsigned long)model->parameters, (unsigned long)model->macs_per_step,
                         (Py_ssize_t)stapes_detector_size(model));
}

/* As a segmenter holds them, with the end threshold worked out. */
static PyObject *default_settings(PyObject *module, PyObject *unused) {
    stapes_segmenter segmenter;
    const stapes_settings *s = &segmenter.settings;
    (void)module, (void)unused;
    stapes_segmenter_init(&segmenter, 1, NULL);
    return Py_BuildValue("iikkkkkiii", s->start_threshold, s->end_threshold,
                         (unsigned long)s->min_speech_samples,
                         (unsigned long)s->min_silence_samples, (unsigned long)s->pad_start_samples,
                         (unsigned long)s->pad_end_samples, (unsigned long)s->max_segment_samples,
                         s->min_evidence, s->ignore_below_db, s->sleep);
}

static int parse_frontend(PyObject *tuple, void *out) {
    stapes_frontend_settings *settings = out;
    if (!PyArg_ParseTuple(tuple, "HHHH", &settings->family, &settings->bands,
                          &settings->step_samples, &settings->context_samples))
        return 0;
    if (stapes_frontend_size(settings)) return 1;
    binding_refuse("the engine cannot run a frontend with these bands, step and context");
    return 0;
}

static PyObject *frontend_size(PyObject *module, PyObject *tuple) {
    stapes_frontend_settings settings;
    (void)module;
    if (!parse_frontend(tuple, &settings)) return NULL;
    return PyLong_FromSize_t(stapes_frontend_size(&settings));
}

static void run_frontend(stapes_frontend *frontend, const int16_t *samples, size_t count,
                         char *out, size_t step_bytes) {
    while (count > 0) {
        const int8_t *step;
        const size_t used = stapes_frontend_push(frontend, samples, count, &step);
        samples += used, count -= used;
        if (step) memcpy(out, step, step_bytes), out += step_bytes;
    }
}

/* `samples` is an aligned, contiguous int16 array. */
static PyObject *features(PyObject *module, PyObject *args) {
    stapes_frontend_settings settings;
    stapes_frontend *frontend;
    Py_buffer samples;
    PyObject *result = NULL;
    (void)module;
    if (!PyArg_ParseTuple(args, "O&y*", parse_frontend, &settings, &samples)) return NULL;

    const size_t count = (size_t)samples.len / sizeof(int16_t);
    const size_t step_bytes =
        stapes_frontend_frames(&settings) * stapes_frontend_features(&settings);
    const size_t size = stapes_frontend_size(&settings);
    void *memory = PyMem_Malloc(size);
    if (!memory) {
        PyErr_NoMemory();
    } else if (stapes_frontend_init(&frontend, memory, size, &settings, stapes_best_kernels())) {
        binding_refuse_status(STAPES_BAD_SETTING);
    } else {
        const size_t steps = count / settings.step_samples;
        result = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(steps * step_bytes));
    }
    if (result) {
        char *out = PyByteArray_AsString(result);
        PyThreadState *thread = PyEval_SaveThread();
        run_frontend(frontend, samples.buf, count, out, step_bytes);
        PyEval_RestoreThread(thread);
    }
    PyMem_Free(memory);
    PyBuffer_Release(&samples);
    return result;
}

static int add_type(PyObject *module, const char *name, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    const int status = PyModule_AddObjectRef(module, name, type);
    Py_XDECREF(type);
    return status;
}

static int fill_module(PyObject *module) {
    if (add_type(module, "Scorer", &binding_scorer_spec) < 0) return -1;
    if (add_type(module, "Segmenter", &binding_segmenter_spec) < 0) return -1;
    if (PyModule_AddIntConstant(module, "GATE_BYTES", STAPES_GATE_BYTES) < 0) return -1;
    if (PyModule_AddIntConstant(module, "SLEEP_BYTES", STAPES_SLEEP_BYTES) < 0) return -1;
    if (PyModule_AddIntConstant(module, "MAX_IGNORE_BELOW_DB", STAPES_MAX_IGNORE_BELOW_DB) < 0)
        return -1;
    return PyModule_AddIntConstant(module, "MAX_MODEL_BYTES", (long)STAPES_MAX_MODEL_BYTES);
}

static PyMethodDef functions[] = {
    {"load", load, METH_VARARGS, NULL},
    {"default_settings", default_settings, METH_NOARGS, NULL},
    {"frontend_size", frontend_size, METH_O, NULL},
    {"features", features, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)fill_module}, {0, NULL}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "stapes._engine", NULL, 0, functions, slots, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit__engine(void) { return PyModuleDef_Init(&definition); }
