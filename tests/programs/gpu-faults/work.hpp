// GPU work that a program or its library can do at any point of its life.
#pragma once

#include <testing/hsa_program.hpp>

/// Starts the runtime, and loads the code object that FAULTS_KERNELS names. Never destroyed.
struct Gpu {
    /// Allocates, runs two kernels and a copy, waits, and frees. Any thread may.
    void step() const;
    /// Starts an endless kernel, with two more kernels and a copy behind it.
    void get_stuck() const;

    hsa_program::Machine machine;
    hsa_program::Executable code{machine.gpus[0], getenv("FAULTS_KERNELS")};
    hsa_queue_t* queue = hsa_program::make_queue(machine.gpus[0]);
    char* host = machine.allocate<char>(machine.cpu, 4096);
};

const Gpu& gpu();

/// Takes a step, and prints `when`.
void step_in(const char* when);
