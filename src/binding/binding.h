/* stapes._engine: the C engine for Python, on the stable ABI. src/stapes/_engine.pyi lists it. */
#ifndef STAPES_BINDING_H
#define STAPES_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "stapes.h"

/* Each sets a StapesError and returns NULL. */
PyObject *binding_refuse(const char *message);
#define binding_refuse_status(status) binding_refuse(stapes_status_text(status))

/* The model inside a capsule from load(), or NULL with an error set. */
const stapes_model *binding_model(PyObject *capsule);

/* Frees an instance of one of the two types below. */
void binding_free(PyObject *self);

extern PyType_Spec binding_scorer_spec;
extern PyType_Spec binding_segmenter_spec;

#endif
