// Kernels, copies and memsets. CUPTI fills buffers of ours with their records, and returns them on
// a thread of its own or on the one that asks; the launching threads do none of this work.
#include <keel/ext/recording.h>

#include <algorithm>
#include <base/demangle.hpp>
#include <base/threads.hpp>
#include <chrono>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "events.hpp"
#include "tracer.hpp"

namespace keel::cuda_tracer {
namespace {

/// CUPTI keeps a whole buffer while one of its records is unfinished, so a kernel that hangs holds
/// back the finished ones that share its buffer. But each buffer costs the launching thread about
/// 0.1 ms. The option `activity_buffer` chooses between the two.
constexpr int64_t least_buffer_bytes = 16 << 10;
constexpr int64_t most_buffer_bytes = 64 << 20;
constinit size_t buffer_bytes = 0;
constexpr auto flush_interval = std::chrono::milliseconds(250);

uint64_t agent_of(uint32_t device) { return first_agent + device; }
uint64_t graph_of(uint32_t graph) { return graph != 0 ? graph : KEEL_NONE; }

/// As in `directions`.
uint64_t direction_of(uint8_t kind) {
    switch (kind) {
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
            return 0;
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
            return 1;
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
            return 2;
        default:
            return 3;
    }
}

/// CUpti_ActivityMemcpy6, of CUDA 12.8 and later, which older headers lack.
struct BatchCopy {
    CUpti_ActivityMemcpy5 copy;
    uint64_t count;
};
constexpr uint32_t first_version_with_batches = 26;
#if CUPTI_API_VERSION >= 26
static_assert(offsetof(BatchCopy, count) == offsetof(CUpti_ActivityMemcpy6, copyCount));
#endif

/// As nvidia-smi prints it, and CUDA_VISIBLE_DEVICES takes it.
std::string uuid_of(const CUpti_ActivityDevice4& device) {
    const bool is_slice = device.isMigEnabled != 0;
    const CUuuid uuid = is_slice ? device.migUuid : device.uuid;
    std::string text = is_slice ? "MIG-" : "GPU-";
    for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
        if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
        const auto byte = static_cast<uint8_t>(uuid.bytes[i]);
        text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    return text;
}

class Work {
public:
    Work(Host host, const Cupti& cupti, Launches& launches)
        : host_(host), cupti_(cupti), launches_(launches) {}

    [[nodiscard]] uint64_t now_ns() const { return host_->now_ns(); }

    void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t used_bytes) {
        slowly(host_, [&] {
            const std::lock_guard lock(reading_);
            CUpti_Activity* record = nullptr;
            while (cupti_.cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS)
                add(*record);
            if (const uint64_t untimed = std::exchange(untimed_, 0); untimed != 0)
                host_.lost(untimed,
                           is_exiting_ ? "the GPU had not finished an operation when CUDA shut down"
                                       : "CUPTI gave no times for an operation, as when its memory "
                                         "on the GPU is full or the GPU has faulted");
            size_t dropped = 0;
            cupti_.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
            if (dropped != 0) host_.lost(dropped, "CUPTI had no room for its records");
        });
        delete[] buffer;
    }

    /// CUPTI by itself returns only full buffers, which a killed program would lose. Keel's timer
    /// will not do for this, since a flush waits for locks that the program's calls hold.
    void flush_regularly(Timing& timing) {
        for (;;) {
            std::this_thread::sleep_for(flush_interval);
            const std::lock_guard lock(flushing_);
            if (finished_) return;
            if (wanted_work() == 0) timing.switch_off_if_unused();
            cupti_.cuptiActivityFlushAll(0);
        }
    }

    void finish() {
        const std::lock_guard lock(flushing_);
        finished_ = true;
        cupti_.cuptiActivityFlushAll(0);  // what this gives without times has another cause
        is_exiting_ = true;
        cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        guarded(host_, [&] {
            if (unlinked_ != 0)
                host_.note(std::to_string(unlinked_) +
                           " GPU operations could not be linked to the call that queued them");
        });
    }

private:
    template <class Record>
    static const Record& as(const CUpti_Activity& record) {
        return reinterpret_cast<const Record&>(record);
    }

    /// Later revisions of these records only add to their ends.
    void add(const CUpti_Activity& record) {
        switch (record.kind) {
            case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
                return add_kernel(as<CUpti_ActivityKernel9>(record));
            case CUPTI_ACTIVITY_KIND_MEMCPY: {
                const auto& copy = as<CUpti_ActivityMemcpy5>(record);
                const bool is_counted = cupti_.version >= first_version_with_batches;
                return add_copy(copy, copy.deviceId, copy.deviceId,
                                is_counted ? as<BatchCopy>(record).count : 1);
            }
            case CUPTI_ACTIVITY_KIND_MEMCPY2: {
                const auto& copy = as<CUpti_ActivityMemcpyPtoP4>(record);
                return add_copy(copy, copy.srcDeviceId, copy.dstDeviceId, 1);
            }
            case CUPTI_ACTIVITY_KIND_MEMSET:
                return add_memset(as<CUpti_ActivityMemset4>(record));
            case CUPTI_ACTIVITY_KIND_DEVICE:
                return describe(as<CUpti_ActivityDevice4>(record));
            default:
                return;
        }
    }

    /// Work is recorded if it was queued while recording, whatever has paused or resumed since:
    /// that is what an END with no ID is for.
    template <class Record>
    std::optional<Occurrence> occurrence_of(const Record& record, Wanted kind) {
        const std::optional<Launch> found = launches_.find(record.correlationId);
        const Launch launch = found.value_or(Launch{.wanted = wanted_work()});
        if ((launch.wanted & kind) == 0) return {};
        if (record.start == 0 || record.end < record.start) {
            ++untimed_;
            return {};
        }
        unlinked_ += found ? 0 : 1;
        return Occurrence{.phase = KEEL_PHASE_END,
                          .parent = launch.parent != 0 ? launch.parent : KEEL_PARENT_NONE,
                          .begin_ns = record.start,
                          .end_ns = record.end,
                          .tid = launch.tid};
    }

