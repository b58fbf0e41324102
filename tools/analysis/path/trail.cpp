#include "path/trail.hpp"

namespace keel::analysis {
namespace {

constexpr size_t store_memory_bytes = 96 << 20;

PathPoint later_of(PathPoint a, PathPoint b) { return b.ns > a.ns ? b : a; }

}  // namespace

const char* name_of(PathState state) {
    constexpr const char* names[] = {
        "not recorded", "waiting",      "start-up",   "computing", "blocked",      "without a core",
        "launching",    "in a runtime", "on the GPU", "copying",   "communicating"};
    return names[std::min<size_t>(static_cast<size_t>(state), std::size(names) - 1)];
}

TrailStore::TrailStore(const std::filesystem::path& directory)
    : blocks(directory, store_memory_bytes) {}

std::shared_ptr<TrailStore> make_trail_store(const std::filesystem::path& directory) {
    return std::make_shared<TrailStore>(directory);
}

uint32_t TrailStore::intern(std::string_view text) {
    const std::lock_guard lock(mutex_);
    if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
    const auto number = static_cast<uint32_t>(texts_.size());
    return numbers_[texts_.emplace_back(text)] = number;
}

const std::string& TrailStore::text(uint32_t number) {
    const std::lock_guard lock(mutex_);
    return texts_[number];
}

PathPoint Trail::end_of_lane(uint32_t index, uint64_t host_ns, uint64_t limit_ns) {
    StreamTrail& lane = *streams.at(index);
    const uint64_t end_ns =
        lane.steps.seek<&StreamStep::launched_ns>(lane.by_launch, host_ns).end_ns;
    return end_ns <= limit_ns + skew_ns ? PathPoint{std::min(end_ns, limit_ns), index | stream_bit}
                                        : PathPoint();
}

PathPoint Trail::end_of_work(uint32_t stream, uint64_t host_ns, uint64_t limit_ns, int depth) {
    PathPoint last;
    uint64_t launched_ns = 0;  // earlier waits came before that operation
    for (auto [lane, end] = lanes.equal_range(stream); lane != end; ++lane) {
        last = later_of(last, end_of_lane(lane->second, host_ns, limit_ns));
        StreamTrail& found = *streams[lane->second];
        launched_ns = std::max(launched_ns, found.steps.at(found.by_launch).launched_ns);
    }
    return later_of(last, end_of_waits(stream, {launched_ns, host_ns}, limit_ns, depth));
}

PathPoint Trail::end_of_waits(uint32_t stream, Stretch when, uint64_t limit_ns, int depth) {
    // Streams that only pass events on would otherwise be searched without end.
    constexpr int deepest = 3;
    constexpr int most_waits = 32;
    const auto found = stream_waits.find(stream);
    if (found == stream_waits.end() || depth == deepest) return {};
    std::vector<StreamWait> waits;
    found->second.log.find_last(
        found->second.cursor, when.begin_ns, when.end_ns, [&](const StreamWait& wait) {
            waits.push_back(wait);
            return waits.size() == static_cast<size_t>(most_waits >> 2 * depth);
        });
    PathPoint last;
    for (const StreamWait& wait : waits)
        last = later_of(last, end_of_work(static_cast<uint32_t>(wait.stream), wait.recorded_ns,
                                          limit_ns, depth + 1));
    return last;
}

}  // namespace keel::analysis
