"""through_dlsym.py HIP CODE_OBJECT: a kernel and a copy, by a program that is not linked to HIP."""

import ctypes
import sys

hip = ctypes.CDLL(sys.argv[1])
module, kernel, gpu, pinned = (ctypes.c_void_p() for _ in range(4))
size = ctypes.c_size_t(4 << 20)
no_arguments = (ctypes.c_void_p * 1)()
results = [
    hip.hipModuleLoad(ctypes.byref(module), sys.argv[2].encode()),
    hip.hipModuleGetFunction(ctypes.byref(kernel), module, b"idle"),
    hip.hipModuleLaunchKernel(kernel, 77, 1, 1, 1, 1, 1, 0, None, no_arguments, None),
    hip.hipMalloc(ctypes.byref(gpu), size),
    hip.hipHostMalloc(ctypes.byref(pinned), size, 0),
    hip.hipMemcpy(gpu, pinned, size, 1),
    hip.hipDeviceSynchronize(),
]
sys.exit(max(results))
