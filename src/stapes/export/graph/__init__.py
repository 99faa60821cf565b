"""The detector as a graph of tensor operations, for the exports that do not run the C engine.

``twin`` joins a float frontend (``frontends`` chooses ``streaming``, ``frugal`` or ``window``) to
the network (``matrices`` with ``history``, or ``convolutions``). It is written once against
``tensors``, which ``onnx_operations`` and ``torch_operations`` implement. The ``tflite_*`` modules
write the integer network alone. Both read the model's layers through ``wiring``.
"""
