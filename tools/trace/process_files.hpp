// One process's files, with its meta file read.
#pragma once

#include <filesystem>
#include <format/meta.hpp>
#include <format/stack_table.hpp>
#include <map>
#include <optional>
#include <trace/reader.hpp>

#include "liveness.hpp"
#include "pool.hpp"
#include "schemas.hpp"

namespace keel::trace {

struct ProcessFiles {
    /// `stem` is the path without a suffix.
    ProcessFiles(std::filesystem::path stem, Schemas& shared);

    [[nodiscard]] std::filesystem::path file(const char* suffix) const {
        return stem.string() + suffix;
    }
    [[nodiscard]] std::string key() const { return stem.filename(); }
    /// What the pool holds; for a running process, what it held when this was opened.
    [[nodiscard]] std::shared_ptr<const PoolCopy> pool() const;
    [[nodiscard]] std::vector<std::string> lasting_memory(std::string_view name) const;

    [[nodiscard]] const Schema* schema(uint64_t index) const {
        return index < schemas.size() ? schemas[index] : nullptr;
    }
    /// Null if its frame was lost.
    [[nodiscard]] const char* string(uint64_t handle) const {
        return handle < strings.size() ? strings[handle] : nullptr;
    }

    std::filesystem::path stem;
    Ending ending = Ending::unknown;
    Liveness liveness = Liveness::unproven;  ///< looked into only if it left a pool
    std::filesystem::path pool_path;         ///< empty if the pool was only in memory
    uint64_t log_bytes = 0;                ///< the meta file, as read, covers this much of the log
    std::optional<uint64_t> record_bytes;  ///< how much the log must hold, once that is final
    uint64_t damaged_meta_bytes = 0;

    format::ProcessMeta process;
    format::OriginMeta origin;
    uint64_t exit_ns = 0;
    uint64_t alive_ns = 0;  ///< when one that ended abruptly was last known to run
    std::vector<const Schema*> schemas;
    std::vector<const char*> strings{""};
    std::map<uint32_t, std::string> thread_names;
    std::vector<format::ModuleMeta> modules;
    std::vector<format::ClockMeta> clock;
    std::map<std::string, format::LossMeta> losses;
    std::vector<std::string> notes;
    std::vector<format::DescriptionMeta> descriptions;
    format::StackTable stacks;
    bool expects_samples = false;

private:
    void read_meta(Schemas& shared);
    void read_frame(format::FrameType type, std::string_view payload, uint64_t position,
                    Schemas& shared);

    std::shared_ptr<const PoolCopy> running_pool_;
    std::string last_meaning_;  // a payload that waits for its schema
};

}  // namespace keel::trace
