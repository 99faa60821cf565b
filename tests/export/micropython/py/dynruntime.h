/* A stand-in for MicroPython's interface to native modules, on CPython's. It frees nothing. Loaded
 * by ctypes, mpy_init() puts the module's functions into the dictionary that it is given. */
#include <Python.h>

typedef PyObject *mp_obj_t, mp_obj_fun_bc_t;
typedef Py_buffer mp_buffer_info_t;

#define mp_const_none Py_NewRef(Py_None)
#define mp_const_true Py_NewRef(Py_True)
#define mp_const_false Py_NewRef(Py_False)
#define m_malloc(size) memset(malloc(size), 0xA5, size)
#define mp_get_buffer_raise(object, buffer, access) PyObject_GetBuffer(object, buffer, PyBUF_SIMPLE)
#define mp_obj_get_int_truncated PyLong_AsUnsignedLongMask
#define mp_obj_list_append PyList_Append
#define mp_obj_new_bool PyBool_FromLong
#define mp_obj_new_int_from_uint PyLong_FromUnsignedLong
#define mp_obj_new_bytearray_by_ref(size, bytes) PyMemoryView_FromMemory((char *)(bytes), size, PyBUF_WRITE)
#define mp_obj_new_tuple(count, items) PyTuple_Pack(count, (items)[0], (items)[1], (items)[2])

#define FUNCTION(name, least, most, call)                                                          \
    PyObject *name##_call(PyObject *module, PyObject *const *given, Py_ssize_t count)              \
    {                                                                                              \
        return count < least || count > most ? (PyErr_BadArgument(), NULL) : call;                 \
    }                                                                                              \
    static PyMethodDef name = {#name, (PyCFunction)(void (*)(void))name##_call, METH_FASTCALL}
#define MP_DEFINE_CONST_FUN_OBJ_1(name, f) FUNCTION(name, 1, 1, f(given[0]))
#define MP_DEFINE_CONST_FUN_OBJ_2(name, f) FUNCTION(name, 2, 2, f(given[0], given[1]))
#define MP_DEFINE_CONST_FUN_OBJ_3(name, f) FUNCTION(name, 3, 3, f(given[0], given[1], given[2]))
#define MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(name, least, most, f)                                  \
    FUNCTION(name, least, most, f(count, (mp_obj_t *)given))

#define MP_DYNRUNTIME_INIT_ENTRY
#define MP_DYNRUNTIME_INIT_EXIT return mp_const_none;
#define MP_OBJ_FROM_PTR(method) PyCFunction_New(method, NULL)
#define mp_store_global(qstr, value) PyDict_SetItemString(self, &#qstr[strlen("MP_QSTR_")], value)
