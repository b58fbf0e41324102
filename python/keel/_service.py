"""Finds the markers of whichever Keel is profiling this process, as keel/markers.h does for C."""

from __future__ import annotations

import ctypes
from ctypes import PYFUNCTYPE, c_char_p, c_double, c_int, c_uint32, c_uint64

SERVICE_NAME = b"keel.markers/1"


class Markers(ctypes.Structure):
    """struct keel_markers.

    PYFUNCTYPE keeps the GIL during a call. Releasing it would let a marker switch threads.
    """

    _fields_ = [
        ("size", c_uint32),
        ("mark", PYFUNCTYPE(None, c_char_p)),
        ("range_push", PYFUNCTYPE(None, c_char_p)),
        ("range_pop", PYFUNCTYPE(None)),
        ("range_start", PYFUNCTYPE(c_uint64, c_char_p)),
        ("range_stop", PYFUNCTYPE(None, c_uint64)),
        ("counter_set", PYFUNCTYPE(None, c_char_p, c_double)),
        ("name_thread", PYFUNCTYPE(None, c_char_p)),
        ("set_paused", PYFUNCTYPE(None, c_int)),
    ]


def find_markers() -> Markers | None:
    """Returns None if Keel is not in this process, or if its markers plugin is off."""
    find_service = getattr(ctypes.CDLL(None), "keel_find_service", None)
    if find_service is None:
        return None
    find_service.argtypes = [c_char_p]
    find_service.restype = ctypes.c_void_p
    address = find_service(SERVICE_NAME)
    return Markers.from_address(address) if address else None
