"""Starts CUDA's driver twice, prints its answers, and exits with 3."""
import ctypes
import sys

driver = ctypes.CDLL("libcuda.so.1")
count = ctypes.c_int(-1)
print(driver.cuInit(0), driver.cuInit(0), driver.cuDeviceGetCount(ctypes.byref(count)), count.value)
sys.exit(3)
