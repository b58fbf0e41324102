// The loop that every tracer is timed in. Arguments: THREADS SPANS_PER_THREAD
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

/// Runs `body(spans)` on each thread, and prints the mean time of a span and the peak memory.
template <class Body>
void run_spans(char** argv, Body body) {
    const long spans = atol(argv[2]);
    std::vector<double> span_ns(static_cast<size_t>(atoi(argv[1])));
    {
        std::vector<std::jthread> threads;
        for (double& result : span_ns) {
            threads.emplace_back([&] {
                body(1);  // start-up is measured apart
                const auto start = std::chrono::steady_clock::now();
                body(spans);
                const std::chrono::duration<double, std::nano> time =
                    std::chrono::steady_clock::now() - start;
                result = time.count() / static_cast<double>(spans);
            });
        }
    }
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    status >> word;
    printf(
        "result span_ns=%.3f peak_kib=%s\n",
        std::accumulate(span_ns.begin(), span_ns.end(), 0.0) / static_cast<double>(span_ns.size()),
        word.c_str());
}
