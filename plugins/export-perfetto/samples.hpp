// Samples of running threads, which Perfetto draws beside each thread and as a flame graph.
//
// They have a sequence of their own, with whole timestamps, and so need not be in the order of
// time.
#pragma once

#include <exporting/stack_totals.hpp>
#include <exporting/timeline.hpp>

#include "compressed_file.hpp"
#include "message.hpp"
#include "proto.hpp"

namespace keel::perfetto {

class SampleSequence {
public:
    explicit SampleSequence(CompressedFile& file) : file_(file) {}

    void write(const keel_sample& sample, const exporting::Row& thread) {
        const bool is_first = stacks_.empty();
        const uint64_t stack = number_of(*sample.stack);
        {
            Message file(file_.packets());
            Message packet(file, trace::packet);
            packet.add_varint(trace_packet::sequence_id, id);
            if (is_first)
                packet.add_varint(trace_packet::sequence_flags, trace_packet::state_cleared);
            if (news_.size() != 0) packet.add_encoded(trace_packet::interned_data, news_.view());
            packet.add_varint(trace_packet::timestamp, sample.time_ns);
            Message content(packet, trace_packet::perf_sample);
            content.add_varint(perf_sample::pid, thread.pid);
            content.add_varint(perf_sample::tid, thread.tid);
            content.add_varint(perf_sample::callstack_iid, stack);
        }
        news_.clear();
        file_.drain();
    }

private:
    static constexpr uint32_t id = 2;

    void add_text(uint32_t table, uint64_t number, std::string_view text) {
        Message all(news_);
        Message entry(all, table);
        entry.add_varint(interned_string::iid, number);
        entry.add_text(interned_string::text, text);
    }

    uint64_t mapping_of(const std::string& library) {
        const auto [entry, is_new] = mappings_.try_emplace(library, mappings_.size() + 1);
        if (!is_new) return entry->second;
        add_text(interned_data::mapping_paths, entry->second, library);
        Message all(news_);
        Message added(all, interned_data::mappings);
        added.add_varint(mapping::iid, entry->second);
        added.add_varint(mapping::path_string_ids, entry->second);
        return entry->second;
    }

    uint64_t frame_of(const std::string& name, std::string_view library) {
        const uint64_t place = mapping_of(std::string(base::base_name(library)));
        const auto [entry, is_new] = frames_.try_emplace({name, place}, frames_.size() + 1);
        if (!is_new) return entry->second;
        add_text(interned_data::function_names, entry->second, name);
        Message all(news_);
        Message added(all, interned_data::frames);
        added.add_varint(frame::iid, entry->second);
        added.add_varint(frame::function_name_id, entry->second);
        added.add_varint(frame::mapping_id, place);
        added.add_varint(frame::rel_pc, entry->second);  // or frames of one library would be one
        return entry->second;
    }

    uint64_t number_of(const keel_stack& stack) {
        const auto [entry, is_new] = stacks_.try_emplace(&stack, stacks_.size() + 1);
        if (!is_new) return entry->second;
        std::vector<uint64_t> frames;  // the outermost first
        if (stack.is_whole == 0) frames.push_back(frame_of(exporting::unknown_callers, ""));
        for (uint32_t index = stack.count; index-- > 0;) {
            const keel_location& next = *stack.frames[index];
            frames.push_back(frame_of(next.line != 0 ? next.text : exporting::function_of(next),
                                      *next.module != '\0' ? next.module : next.file));
        }
        Message all(news_);
        Message added(all, interned_data::callstacks);
        added.add_varint(callstack::iid, entry->second);
        for (const uint64_t number : frames) added.add_varint(callstack::frame_ids, number);
        return entry->second;
    }

    CompressedFile& file_;
    std::map<std::string, uint64_t> mappings_;
    std::map<std::pair<std::string, uint64_t>, uint64_t> frames_;
    std::unordered_map<const keel_stack*, uint64_t> stacks_;
    base::Text news_;  // an InternedData message, for the next packet
};

}  // namespace keel::perfetto
