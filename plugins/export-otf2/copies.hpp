// A copy between a host and a GPU, as a one-sided transfer by the GPU's stream. That is how
// Score-P writes one, and viewers draw it like a message.
#pragma once

#include <exporting/activity.hpp>

#include "definitions.hpp"
#include "records.hpp"

namespace keel::otf2 {

class Copies {
public:
    Copies(const keel_trace& trace, Definitions& definitions)
        : definitions_(definitions), fields_(exporting::gpu::fields_of(trace)) {}

    void add(const keel_event& copy, OTF2_Paradigm paradigm, OTF2_LocationRef stream,
             OTF2_LocationRef host, SpanRecords& records) {
        const exporting::gpu::Fields& fields = fields_[copy.type];
        const keel_value* bytes = fields.find(copy, exporting::gpu::Fact::bytes);
        const std::string_view direction = exporting::gpu::direction_of(fields, copy);
        const bool is_to_host = direction == "device_to_host";
        if (bytes == nullptr || (!is_to_host && direction != "host_to_device") ||
            (paradigm != OTF2_PARADIGM_HIP && paradigm != OTF2_PARADIGM_CUDA))
            return;

        const auto [entry, is_new] = communicators_.try_emplace(paradigm);
        if (is_new)
            entry->second = definitions_.add({definitions_.strings.add("GPU copies"), paradigm});
        Table<OTF2_LocationRef>& participants = definitions_.participants[paradigm];
        const uint32_t remote = participants.add(host);
        participants.add(stream);
        std::vector<uint64_t>& members = definitions_.communicators[entry->second].members;
        while (members.size() < participants.size()) members.push_back(members.size());

        const OTF2_RmaWinRef window = definitions_.windows.add(entry->second);
        records.after_enter.add(is_to_host ? Record::put : Record::get, window, remote, bytes->u64,
                                copy.id);
        records.before_leave.add(Record::transfer_complete, window, copy.id);
    }

private:
    Definitions& definitions_;
    std::vector<exporting::gpu::Fields> fields_;
    std::map<OTF2_Paradigm, OTF2_CommRef> communicators_;
};

}  // namespace keel::otf2
