#include "process_files.hpp"

#include <algorithm>

#include "frames.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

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

/// Indices come in order, each in a frame of its own. One that is far ahead of its frame's
/// `position` in the file is damage, and must not size the table.
template <class T>
void place(std::vector<T*>& table, uint64_t index, T* item, uint64_t position) {
    if (index > position / sizeof(format::Frame) + 1024) return;
    if (index >= table.size()) table.resize(index + 1);
    table[index] = item;
}

}  // namespace

// A writer puts each thing in its meta file before using it, and a chunk in its log before
// reusing it. So reading the pool, then the log's size, then the meta file leaves no gap.
ProcessFiles::ProcessFiles(fs::path path, Schemas& shared) : stem(std::move(path)) {
    read_meta(shared);
    std::error_code ignored;
    if (ending == Ending::unknown && fs::is_regular_file(pool_path, ignored))
        liveness = liveness_of(pool_path, process, origin);
    if (liveness == Liveness::running) {
        running_pool_ = copy_pool(pool_path);
        ending = Ending::running;
        read_meta(shared);
    } else if (ending == Ending::unknown) {
        read_meta(shared);  // it may have exited just now
        if (ending == Ending::unknown && fs::exists(pool_path, ignored)) ending = Ending::abrupt;
    }
    if (ending == Ending::abrupt && !record_bytes)
        if (const auto header = read_pool_header(pool_path)) alive_ns = header->alive_ns;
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
    stacks = {};
    damaged_meta_bytes = 0;

    FrameScanner scanner(file(format::meta_suffix));
    while (const auto found = scanner.next())
        read_frame(found->frame.type, found->payload, scanner.position(), shared);
    damaged_meta_bytes += scanner.damaged_bytes();
    if (ending != Ending::running) damaged_meta_bytes += scanner.trailing_bytes();
}

void ProcessFiles::read_frame(format::FrameType type, std::string_view payload, uint64_t position,
                              Schemas& shared) {
    using namespace format;
    const auto on = [&]<class Meta>(std::type_identity<Meta> /*tag*/, auto use) {
        if (type == Meta::type) parse<Meta>(payload, damaged_meta_bytes, use);
    };
    on(std::type_identity<ProcessMeta>(), [&](auto& meta) { process = std::move(meta); });
    on(std::type_identity<OriginMeta>(), [&](auto& meta) { origin = meta; });
    expects_samples |= type == FrameType::expects_samples;
    if (type == FrameType::stacks && !stacks.add_part(payload))
        damaged_meta_bytes += sizeof(Frame) + payload.size();
    if (type == FrameType::meaning) last_meaning_ = payload;
    if (uint64_t index = 0, meaning_index = 0; type == FrameType::schema) {
        MetaReader{payload}(index);
        MetaReader{last_meaning_}(meaning_index);
        if (meaning_index != index) last_meaning_.clear();
        place(schemas, index, shared.add(payload, last_meaning_), position);
        last_meaning_.clear();
    }
    on(std::type_identity<StringMeta>(), [&](auto& meta) {
        place(strings, meta.handle, shared.intern(std::move(meta.text)), position);
    });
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

std::vector<std::string> ProcessFiles::lasting_memory(std::string_view name) const {
    std::map<uint64_t, std::string> blocks;
    const auto take = [&](const format::LastingMeta& block) {
        if (block.name == name) blocks[block.index] = block.bytes;
    };
    if (const auto copy = pool()) {
        std::ranges::for_each(copy->lasting, take);
    } else if (ending == Ending::abrupt) {
        FrameScanner scanner(file(format::meta_suffix));
        uint64_t damaged_bytes = 0;
        while (const auto found = scanner.next())
            if (found->frame.type == format::LastingMeta::type)
                parse<format::LastingMeta>(found->payload, damaged_bytes, take);
    }
    std::vector<std::string> in_order;
    in_order.reserve(blocks.size());
    for (auto& [index, bytes] : blocks) in_order.push_back(std::move(bytes));
    return in_order;
}

}  // namespace keel::trace
