// The payloads of a meta file's frames. Each lists its members once, in `visit`, for both the
// writer and the reader. A number is 8 bytes; a string or a vector is its length and its items.
// A reader ignores bytes after the members that it knows, and frames of types that it does not.
#pragma once

#include <cstring>
#include <format/files.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#define KEEL_META_MEMBERS(...)     \
    template <class Archive>       \
    void visit(Archive& archive) { \
        archive(__VA_ARGS__);      \
    }

namespace keel::format {

struct ProcessMeta {
    static constexpr FrameType type = FrameType::process;
    uint64_t pid = 0;
    int64_t rank = -1;
    uint64_t rank_count = 0;  ///< in the whole job; 0 if not known
    uint64_t boot_ns = 0;     ///< its start; with wall_ns, ties this host's clock to the others'
    uint64_t wall_ns = 0;
    std::string host;
    std::string boot_id;  ///< processes that share one share a clock
    std::string program;
    std::vector<std::string> arguments;
    KEEL_META_MEMBERS(pid, rank, rank_count, boot_ns, wall_ns, host, boot_id, program, arguments)
};

struct EnumeratorMeta {
    uint64_t value = 0;
    std::string name;
    KEEL_META_MEMBERS(value, name)
};

struct FieldMeta {
    std::string name;
    uint64_t value_type = 0;
    uint64_t role = 0;
    uint64_t flags = 0;
    std::string unit;
    std::vector<EnumeratorMeta> enumerators;
    KEEL_META_MEMBERS(name, value_type, role, flags, unit, enumerators)
};

struct SchemaMeta {
    static constexpr FrameType type = FrameType::schema;
    uint64_t index = 0;
    uint64_t shape = 0;
    std::string kind;
    std::string name;
    std::string track;
    std::vector<FieldMeta> fields;
    KEEL_META_MEMBERS(index, shape, kind, name, track, fields)
};

/// Comes just before the schema of this index, if that declares a meaning. It has a frame of its
/// own because a reader rejects a payload that lacks a member, as older schemas would.
struct MeaningMeta {
    static constexpr FrameType type = FrameType::meaning;
    uint64_t index = 0;
    uint64_t meaning = 0;
    std::string case_field;
    std::vector<EnumeratorMeta> cases;
    KEEL_META_MEMBERS(index, meaning, case_field, cases)
};

struct StringMeta {
    static constexpr FrameType type = FrameType::string;
    uint64_t handle = 0;
    std::string text;
    KEEL_META_MEMBERS(handle, text)
};

/// The latest for a thread holds.
struct ThreadMeta {
    static constexpr FrameType type = FrameType::thread;
    uint64_t tid = 0;
    std::string name;
    KEEL_META_MEMBERS(tid, name)
};

struct ModuleMeta {
    static constexpr FrameType type = FrameType::module;
    uint64_t begin_address = 0;
    uint64_t end_address = 0;
    uint64_t load_bias = 0;
    uint64_t absent_ns = 0;  ///< the last time when it was seen not to be loaded; 0 if never
    std::string path;
    std::string build_id;  ///< raw bytes
    KEEL_META_MEMBERS(begin_address, end_address, load_bias, absent_ns, path, build_id)
};

struct ClockMeta {
    static constexpr FrameType type = FrameType::clock;
    uint64_t ticks = 0;
    uint64_t boot_ns = 0;
    KEEL_META_MEMBERS(ticks, boot_ns)
};

/// A running total: the highest for a cause holds.
struct LossMeta {
    static constexpr FrameType type = FrameType::loss;
    std::string cause;
    uint64_t events = 0;
    uint64_t uncounted = 0;  ///< 1 if an unknown number more were lost
    KEEL_META_MEMBERS(cause, events, uncounted)
};

struct NoteMeta {
    static constexpr FrameType type = FrameType::note;
    std::string text;
    KEEL_META_MEMBERS(text)
};

struct DescriptionMeta {
    static constexpr FrameType type = FrameType::description;
    uint64_t schema = 0;
    uint64_t id = 0;
    uint64_t tid = 0;
    uint64_t boot_ns = 0;
    std::vector<uint64_t> values;
    KEEL_META_MEMBERS(schema, id, tid, boot_ns, values)
};

/// Where the pool is, if not beside the meta file. An empty path: in memory only.
struct PoolMeta {
    static constexpr FrameType type = FrameType::pool;
    std::string path;
    KEEL_META_MEMBERS(path)
};

/// Lets a reader on the same machine tell whether the process still runs, and whether the trace
/// that it reads is the one that the process wrote or a copy.
struct OriginMeta {
    static constexpr FrameType type = FrameType::origin;
    uint64_t pid_namespace = 0;  ///< its inode; 0 if not known
    uint64_t directory_device = 0;
    uint64_t directory_inode = 0;
    KEEL_META_MEMBERS(pid_namespace, directory_device, directory_inode)
};

/// A block of a plugin's lasting memory, from the pool of a process that did not exit.
struct LastingMeta {
    static constexpr FrameType type = FrameType::lasting;
    uint64_t index = 0;  ///< among the process's blocks; the last frame for each holds
    std::string name;
    std::string bytes;
    KEEL_META_MEMBERS(index, name, bytes)
};

/// The process exited, and its log holds all that it recorded.
struct ExitMeta {
    static constexpr FrameType type = FrameType::exit;
    uint64_t boot_ns = 0;
    uint64_t record_bytes = 0;  ///< in the log, uncompressed: shows a log that was cut
    KEEL_META_MEMBERS(boot_ns, record_bytes)
};

/// The process ended without that, and its pool was later moved into its log.
struct CollectedMeta {
    static constexpr FrameType type = FrameType::collected;
    uint64_t record_bytes = 0;
    uint64_t alive_ns = 0;
    KEEL_META_MEMBERS(record_bytes, alive_ns)
};

struct SymbolMeta {
    static constexpr FrameType type = FrameType::symbol;
    std::string path;
    std::string build_id;
    uint64_t offset = 0;
    std::string function;
    std::string file;
    uint64_t line = 0;
    KEEL_META_MEMBERS(path, build_id, offset, function, file, line)
};

struct FunctionMeta {
    std::string function;
    std::string file;
    uint64_t line = 0;
    KEEL_META_MEMBERS(function, file, line)
};

/// The functions at one frame of a stack: those that were inlined, and last the one around them.
struct StackSymbolMeta {
    static constexpr FrameType type = FrameType::stack_symbol;
    std::string path;
    std::string build_id;
    uint64_t offset = 0;
    uint64_t is_return = 0;
    uint64_t sought_lines = 0;  ///< 0 if only the symbol table was read
    std::vector<FunctionMeta> functions;
    KEEL_META_MEMBERS(path, build_id, offset, is_return, sought_lines, functions)
};

/// The settings stacks.own_code and stacks.library_code of the run.
struct OwnCodeMeta {
    static constexpr FrameType type = FrameType::own_code;
    std::vector<std::string> own;
    std::vector<std::string> library;
    KEEL_META_MEMBERS(own, library)
};

class MetaWriter {
public:
    template <class... Members>
    void operator()(Members&... members) {
        (put(members), ...);
    }
    std::string bytes;

private:
    template <class T>
    void put(T& member) {
        if constexpr (std::is_integral_v<T>) {
            bytes.append(reinterpret_cast<const char*>(&member), sizeof(uint64_t));
        } else if constexpr (requires { member.size(); }) {
            uint64_t size = member.size();
            put(size);
            if constexpr (std::is_same_v<T, std::string>)
                bytes += member;
            else
                for (auto& item : member) put(item);
        } else {
            member.visit(*this);
        }
    }
};

class MetaReader {
public:
    explicit MetaReader(std::string_view bytes) : rest_(bytes) {}

    template <class... Members>
    void operator()(Members&... members) {
        (get(members), ...);
    }
    [[nodiscard]] bool ok() const { return ok_; }

private:
    template <class T>
    void get(T& member) {
        if constexpr (std::is_integral_v<T>) {
            ok_ = ok_ && rest_.size() >= sizeof member;
            if (!ok_) return;
            std::memcpy(&member, rest_.data(), sizeof member);
            rest_.remove_prefix(sizeof member);
        } else if constexpr (requires { member.size(); }) {
            uint64_t size = 0;
            get(size);
            ok_ = ok_ && size <= rest_.size();
            if constexpr (std::is_same_v<T, std::string>) {
                if (!ok_) return;
                member = rest_.substr(0, size);
                rest_.remove_prefix(size);
            } else {
                for (; ok_ && size > 0; --size) get(member.emplace_back());
            }
        } else {
            member.visit(*this);
        }
    }

    std::string_view rest_;
    bool ok_ = true;
};

template <class Meta>
std::string payload_of(Meta meta) {
    MetaWriter writer;
    meta.visit(writer);
    return std::move(writer.bytes);
}

}  // namespace keel::format
