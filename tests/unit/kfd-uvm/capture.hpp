// A host that keeps what the plugin records in memory, paired as a trace's reader would pair it.
#pragma once

#include <ctime>
#include <functional>
#include <recorder.hpp>
#include <stdexcept>

namespace keel::kfd {

/// One at a time.
class Capture {
public:
    struct Recorded {
        const keel_schema* schema;
        keel_id id;
        keel_id parent;
        uint64_t begin_ns;
        std::optional<uint64_t> end_ns;
        std::vector<keel_value> values = {};
        std::string text = {};  ///< of its one text field

        [[nodiscard]] keel_value value(std::string_view field) const {
            for (uint32_t i = 0; i < schema->field_count; ++i)
                if (schema->fields[i].name == field) return values[i];
            throw std::logic_error("no field " + std::string(field));
        }
        uint64_t operator[](std::string_view field) const { return value(field).u64; }
    };

    Capture() {
        current_ = this;
        for (size_t i = 0; i < types_.size(); ++i) {
            types_[i] = {.size = sizeof(keel_type), .enabled = 1, .emit = emit};
            *all_events[i].handle = &types_[i];
        }
        host_.log = host_log;
        host_.note = [](const keel_host*, const char* text) { current_->notes.emplace_back(text); };
        host_.lost = [](const keel_host*, uint64_t count, const char* cause) {
            current_->losses.emplace_back(count, cause);
        };
        host_.now_ns = [] {
            timespec now{};
            clock_gettime(CLOCK_BOOTTIME, &now);
            return static_cast<uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
        };
    }
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

    [[nodiscard]] Host host() const { return &host_; }
    void pause(bool paused) {
        for (keel_type& type : types_) type.enabled = !paused;
    }
    [[nodiscard]] std::vector<Recorded> of(std::string_view kind) const {
        std::vector<Recorded> chosen;
        for (const Recorded& event : events)
            if (event.schema->kind == kind) chosen.push_back(event);
        return chosen;
    }

    std::vector<Recorded> events;
    std::vector<std::pair<uint64_t, std::string>> losses;
    std::vector<std::string> notes;
    std::function<void()> before_emit;

private:
    static void host_log(const keel_host*, keel_log_level, const char* text) {
        current_->notes.emplace_back(text);
    }

    static keel_id emit(const keel_type* type, const keel_value* values,
                        const keel_occurrence* what) {
        if (current_->before_emit) current_->before_emit();
        const keel_schema& schema = all_events[static_cast<size_t>(type - current_->types_.data())];
        std::vector<Recorded>& all = current_->events;
        const bool ends = what->phase == KEEL_PHASE_END;
        if (!ends) all.push_back({&schema, all.size() + 1, what->parent, what->begin_ns, {}});
        Recorded& event = ends ? all.at(what->id - 1) : all.back();
        if (event.schema != &schema || event.end_ns) throw std::logic_error("a stray END");
        if (what->phase != KEEL_PHASE_BEGIN) event.end_ns = what->end_ns;
        event.values.assign(values, values + schema.field_count);
        for (uint32_t i = 0; i < schema.field_count; ++i)
            if (schema.fields[i].type == KEEL_TEXT) event.text = values[i].text;
        return event.id;
    }

    static inline Capture* current_ = nullptr;
    std::array<keel_type, all_events.size()> types_{};
    keel_host host_{};
};

/// The GPUs of the lines that were captured on real machines.
inline Machine three_gpus() { return {.gpus = {{0x1ea0, 2}, {0xad5c, 3}, {0xfc7d, 4}}}; }

}  // namespace keel::kfd
