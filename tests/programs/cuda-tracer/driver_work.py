"""A copy, a memset and 100 kernels through the driver alone, so that any CUPTI can follow them."""
import ctypes

PTX = b".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry idle() { ret; }\n"
driver = ctypes.CDLL("libcuda.so.1")
context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))


def call(name: str, *arguments: object) -> None:
    result = getattr(driver, name)(*arguments)
    assert result == 0, (name, result)


call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", ctypes.byref(module), PTX)
call("cuModuleGetFunction", ctypes.byref(kernel), module, b"idle")
call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(4096))
call("cuMemcpyHtoD_v2", memory, bytes(4096), ctypes.c_size_t(4096))
call("cuMemsetD8_v2", memory, 7, ctypes.c_size_t(1024))
for _ in range(100):
    call("cuLaunchKernel", kernel, 2, 3, 4, 5, 6, 7, 0, None, None, None)
call("cuCtxSynchronize")
