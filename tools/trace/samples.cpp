#include <trace/reader.hpp>

namespace keel::trace {

void SamplingTotals::add(const SamplingTotals& other) {
    for (const auto& [cause, count] : other.lost) lost[cause] += count;
    for (const std::string& note : other.notes)
        if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    user_ns += other.user_ns;
    system_ns += other.system_ns;
    peak_memory_bytes = std::max(peak_memory_bytes, other.peak_memory_bytes);
}

SharedPauses::SharedPauses(const std::vector<RecordedLife>& processes) {
    std::vector<Stretch> lives;
    for (const RecordedLife& process : processes) {
        lives.push_back(process.life);
        recorded_.insert(recorded_.end(), process.recorded.begin(), process.recorded.end());
    }
    recorded_ = union_of(std::move(recorded_));
    pauses_ = without(union_of(std::move(lives)), recorded_);
}

void SharedPauses::remove_from(Samples& samples) const {
    std::erase_if(samples, [this](const Sample& sample) {
        return sample.is_conditional ? !covers(recorded_, sample.time_ns)
                                     : covers(pauses_, sample.time_ns);
    });
}

RegionJoin::RegionJoin(Samples& samples) {
    for (Sample& sample : samples) {
        all_.add(sample);
        by_thread_[sample.tid].add(sample);
    }
}

void RegionJoin::finish(Reader& reader, uint32_t process) {
    for (const auto& [sample, cause] : causes_)
        if (const auto region = region_stacks_.find(cause);
            region != region_stacks_.end() && sample->stack->is_whole != 0)
            sample->stack =
                &reader.continued(*sample->stack, reader.stack(process, region->second));
}

}  // namespace keel::trace