    void add_kernel(const CUpti_ActivityKernel9& kernel) {
        const std::optional<keel_string> label = label_of(kernel.name);
        if (!label) return;
        const auto threads = [](int64_t blocks, int64_t each) {
            return static_cast<uint64_t>(blocks * each);
        };
        if (const auto what = occurrence_of(kernel, wants_kernels))
            Event<kernel_event>::emit(
                *what, *label, agent_of(kernel.deviceId), kernel.streamId, graph_of(kernel.graphId),
                threads(kernel.gridX, kernel.blockX), threads(kernel.gridY, kernel.blockY),
                threads(kernel.gridZ, kernel.blockZ), kernel.blockX, kernel.blockY, kernel.blockZ,
                kernel.staticSharedMemory + kernel.dynamicSharedMemory, kernel.localMemoryPerThread,
                kernel.registersPerThread);
    }

    template <class Record>
    void add_copy(const Record& copy, uint32_t from_device, uint32_t to_device, uint64_t count) {
        const auto what = occurrence_of(copy, wants_copies);
        if (!what) return;
        const uint64_t direction = direction_of(copy.copyKind);
        const auto launch = launches_.find(copy.correlationId);
        const auto addresses = launch && launch->has_addresses
                                   ? launches_.addresses.find(copy.correlationId)
                                   : std::nullopt;
        const auto [source, destination] =
            addresses ? addresses->words : std::array{KEEL_NONE, KEEL_NONE};
        Event<copy_event>::emit(
            *what, direction, agent_of(copy.deviceId), copy.streamId, graph_of(copy.graphId),
            copy.bytes, (direction & 2) != 0 ? agent_of(from_device) : KEEL_NONE,
            (direction & 1) != 0 ? agent_of(to_device) : KEEL_NONE, source, destination,
            copy.srcKind, copy.dstKind, std::max<uint64_t>(count, 1));
    }

    void add_memset(const CUpti_ActivityMemset4& fill) {
        if (const auto what = occurrence_of(fill, wants_memsets))
            Event<memset_event>::emit(*what, agent_of(fill.deviceId), fill.streamId,
                                      graph_of(fill.graphId), fill.bytes, fill.value);
    }

    static void describe(const CUpti_ActivityDevice4& device) {
        if (device.isCudaVisible == 0) return;
        const std::string name = "CUDA " + std::to_string(device.id);
        const std::string capability = std::to_string(device.computeCapabilityMajor) + "." +
                                       std::to_string(device.computeCapabilityMinor);
        Event<device_event>::instant(agent_of(device.id), name.c_str(), device.id, device.name,
                                     capability.c_str(), device.numMultiprocessors,
                                     device.globalMemorySize, uuid_of(device).c_str());
    }

    /// Nothing for a kernel that the user's filter leaves out. Known by text, since the address of
    /// a name may be used again once its module is unloaded.
    std::optional<keel_string> label_of(const char* symbol) {
        if (symbol == nullptr) return 0;
        if (const auto known = labels_.find(symbol); known != labels_.end()) return known->second;
        const std::string plain = base::demangled(symbol);
        const char* name = plain.c_str();
        const auto* recording = host_.service<keel_recording>(KEEL_RECORDING_SERVICE);
        std::optional<keel_string>& label = labels_[symbols_.emplace_back(symbol)];
        if (recording == nullptr || recording->wants_kernel(name, symbol) != 0)
            label = host_->intern(name);
        return label;
    }

    Host host_;
    const Cupti& cupti_;
    Launches& launches_;
    std::atomic<uint64_t> unlinked_ = 0;

    std::mutex flushing_;
    bool finished_ = false;

    std::atomic<bool> is_exiting_ = false;

    std::mutex reading_;
    uint64_t untimed_ = 0;
    std::deque<std::string> symbols_;
    std::unordered_map<std::string_view, std::optional<keel_string>> labels_;
};

constinit Work* work = nullptr;

}  // namespace

uint32_t wanted_work() {
    return (Event<kernel_event>::enabled() ? wants_kernels : 0U) |
           (Event<copy_event>::enabled() ? wants_copies : 0U) |
           (Event<memset_event>::enabled() ? wants_memsets : 0U);
}

void trace_work(Host host, const Cupti& cupti, Launches& launches, Timing& timing) {
    work = new Work(host, cupti, launches);
    buffer_bytes = static_cast<size_t>(
        std::clamp(host.option("activity_buffer").integer, least_buffer_bytes, most_buffer_bytes) /
        8 * 8);
    cupti.check(cupti.cuptiActivityRegisterTimestampCallback([] { return work->now_ns(); }),
                "use Keel's clock");
    cupti.check(
        cupti.cuptiActivityRegisterCallbacks(
            [](uint8_t** buffer, size_t* size_bytes, size_t* most_records) {
                *buffer = new (std::nothrow) uint8_t[buffer_bytes];  // or it drops
                *size_bytes = buffer_bytes;
                *most_records = 0;
            },
            [](CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size_bytes*/,
               size_t used_bytes) { work->take_buffer(context, stream, buffer, used_bytes); }),
        "take buffers");
    cupti.check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DEVICE), "describe the GPUs");
    timing.switch_on();

    Event<cupti_event>::instant(cupti.version);

    base::start_thread("keel-cuda", [&timing] { work->flush_regularly(timing); }).detach();
}

void finish_work() {
    if (work != nullptr) work->finish();
}

}  // namespace keel::cuda_tracer
