keel_add_test(faults fault_case.cpp loading.cpp processes.cpp endings.cpp storage.cpp footprint.cpp
              confined.cpp reading.cpp
              LIBRARIES keel_trace)
