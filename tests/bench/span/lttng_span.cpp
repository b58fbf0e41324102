// Empty spans as pairs of LTTng-UST tracepoints.
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "driver.hpp"
#include "lttng_span_tp.h"

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    run_spans(argv, [](long spans) {
        for (long i = 0; i < spans; ++i) {
            lttng_ust_tracepoint(span, begin, 1);
            lttng_ust_tracepoint(span, end, 1);
        }
    });
}
