#include "process_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "frames.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

/// A process's mapping of its pool holds a shared lock on it.
bool in_use(const fs::path& pool) {
    const int fd = open(pool.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    const auto locked = [fd] { return flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; };
    // Another reader holds it for a moment only; a writer for good.
    const bool held = locked() && usleep(1000) == 0 && locked();
    close(fd);
    return held;
}

template <class T>
bool read_at(std::ifstream& file, uint64_t offset, T* items, size_t count = 1) {
    return file.seekg(static_cast<std::streamoff>(offset))
        .read(reinterpret_cast<char*>(items), static_cast<std::streamsize>(count * sizeof(T)))
        .good();
}

std::shared_ptr<const PoolCopy> copy_pool(const fs::path& path) {
    std::ifstream file;
    file.rdbuf()->pubsetbuf(nullptr, 0);
    file.open(path, std::ios::binary);
    format::PoolHeader header{};
    if (!read_at(file, 0, &header) || header.magic != format::pool_magic ||
        header.format_version > format::version || header.chunk_bytes < format::min_chunk_bytes ||
        header.chunk_bytes > format::max_chunk_bytes)
        return nullptr;

    auto pool = std::make_shared<PoolCopy>();
    pool->losses = header.losses;
    format::ChunkHeader chunk{};
    for (uint64_t at = format::pool_header_bytes; read_at(file, at, &chunk);
         at += header.chunk_bytes) {
        if (chunk.serial == 0 || chunk.used_bytes > header.chunk_bytes - sizeof chunk) continue;
        std::vector<uint64_t> records(chunk.used_bytes / sizeof(uint64_t));
        format::ChunkHeader after{};  // a running process may have reused it meanwhile
        if (read_at(file, at + sizeof chunk, records.data(), records.size()) &&
            read_at(file, at, &after) && after.serial == chunk.serial)
            pool->chunks.push_back({chunk.serial, chunk.tid, std::move(records)});
    }
    std::sort(pool->chunks.begin(), pool->chunks.end(),
              [](const auto& a, const auto& b) { return a.serial < b.serial; });
    return pool;
}

template <class Meta, class Use>
void parse(std::string_view payload, uint64_t& damaged_bytes, Use use) {
    Meta meta;
    format::MetaReader reader(payload);
    meta.visit(reader);
    if (reader.ok())
        use(meta);
    else
        damaged_bytes += sizeof(format::Frame) + payload.size();
}

/// Indices come in order, so one far ahead is damage and must not size the table.
template <class T>
void place(std::vector<T>& table, uint64_t index, T item, T absent) {
    if (index > table.size() + format::max_schemas) return;
    if (index >= table.size()) table.resize(index + 1, absent);
    table[index] = item;
}

}  // namespace

// A writer puts each thing in its meta file before using it, and a chunk in its log before
// reusing it. So reading the pool, then the log's size, then the meta file leaves no gap.
ProcessFiles::ProcessFiles(fs::path path, Schemas& shared) : stem(std::move(path)) {
    read_meta(shared);
    if (ending == Ending::unknown && !pool_path.empty() && in_use(pool_path)) {
        running_pool_ = copy_pool(pool_path);
        read_meta(shared);
        if (ending == Ending::unknown) ending = Ending::running;
    } else if (ending == Ending::unknown) {
        read_meta(shared);  // it may have exited just now
        std::error_code ignored;
        if (ending == Ending::unknown && fs::exists(pool_path, ignored)) ending = Ending::abrupt;
    }
    if (ending == Ending::abrupt && !record_bytes) {
        std::ifstream pool(pool_path, std::ios::binary);
        if (format::PoolHeader header{}; read_at(pool, 0, &header)) alive_ns = header.alive_ns;
    }
    if (record_bytes) log_bytes = UINT64_MAX;
}

std::shared_ptr<const PoolCopy> ProcessFiles::pool() const {
    if (ending == Ending::running) return running_pool_;
    return ending == Ending::abrupt && !record_bytes ? copy_pool(pool_path) : nullptr;
}

void ProcessFiles::read_meta(Schemas& shared) {
    std::error_code missing;
    log_bytes = fs::file_size(file(format::log_suffix), missing);
    if (missing) log_bytes = 0;
    pool_path = file(format::pool_suffix);
    modules = {};
    clock = {};
    notes = {};
    descriptions = {};
    damaged_meta_bytes = 0;

    FrameScanner scanner(file(format::meta_suffix));
    while (const auto found = scanner.next()) read_frame(found->frame.type, found->payload, shared);
    damaged_meta_bytes += scanner.damaged_bytes();
}

void ProcessFiles::read_frame(format::FrameType type, std::string_view payload, Schemas& shared) {
    using namespace format;
    const auto on = [&]<class Meta>(std::type_identity<Meta> /*tag*/, auto use) {
        if (type == Meta::type) parse<Meta>(payload, damaged_meta_bytes, use);
    };
    on(std::type_identity<ProcessMeta>(), [&](auto& meta) { process = std::move(meta); });
    on(std::type_identity<SchemaMeta>(),
       [&](auto& meta) { place<const Schema*>(schemas, meta.index, shared.add(meta), nullptr); });
    on(std::type_identity<StringMeta>(),
       [&](auto& meta) { place(strings, meta.handle, shared.intern(std::move(meta.text)), ""); });
    on(std::type_identity<ThreadMeta>(),
       [&](auto& meta) { thread_names[static_cast<uint32_t>(meta.tid)] = meta.name; });
    on(std::type_identity<ModuleMeta>(), [&](auto& meta) { modules.push_back(std::move(meta)); });
    on(std::type_identity<ClockMeta>(), [&](auto& meta) { clock.push_back(meta); });
    on(std::type_identity<LossMeta>(), [&](auto& meta) {
        LossMeta& total = losses[meta.cause];
        total = {meta.cause, std::max(total.events, meta.events), total.uncounted | meta.uncounted};
    });
    on(std::type_identity<NoteMeta>(), [&](auto& meta) { notes.push_back(std::move(meta.text)); });
    on(std::type_identity<DescriptionMeta>(),
       [&](auto& meta) { descriptions.push_back(std::move(meta)); });
    on(std::type_identity<PoolMeta>(), [&](auto& meta) {
        // Closing a trace deletes this file, so a trace may name only its own.
        const bool own = fs::path(meta.path).filename() == "keel-" + key() + pool_suffix;
        pool_path = own ? meta.path : "";
    });
    on(std::type_identity<ExitMeta>(), [&](auto& meta) {
        ending = Ending::exited;
        exit_ns = meta.boot_ns;
        record_bytes = meta.record_bytes;
    });
    on(std::type_identity<CollectedMeta>(), [&](auto& meta) {
        ending = Ending::abrupt;
        alive_ns = meta.alive_ns;
        record_bytes = meta.record_bytes;
    });
}

std::vector<fs::path> process_stems(const fs::path& directory) {
    std::vector<fs::path> stems;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory))
        if (entry.path().extension() == format::meta_suffix)
            stems.push_back(directory / entry.path().stem());
    std::sort(stems.begin(), stems.end());
    return stems;
}

}  // namespace keel::trace
