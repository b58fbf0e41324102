// The ioctls of /dev/kfd. Each returns 0 or a negative errno, and any thread may call any.
#pragma once

#include <linux/kfd_ioctl.h>

#include "machine.hpp"

namespace keel::gpusim {

// kfd.cpp
int kfd_ioctl(uint32_t request, void* arguments);
/// Counts a call of an ioctl or of `open_request`, and returns the errno that --fail gives it, or
/// 0.
int requested_failure(uint32_t request);

// events.cpp
int create_event(kfd_ioctl_create_event_args& arguments);
int destroy_event(kfd_ioctl_destroy_event_args& arguments);
int set_event(kfd_ioctl_set_event_args& arguments);
int reset_event(kfd_ioctl_reset_event_args& arguments);
int wait_events(kfd_ioctl_wait_events_args& arguments);
/// An interrupt from a GPU.
void raise_event(uint32_t event_id);

// memory.cpp
int get_apertures(kfd_ioctl_get_process_apertures_new_args& arguments);
int allocate_memory(kfd_ioctl_alloc_memory_of_gpu_args& arguments);
int free_memory(kfd_ioctl_free_memory_of_gpu_args& arguments);
int available_memory(kfd_ioctl_get_available_memory_args& arguments);
/// Spares the engines a million page faults when they walk gigabytes.
void prefer_huge_pages(void* address, uint64_t bytes);
/// The start of the allocation around a GPU address; 0 if the driver knows of none.
uint64_t allocation_base(uint64_t address);
/// Where the host reaches a GPU address. They differ only for pinned host memory.
char* host_address(uint64_t address);
/// The node whose memory holds an address that `gpu` uses.
const Node& home_of(uint64_t address, const Node& gpu);

// queue.cpp
int create_queue(kfd_ioctl_create_queue_args& arguments);
int update_queue(kfd_ioctl_update_queue_args& arguments);
int destroy_queue(kfd_ioctl_destroy_queue_args& arguments);

// svm.cpp
int svm(kfd_ioctl_svm_args& arguments);
int set_xnack_mode(kfd_ioctl_set_xnack_mode_args& arguments);

// smi.cpp
int open_smi_events(kfd_ioctl_smi_events_args& arguments);

}  // namespace keel::gpusim
