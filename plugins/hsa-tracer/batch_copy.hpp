// The operations of hsa_amd_memory_async_batch_copy, which is newer than the headers we build with.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>

namespace keel::hsa_tracer {

/// One transfer of an operation.
struct Transfer {
    hsa_agent_t src_agent;
    hsa_agent_t dst_agent;
    uint64_t src;
    uint64_t dst;
    uint64_t bytes;
};

/// The layout of version 1 of hsa_amd_memory_copy_op_t.
struct BatchOperation {
    enum Type : uint16_t { linear, broadcast, swap, indirect_src, indirect_dst, indirect_both };

    uint16_t version;
    uint16_t type;
    /// If not 0, `dst` and `dst_agent` point to arrays of this length, as do `src` and `size`
    /// unless it is a broadcast.
    uint16_t entries;
    uint16_t traffic_class;
    hsa_signal_t completion_signal;
    uint64_t src;
    hsa_agent_t src_agent;
    uint64_t dst_agent;
    uint64_t dst;
    uint64_t size;
    uint64_t dst_size;   ///< of a single swap
    uint64_t unread[8];  ///< what the engine waits for and what it signals

    /// False for what we do not know, and for what the runtime will refuse before it reads a list.
    [[nodiscard]] bool readable() const {
        return version == 1 && type <= indirect_both && (type != broadcast || entries != 0) &&
               src != 0 && dst != 0 && dst_agent != 0 && (entries == 0 || size != 0);
    }

    [[nodiscard]] uint32_t transfer_count() const { return entries != 0 ? entries : 1; }

    /// A swap's bytes are those of both ways.
    [[nodiscard]] Transfer transfer(uint32_t index) const {
        if (entries == 0)
            return {src_agent, {dst_agent}, src, dst, size + (type == swap ? dst_size : 0)};
        const auto at = [index](uint64_t list) {
            return reinterpret_cast<const uint64_t*>(list)[index];
        };
        if (type == broadcast) return {src_agent, {at(dst_agent)}, src, at(dst), size};
        return {src_agent, {at(dst_agent)}, at(src), at(dst), at(size) * (type == swap ? 2 : 1)};
    }
};
static_assert(sizeof(BatchOperation) == 128);

}  // namespace keel::hsa_tracer
