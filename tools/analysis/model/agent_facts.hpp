// What a description says of a CPU or a GPU. Each vendor's fields have that vendor's names.
#pragma once

#include <base/agent_fields.hpp>

#include "model/event_types.hpp"

namespace keel::analysis {

inline bool describes_hardware(const keel_schema& schema) {
    return may_mean(schema, KEEL_MEANING_GPU) && schema.field_count != 0 &&
           keel_schema_field(&schema, 0)->role == KEEL_ROLE_AGENT;
}

/// What is not known is KEEL_NONE or "".
struct AgentFacts {
    explicit AgentFacts(const keel_event& event)
        : agent(number_at(event, 0, KEEL_NONE)),
          node(number_of(event, "node_id", KEEL_NONE)),
          compute_units(
              number_of(event, "cu_count", number_of(event, "multiprocessors", KEEL_NONE))),
          memory_bytes(
              number_of(event, "local_mem_size", number_of(event, "memory_bytes", KEEL_NONE))),
          label(event.name) {
        for (const char* field : {"product_name", "name"})  // the last that it has holds
            if (const char* text = text_of(event, field); text != nullptr && *text != '\0')
                name = text;
        if (const char* text = text_of(event, "uuid")) uuid = text;
        if (const uint64_t location = number_of(event, "location_id", KEEL_NONE);
            location != KEEL_NONE)
            pci_address = base::pci_address(number_of(event, "domain"), location);
    }

    uint64_t agent;
    uint64_t node;
    uint64_t compute_units;
    uint64_t memory_bytes;
    std::string label;  ///< "GPU 0"
    std::string name;
    std::string uuid;
    std::string pci_address;
};

}  // namespace keel::analysis
