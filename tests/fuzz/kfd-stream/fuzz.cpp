// Any bytes, as a GPU's event stream.
#include <capture.hpp>
#include <cmath>
#include <fuzz.hpp>

using namespace keel::kfd;
using fuzz::require;

namespace {

/// All that was recorded, less what depends on where the reads ended.
std::vector<uint64_t> replay(std::string_view bytes, size_t read_bytes) {
    Capture capture;
    Recorder recorder(capture.host(), three_gpus());
    for (size_t at = 0; at < bytes.size(); at += read_bytes) {
        const std::string read(bytes.substr(at, read_bytes));  // so that ASan sees an overrun
        recorder.add(0, read, 1);
    }
    recorder.finish();

    std::vector<uint64_t> digest;
    for (const Capture::Recorded& event : capture.events) {
        const std::string_view kind = event.schema->kind;
        if (kind == "overflow") continue;
        require(event.end_ns.value_or(UINT64_MAX) >= event.begin_ns, "no span runs backwards");
        if (kind == "bandwidth") require(std::isfinite(event.value("value").f64), "a finite rate");
        digest.insert(digest.end(), {event.begin_ns, event.end_ns.value_or(0), event.text.size()});
        for (uint32_t i = 0; i < event.schema->field_count; ++i)
            if (event.schema->fields[i].type != KEEL_TEXT) digest.push_back(event.values[i].u64);
    }
    for (const auto& [count, cause] : capture.losses)
        if (count != KEEL_LOST_UNKNOWN) digest.push_back(count);
    return digest;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    require(replay(bytes, 8192) == replay(bytes, 1 + size % 61), "where reads end is of no matter");
    return 0;
}
